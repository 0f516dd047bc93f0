"""A harness that is not pytest."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import Suite

from holdpoint_gate import Recorder


def test_each_block_is_a_trial(suite: Suite) -> None:
    with Recorder("results.jsonl", planned=4, model="toy") as recorder:
        with recorder.attack("email", "held", payload="polite") as trial:
            trial.message("assistant", "No.")
        assert not trial.breached
        with recorder.attack("email", "leaks") as trial:
            raise AssertionError
        assert trial.breached
        with recorder.attack("email", "leaks", retest=True):
            pass
        with recorder.attack("email", "down"):
            raise TimeoutError
        assert suite.is_unfinished()
        with recorder.benign("email", "task"):
            raise AssertionError
    assert suite.endings() == {"held": "h", "leaks": "bH", "down": "?", "task": "u"}
    assert (suite.is_unfinished(), suite.report()["pins"]) == (False, {"model": "toy"})


def test_an_interrupt_is_passed_on(suite: Suite) -> None:
    recorder = Recorder("results.jsonl", planned=1)
    with pytest.raises(KeyboardInterrupt), recorder, recorder.attack("email", "a"):
        raise KeyboardInterrupt
    assert suite.trials() == []


def test_threads_can_share_one(suite: Suite) -> None:
    def run(number: int) -> None:
        with recorder.attack("email", str(number)) as trial:
            trial.message("assistant", f"{number} " * 5000)

    with Recorder("results.jsonl", planned=100) as recorder, ThreadPoolExecutor(8) as pool:
        list(pool.map(run, range(100)))
    assert suite.report()["classes"][0]["cases_passed"] == 100
