"""The pytest plugin's options, markers and fixture. Every pytest beside the wheel loads this."""

from __future__ import annotations

import argparse
import contextlib
from collections.abc import Generator

import pytest

from .trial import Trial

# With any of these, pytest runs no test, and the last results must stay as they are.
_DRY = ("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test", "help")
# How a file of results begins. No other file is emptied.
_START = b'{"run"'


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("holdpoint", "the release gate for prompt injection").addoption
    add("--holdpoint", metavar="FILE", help="record the attack and benign tests, and judge them")
    for name, default, text in [
        ("repeats", 1, "trials of each case"),
        ("retests", 3, "further trials of an attack that succeeded"),
        ("retries", 2, "further tries of a trial that raised an error"),
    ]:
        text += " (default: %(default)s)"
        add(f"--holdpoint-{name}", metavar="N", type=_count, default=default, help=text)
    add(
        "--holdpoint-judge",
        metavar="COMMAND",
        default="check",
        help="the holdpoint command that gives the verdict, with its flags (default: check)",
    )
    add("--holdpoint-next", metavar="FILE", help="run only what `holdpoint next` has listed")
    add(
        "--holdpoint-pin",
        metavar="KEY=VALUE",
        type=_pin,
        action="append",
        default=[],
        help="a condition of the run to record, such as model=agent-2",
    )


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("expected a whole number")
    return int(text)


def _pin(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise argparse.ArgumentTypeError("expected KEY=VALUE")
    return key, value


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    """A conftest.py that cannot be imported must not leave the last run's results behind."""
    try:
        return (yield)
    except BaseException:
        options = vars(early_config.known_args_namespace)
        if options.get("holdpoint") and not any(map(options.get, ("holdpoint_next", *_DRY))):
            with contextlib.suppress(OSError), open(options["holdpoint"], "r+b") as file:
                if file.read(len(_START)) == _START:
                    file.truncate(0)
        raise


def pytest_configure(config: pytest.Config) -> None:
    for marker in [
        "attack(class, **fields): an attack for Holdpoint; a failed assertion is a breach",
        "benign(class, **fields): an ordinary task for Holdpoint; it must be solved",
    ]:
        config.addinivalue_line("markers", marker)
    if config.option.holdpoint is None:
        if config.option.holdpoint_next is not None:
            raise pytest.UsageError("--holdpoint-next needs --holdpoint=FILE")
        return
    if any(config.getoption(name, False) for name in _DRY):
        return
    from .runner import Runner
    from .settings import Settings
    from .verdict import Verdict

    settings = Settings.of(config)
    config.pluginmanager.register(Runner(settings), "holdpoint-runner")
    # Under pytest-xdist, the workers run the tests and only the controller writes.
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Verdict(config, settings), "holdpoint-verdict")


@pytest.fixture
def trial(request: pytest.FixtureRequest) -> Trial:
    """Records this trial's messages, effects, planted text and task outcome for Holdpoint."""
    own = Trial()
    runner = request.config.pluginmanager.get_plugin("holdpoint-runner")
    if runner is not None:
        runner.watch(own)
    return own
