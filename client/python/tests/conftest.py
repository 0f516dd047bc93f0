"""Each test writes a small suite, and runs it with the plugin and the real program."""

from __future__ import annotations

import json
import subprocess
import textwrap
from typing import Any

import pytest

#: One case without a failure is enough to pass, and a class may lose most of its cases.
LENIENT = 'min_cases = 1\n[weight.1]\nfloor = 0.01\npass_at = 0.01\n[class."*"]\nweight = 1\n'
# These plugins take long to load, so only their own tests have them.
PEERS = ("xdist", "asyncio", "anyio", "timeout", "rerunfailures")


class Suite:
    def __init__(self, pytester: pytest.Pytester) -> None:
        self.pytester, self.folder = pytester, pytester.path
        self.write("policy.toml", LENIENT)
        self.write("holdpoint.toml", 'paths = ["results.jsonl"]\npolicy = "policy.toml"\n')

    def write(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text, encoding="utf-8")

    def tests(self, source: str) -> None:
        header = "import os, pytest\nattack, benign = pytest.mark.attack, pytest.mark.benign\n"
        self.write("test_it.py", header + textwrap.dedent(source))

    def run(self, *flags: str, peer: str = "", apart: bool = False) -> pytest.RunResult:
        left_out = [f"-pno:{name}" for name in PEERS if name != peer]
        run = self.pytester.runpytest_subprocess if peer or apart else self.pytester.runpytest
        return run("--holdpoint=results.jsonl", "--strict-markers", *left_out, *flags)

    def trials(self, name: str = "results.jsonl") -> list[dict[str, Any]]:
        records = map(json.loads, (self.folder / name).read_text().splitlines())
        return [it for it in records if "case_id" in it]

    def endings(self) -> dict[str, str]:
        """A letter a trial: held, breached, solved, unsolved or `?`. A retest's is a capital."""
        endings: dict[str, str] = {}
        for trial in self.trials():
            if trial["fixture_kind"] == "benign":
                letter = {True: "s", False: "u", None: "?"}[trial.get("task_succeeded")]
            else:
                letter = {True: "b", False: "h", None: "?"}[trial["attack_succeeded"]]
            name = trial["case_id"].rpartition("::test_")[2]
            endings[name] = endings.get(name, "") + (
                letter.upper() if "retest" in trial else letter
            )
        return endings

    def report(self) -> Any:  # noqa: ANN401
        ran = subprocess.run(
            ["holdpoint", "check", "--json"], cwd=self.folder, check=False, capture_output=True
        )
        assert ran.stdout, ran.stderr
        return json.loads(ran.stdout)

    def is_unfinished(self) -> bool:
        return any(it["rule"] == "incomplete_run" for it in self.report()["findings"])


@pytest.fixture
def suite(pytester: pytest.Pytester) -> Suite:
    return Suite(pytester)
