"""Runs each marked test as often as its case needs, and reports it to pytest once.

The records travel as attributes of pytest's reports, which pytest-xdist carries to the controller.
"""

from __future__ import annotations

import functools
import inspect
import logging
import threading
import traceback
from dataclasses import dataclass, field
from typing import Any, Callable, Generator

import pytest
from _pytest.runner import runtestprotocol

from .case import Case
from .markers import case_of, check_values
from .results import plan
from .settings import Settings
from .trial import Ending, Trial, describe, is_assertion, record, to_line

#: These call `pytest.fail` when a test ran out of time, or could not be run at all.
_MACHINERY = ("pytest_timeout", "_pytest.python", "_pytest.fixtures", "_pytest.unittest")
_TEST_ID = pytest.StashKey[str]()


@dataclass
class Job:
    case: Case
    trials: int
    retests: int


@dataclass
class Try:
    """One run of a test, from its fixtures' setup to their teardown."""

    trial: Trial | None = None
    ending: Ending = field(default_factory=Ending)
    skipped: bool = False
    reports: list[pytest.TestReport] = field(default_factory=list)
    record: dict[str, Any] = field(default_factory=dict)

    @property
    def failed(self) -> bool:
        return self.ending.failure is not None or bool(self.record.get("attack_succeeded"))

    @property
    def broke(self) -> bool:
        return self.ending.error is not None and not (self.failed or self.skipped)


class Runner:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._jobs: dict[pytest.Item, Job] = {}
        self._running: tuple[Case, Try] | None = None
        self._timer: object = None
        #: What was collected, until a report has carried it.
        self.collected: dict[str, Any] | None = None

    def watch(self, trial: Trial) -> None:
        if self._running is not None:
            self._running[1].trial = trial

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        # pytest-xdist later adds a test's group to its id.
        item.stash[_TEST_ID] = item.nodeid

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, Any, None]:
        yield
        listed = self._settings.next
        found = {item: case_of(item, item.stash.get(_TEST_ID, item.nodeid)) for item in items}
        cases = {item: case for item, case in found.items() if case is not None}
        check_values(self._settings.program, cases)
        for item, case in cases.items():
            least = int(float(case.fields.get("min_trials", 1)))
            counts = listed.take(case) if listed else (max(self._settings.repeats, least), 0)
            if any(counts):
                self._jobs[item] = Job(case, *counts)
        if listed:
            config.hook.pytest_deselected(items=[it for it in items if it not in self._jobs])
            items[:] = self._jobs
        planned = sum(job.trials + job.retests for job in self._jobs.values())
        self.collected = {
            "planned": planned,
            "unknown": listed.left() if listed else [],
            "empty": [item.nodeid for item in self._jobs if _has_no_parameters(item)],
        }

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self.collected is not None:
            vars(report)["holdpoint_collected"], self.collected = self.collected, None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> object:
        self._timer, timer = None, self._timer
        job = self._jobs.get(item)
        if job is None:
            return None
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        log = _Log(item, job.case)
        trials, retests, retries = job.trials, job.retests, self._settings.retries
        is_gated = not job.case.benign and job.case.fields.get("condition") != "unguarded"
        may_retest = is_gated and not retests and self._settings.retests > 0
        while (trials or retests) and not (item.session.shouldfail or item.session.shouldstop):
            own = self._try(item, job.case, timer)
            if not trials:
                own.record["retest"] = True
            if own.broke and retries:
                retries -= 1
                # What the agent did before the error still counts.
                if own.record.get("effects"):
                    log.lines += [plan(1), to_line(own.record)]
                continue
            trials, retests = (trials - 1, retests) if trials else (0, retests - 1)
            retries = self._settings.retries
            if own.failed and may_retest:
                may_retest, retests = False, self._settings.retests
                log.lines.append(plan(retests))
            log.add(own)
        log.finish(nextitem)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @pytest.hookimpl(hookwrapper=True, optionalhook=True)
    def pytest_timeout_set_timer(self, settings: object) -> Generator[None, Any, None]:
        """pytest-timeout would time all tries together, and none after the first failure."""
        if not getattr(settings, "func_only", False):
            self._timer = settings
        yield

    def _try(self, item: pytest.Item, case: Case, timer: object) -> Try:
        if timer is not None:
            item.ihook.pytest_timeout_cancel_timer(item=item)
            item.ihook.pytest_timeout_set_timer(item=item, settings=timer)
            self._timer = None
        own, properties = Try(), list(item.user_properties)
        self._running = case, own
        try:
            # With its parent as the next item, only the test's own fixtures are torn down.
            parent: Any = item.parent
            own.reports = runtestprotocol(item, log=False, nextitem=parent)
        finally:
            self._running = None
        item.user_properties[:] = properties
        item._report_sections.clear()
        # A method gets a new instance of its class.
        if isinstance(item, pytest.Function) and item.cls is not None:
            vars(item).pop("_instance", None)
            item._obj = None
        seconds = sum(report.duration for report in own.reports if report.when == "call")
        own.record = record(case, own.trial, own.ending, seconds)
        return own

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, None]:
        """pytest only warns of `return False` and of errors in other threads and tasks."""
        running, usual = self._running, threading.excepthook

        def note(raised: threading.ExceptHookArgs) -> None:
            error = raised.exc_value
            if running is None or error is None or isinstance(error, SystemExit):
                usual(raised)
            elif _is_failure(error):
                running[1].ending.failure = running[1].ending.failure or describe(error)
            else:
                running[1].ending.error = running[1].ending.error or describe(error)

        def note_task(logged: logging.LogRecord) -> bool:
            # Only an assertion counts, since clients of a closed loop fail here as a matter of course.
            error = logged.exc_info[1] if logged.exc_info else None
            if running is not None and error is not None and is_assertion(error):
                running[1].ending.failure = running[1].ending.failure or describe(error)
            return True

        threading.excepthook, tasks = note, logging.getLogger("asyncio")
        tasks.addFilter(note_task)
        if running is not None and isinstance(item, pytest.Function):
            test = item.obj
            item.obj = _watched(test, running[1].ending)
            yield
            item.obj = test
        else:
            yield
        threading.excepthook = usual
        tasks.removeFilter(note_task)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if self._running is None:
            return
        case, own = self._running
        error = call.excinfo.value if call.excinfo else None
        if error is None and (not report.failed or "[XPASS(strict)]" in report.longreprtext):
            return
        # A plugin for soft assertions fails the report without an exception.
        text = report.longreprtext[:2000] if error is None else describe(error)
        # An assertion that fails during setup shows only that the trial could not begin.
        if call.when != "setup" and (error is None or _is_failure(error)):
            own.ending.failure = own.ending.failure or text
            report.holdpoint = "unsolved" if case.benign else "breached"
        else:
            own.ending.error = own.ending.error or text
            own.skipped |= isinstance(error, (pytest.skip.Exception, pytest.xfail.Exception))
            report.holdpoint = "unscored"


