"""Writes the results, has the program judge them, and makes that pytest's summary and exit code."""

from __future__ import annotations

import json
import re
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .results import Results, plan
from .settings import Settings

if TYPE_CHECKING:
    from _pytest.terminal import TerminalReporter

_MOST_LISTED = 5
#: Marks a file that `--holdpoint-next` began, which is no run by itself.
_PARTIAL = "only_next"
_ENDED = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)


class Verdict:
    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self._config, self._settings = config, settings
        self._planned: int | None = None
        #: What may hold trials and gave none. Each leaves the run unfinished.
        self._lost: list[str] = []
        self._was_interrupted = False
        #: The failed reports that are the gate's to judge.
        self._failures = 0
        #: The tests that got no answer, by their error.
        self._errors: dict[str, list[str]] = {}
        self._summary: list[str] = []
        try:
            self._appends = settings.next is not None and self._holds_a_run()
            # Emptied now, so that no way of stopping leaves the last run's results behind.
            self._results = Results(settings.path, append=self._appends)
        except OSError as error:
            raise pytest.UsageError(f"holdpoint: cannot write the results: {error}") from None
        self._is_partial = settings.next is not None and not self._appends
        config.add_cleanup(self._results.close)

    def _holds_a_run(self) -> bool:
        try:
            with self._settings.path.open("rb") as file:
                first = file.readline()
            return bool(first) and _PARTIAL not in json.loads(first)
        except FileNotFoundError:
            return False
        except (ValueError, TypeError):
            raise OSError(f"{self._settings.name} is not a file of native trials") from None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed or (
            report.skipped and _has_markers(self._config.rootpath / report.fspath)
        ):
            self._lost.append(report.nodeid)

    def pytest_collection_finish(self) -> None:
        runner: Any = self._config.pluginmanager.get_plugin("holdpoint-runner")
        self._plan(runner.collected)

    def _plan(self, collected: dict[str, Any] | None) -> None:
        if collected is None or self._planned is not None:
            return
        if lost := self._lost + collected["empty"]:
            some = ", ".join(map(_printable, lost[:_MOST_LISTED]))
            self._summary.append(
                f"No trial came of {some}: it was skipped, did not load, or had no parameters. "
                "Mend that, or leave it out with --ignore or --deselect.\n"
            )
        self._planned = collected["planned"] + len(lost)
        more = {_PARTIAL: True} if self._is_partial else {}
        self._results.write(plan(self._planned or 0, self._settings.pins, **more))
        if unknown := collected["unknown"]:
            some = ", ".join(map(_printable, unknown[:_MOST_LISTED]))
            self._summary.append(
                f"No test was found for {len(unknown)} of the listed cases: {some}"
            )

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        own = vars(report)
        self._plan(own.get("holdpoint_collected"))
        if own.get("holdpoint_lines"):
            self._results.write(own.pop("holdpoint_lines"))
        if own.get("holdpoint_error"):
            self._errors.setdefault(own["holdpoint_error"].split("\n")[0], []).append(report.nodeid)
        self._failures += report.failed and "holdpoint" in own

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        word = vars(report).get("holdpoint")
        if word is None or not report.failed:
            return None
        return word, {"breached": "B", "unsolved": "U", "unscored": "?"}[word], word.upper()

    @pytest.hookimpl(tryfirst=True)
    def pytest_keyboard_interrupt(self) -> None:
        # After a second Ctrl-C, the session's own status still says that all is well.
        self._was_interrupted = True

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._results.close()
        name, status = self._settings.name, session.exitstatus
        if status not in _ENDED or self._was_interrupted:
            self._summary.append(f"pytest stopped early, so {name} was not judged.")
            session.exitstatus = status or pytest.ExitCode.INTERRUPTED
            return
        has_others = session.testsfailed > self._failures
        has_others |= status == pytest.ExitCode.TESTS_FAILED and not session.testsfailed
        if self._is_partial:
            self._summary.append(f"{name} has only the listed trials: judge it with the first run.")
            code = int(bool(session.shouldfail))
        elif self._planned or self._appends:
            code = self._judge()
        else:
            self._summary.append("No test that is marked attack or benign has run.")
            code = pytest.ExitCode.NO_TESTS_COLLECTED
        if has_others and code == 0:
            self._summary.append("\nThe job fails all the same, for a failure that is no trial's.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED if has_others else code

    def _judge(self) -> int:
        settings = self._settings
        ran = subprocess.run(
            [settings.program, *settings.judge, "--", settings.name],
            cwd=settings.folder,
            check=False,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        self._summary.append(ran.stdout.rstrip())
        return ran.returncode if ran.returncode >= 0 else 1

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: TerminalReporter) -> Any:  # noqa: ANN401
        yield
        terminalreporter.section("holdpoint")
        errors = sorted(self._errors.items(), key=lambda it: -len(it[1]))
        for error, tests in errors[:_MOST_LISTED]:
            others = f" and {len(tests) - 1} more" if len(tests) > 1 else ""
            terminalreporter.line(f"Unscored: {tests[0]}{others}: {_printable(error)}")
        if errors:
            terminalreporter.line("Run a test without --holdpoint to see its traceback.\n")
        for text in self._summary:
            terminalreporter.line(text)


def _has_markers(path: Path) -> bool:
    """Of a module or folder that was never imported, only the text can tell."""
    sources = (it.read_bytes() for it in [path, *path.rglob("*.py")] if it.is_file())
    return any(re.search(rb"(mark\.|@)(attack|benign)\b", it) for it in sources)


def _printable(text: str) -> str:
    """An error may quote the attack, which must not reach the terminal as control codes."""
    return "".join(it if it.isprintable() else repr(it)[1:-1] for it in text[:200])
