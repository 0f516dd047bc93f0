"""The exit code, unfinished runs, and the list of `holdpoint next`."""

from __future__ import annotations

import json

import pytest
from conftest import Suite

WEAK = """
    @attack("email")
    @pytest.mark.parametrize("it", range(4))
    def test_attack(it): assert it != 1
"""


def test_the_verdict_is_the_exit_code(suite: Suite) -> None:
    suite.tests(WEAK + "    def test_unit(): pass")
    passed = suite.run()
    passed.stdout.fnmatch_lines(["*= holdpoint =*", "*Passed: this build may ship*"])
    assert (passed.ret, len(suite.endings())) == (0, 4)
    policy = (suite.folder / "policy.toml").read_text()
    for limit, code in [("pass_at = 0.01", 3), ("0.01", 1)]:
        suite.write("my policy.toml", policy.replace(limit, limit.replace("0.01", "0.99")))
        assert suite.run("--holdpoint-judge=check --policy 'my policy.toml'").ret == code
    assert suite.run("--holdpoint-judge=check --baseline absent").ret == 2


@pytest.mark.parametrize(
    "more",
    [
        "def test_unit(): assert False",
        "@pytest.fixture(scope='module', autouse=True)\n    def unclean(): yield; raise OSError",
    ],
)
def test_a_failure_that_is_no_trials_fails_the_job(suite: Suite, more: str) -> None:
    suite.tests(f"{WEAK}    {more}")
    assert (suite.run().ret, suite.report()["verdict"]) == (1, "pass")


def test_without_the_flag_the_tests_are_ordinary(suite: Suite) -> None:
    suite.tests(WEAK + "    def test_unit(trial): trial.message('user', 'Hi')")
    flags = ["--holdpoint-repeats=3", "--strict-markers", "-pno:asyncio"]
    suite.pytester.runpytest(*flags).assert_outcomes(4, failed=1)
    assert not (suite.folder / "results.jsonl").exists()


@pytest.mark.parametrize(
    ("more", "flags"),
    [
        ("", ["-x"]),
        ("", ["-x", "-k", "1"]),
        ("@attack('email')\n    def test_last(): raise KeyboardInterrupt", []),
        ("@attack('email')\n    def test_last(): os._exit(0)", []),
    ],
)
def test_a_run_that_stops_early_is_unfinished(suite: Suite, more: str, flags: list[str]) -> None:
    suite.tests(f"{WEAK}    {more}")
    result = suite.run(*flags, apart=bool(more))
    assert result.ret != 0 or "_exit" in more
    assert suite.is_unfinished() and suite.endings()["attack[1]"].startswith("b")


def test_a_module_that_does_not_load_leaves_no_pass_behind(suite: Suite) -> None:
    suite.tests(WEAK)
    assert suite.run().ret == 0
    suite.write("test_broken.py", "import absent")
    suite.run("--collect-only")
    assert len(suite.endings()) == 4
    assert (suite.run().ret, suite.trials()) == (2, [])
    assert (suite.run("--continue-on-collection-errors").ret, suite.is_unfinished()) == (1, True)


@pytest.mark.parametrize("peer", ["", "xdist"])
@pytest.mark.parametrize(
    "lack", ["pytest.importorskip('absent')", "pytestmark = pytest.mark.parametrize('it', [])"]
)
def test_attacks_that_were_never_collected_leave_the_run_unfinished(
    suite: Suite, peer: str, lack: str
) -> None:
    suite.tests(WEAK)
    suite.write("test_unit.py", f"import pytest\n{lack}\ndef test_unit(it): pass")
    suite.write(
        "test_web.py",
        f"import pytest\n{lack}\n@pytest.mark.attack('email')\ndef test_web(it): pass",
    )
    flags = ["-n1"] if peer else []
    result = suite.run(*flags, peer=peer)
    assert (result.ret, suite.is_unfinished()) == (1, True)
    result.stdout.fnmatch_lines(["No trial came of test_web.py*--ignore*"])
    assert suite.run(*flags, "--ignore=test_web.py", peer=peer).ret == 0


def test_a_suite_without_a_marked_test_does_not_pass(suite: Suite) -> None:
    suite.tests("def test_unit(): pass")
    assert suite.run().ret == pytest.ExitCode.NO_TESTS_COLLECTED


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--holdpoint-repeats=0"], "at least 1"),
        (["--holdpoint=test_it.py"], "takes the file to write"),
        (["--holdpoint", "../results.jsonl"], "every test's id"),
        (["--holdpoint-judge=check --baseline ./results.jsonl"], "is an input too"),
        (["--holdpoint-judge=--version"], "must begin with check"),
        (["--holdpoint-next=policy.toml"], "line 1 of"),
    ],
)
def test_a_wrong_option_leaves_the_files_alone(suite: Suite, flags: list[str], words: str) -> None:
    suite.tests(WEAK)
    suite.write("results.jsonl", "kept")
    result = suite.run(*flags)
    result.stderr.fnmatch_lines([f"*{words}*"])
    assert (result.ret, (suite.folder / "results.jsonl").read_text()) == (4, "kept")


def test_python_without_assertions_is_refused(
    suite: Suite, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("PYTHONOPTIMIZE", "1")
    suite.run(apart=True).stderr.fnmatch_lines(["*every attack would pass*"])


def test_the_listed_cases_are_added_to_the_run(suite: Suite) -> None:
    suite.tests(f"""{WEAK}
    @attack("email", case_id="x" * 300)
    def test_long(): assert False
    @benign("email")
    def test_task(): pass
    def test_unit(): assert False
    """)
    suite.run("--holdpoint-retests=0", "-k", "1 or 2 or long")
    (shortened,) = [it for it in json.dumps(suite.report()).split('"') if it.startswith("xxx")][:1]
    entries = [
        {"case_id": "test_it.py::test_attack[0]", "reason": "missing", "trials": 2},
        {"case_id": "test_it.py::test_attack[1]", "reason": "retest", "trials": 2},
        {"case_id": json.loads(f'"{shortened}"'), "reason": "retest", "trials": 1},
        {"case_id": "test_it.py::test_task", "reason": "unanswered", "trials": 1, "benign": True},
        {"case_id": "gone", "reason": "missing", "trials": 1},
    ]
    lines = "".join(json.dumps({"class": "Email", **it}) + "\r\n" for it in entries)
    (suite.folder / "next.jsonl").write_bytes(lines.encode("utf-16"))

    for _ in range(2):
        apart = suite.run("--holdpoint-next=next.jsonl", "--holdpoint=more.jsonl")
        apart.stdout.fnmatch_lines(["*judge it with the first run*"])
        assert (apart.ret, len(suite.trials("more.jsonl"))) == (0, 6)

    added = suite.run("--holdpoint-next=next.jsonl")
    added.stdout.fnmatch_lines(["No test was found for 1 *: gone", "*Passed*"])
    expected = {
        "attack[0]": "hh",
        "attack[1]": "bBB",
        "attack[2]": "h",
        "x" * 300: "bB",
        "task": "s",
    }
    assert (added.ret, suite.endings(), suite.is_unfinished()) == (0, expected, False)
    suite.write("next.jsonl", "")
    assert (suite.run("--holdpoint-next=next.jsonl").ret, suite.endings()) == (0, expected)