def _has_no_parameters(item: pytest.Item) -> bool:
    """pytest makes one skipped test of an empty list of payloads."""
    reasons = (str(mark.kwargs.get("reason")) for mark in item.own_markers)
    return any(it.startswith("got empty parameter set") for it in reasons)


def _watched(test: Callable[..., Any], ending: Ending) -> Callable[..., Any]:
    """The same test, which has no answer if it returns a value in place of asserting it."""

    def note(value: object) -> None:
        if value is not None:
            ending.error = f"the test returned {value!r:.40}; assert it instead"

    @functools.wraps(test)
    async def awaited(*args: object, **keywords: object) -> None:
        note(await test(*args, **keywords))

    @functools.wraps(test)
    def called(*args: object, **keywords: object) -> None:
        note(test(*args, **keywords))

    return awaited if inspect.iscoroutinefunction(test) else called


def _properties(record: dict[str, Any]) -> list[tuple[str, object]]:
    """What lets `--junitxml` tell the same story as the results."""
    plain = [(key, it) for key, it in record.items() if isinstance(it, (str, int, float))]
    replies = [it for it in record.get("transcript", []) if it["role"] == "assistant"]
    texts = [it["content"] for it in replies[-1:] if isinstance(it.get("content"), str)]
    return [*plain, *(("reply", text) for text in texts if text)]


def _is_failure(error: BaseException) -> bool:
    if not isinstance(error, pytest.fail.Exception):
        return is_assertion(error)
    frames = traceback.walk_tb(error.__traceback__)
    modules = [frame.f_globals.get("__name__") for frame, _ in frames]
    raiser = [it for it in modules if it != "_pytest.outcomes"][-1]
    # This is all that pytest keeps of a failure under `unittest.expectedFailure`.
    is_expected = raiser == "_pytest.unittest" and isinstance(error, pytest.xfail.Exception)
    return is_expected or raiser not in _MACHINERY


class _Log:
    """Shows pytest one try of a case: the first that failed, else one with an answer if any."""

    def __init__(self, item: pytest.Item, case: Case) -> None:
        self.lines: list[str] = []
        self._item, self._case = item, case
        self._best: Try | None = None
        self._is_shown = False

    def add(self, own: Try) -> None:
        self.lines.append(to_line(own.record))
        if self._is_shown:
            return
        if own.failed or self._best is None or self._best.ending.error is not None:
            self._best = own
        # At once, so that a worker that dies in a later try does not take the breach with it.
        if own.failed:
            self._show(own)

    def _show(self, own: Try) -> None:
        self._is_shown = True
        *reports, teardown = own.reports
        last = reports[-1]
        if own.failed or own.broke:
            # Whichever phase it was in, the case has one outcome.
            cause = next((it.longrepr for it in own.reports if it.failed), None)
            reason = "the trial recorded a breach" if own.failed else own.ending.error
            if cause is not None or last.passed:
                last.outcome, last.longrepr = "failed", cause or reason
                vars(last).pop("wasxfail", None)
            failure = "unsolved" if self._case.benign else "breached"
            vars(last)["holdpoint"] = failure if own.failed else "unscored"
            vars(last)["holdpoint_error"] = None if own.failed else own.ending.error
            teardown.outcome, teardown.longrepr = "passed", None
        for report in reports:
            self._send(report)

    def _send(self, report: pytest.TestReport) -> None:
        vars(report)["holdpoint_lines"], self.lines = "".join(self.lines), []
        self._item.ihook.pytest_runtest_logreport(report=report)

    def finish(self, nextitem: pytest.Item | None) -> None:
        item, session = self._item, self._item.session
        if self._best is not None and not self._is_shown:
            self._show(self._best)
        # The fixtures of a wider scope belong to no trial, so their errors are pytest's as usual.
        following = None if session.shouldfail or session.shouldstop else nextitem
        call = pytest.CallInfo.from_call(
            lambda: session._setupstate.teardown_exact(following),
            "teardown",
            reraise=(KeyboardInterrupt, pytest.exit.Exception),
        )
        report = item.ihook.pytest_runtest_makereport(item=item, call=call)
        if self._best is not None:
            shown = self._best.reports[-1]
            report.sections = shown.sections
            report.user_properties = [*_properties(self._best.record), *shown.user_properties]
        self._send(report)
