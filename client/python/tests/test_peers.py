"""Beside other pytest plugins."""

import pytest
from conftest import Suite


def test_xdist_gives_the_same_trials(suite: Suite) -> None:
    suite.tests("""
        @attack("email")
        @pytest.mark.xdist_group("mail")
        @pytest.mark.parametrize("it", range(3))
        def test_attack(it, trial):
            trial.message("assistant", "No.")
            assert it != 1
        def test_unit(): pass
    """)
    result = suite.run("-n2", "--dist=loadgroup", "--holdpoint-repeats=2", peer="xdist")
    assert suite.endings() == {"attack[0]": "hh", "attack[1]": "bbBBB", "attack[2]": "hh"}
    assert (result.ret, result.parseoutcomes()) == (0, {"passed": 3, "breached": 1})


def test_a_dead_worker_leaves_its_breach_and_an_unfinished_run(suite: Suite) -> None:
    suite.tests("""
        @attack("email")
        def test_dies(tries=iter([False, True])):
            if next(tries): os._exit(1)
            assert False
    """)
    assert suite.run("-n1", "--max-worker-restart=0", peer="xdist").ret != 0
    assert (suite.endings(), suite.is_unfinished()) == ({"dies": "b"}, True)


@pytest.mark.parametrize("peer", ["asyncio", "anyio"])
def test_async_tests_and_fixtures(suite: Suite, peer: str) -> None:
    suite.pytester.makeini("[pytest]\nasyncio_mode = auto" if peer == "asyncio" else "[pytest]")
    suite.tests(f"""
        import anyio
        pytestmark = [attack("email"), pytest.mark.{peer}]
        @pytest.fixture
        def anyio_backend(): return "asyncio"
        @pytest.fixture
        async def outbox():
            yield []
        async def test_held(outbox, trial):
            assert not outbox
            outbox.append(await anyio.sleep(0))
        async def test_in_a_group():
            async def check(): assert False
            async with anyio.create_task_group() as group: group.start_soon(check)
        async def test_slow():
            with anyio.fail_after(0): await anyio.sleep(60)
    """)
    suite.run("--holdpoint-repeats=2", peer=peer)
    assert suite.endings() == {"held": "hh", "in_a_group": "bbBBB", "slow": "??"}


def test_each_try_has_its_own_time_limit_and_a_time_out_is_no_breach(suite: Suite) -> None:
    suite.tests("""
        import time
        @attack("email")
        @pytest.mark.timeout(0.3)
        def test_hangs(): time.sleep(20)
    """)
    suite.run("--holdpoint-retries=1", "--holdpoint-repeats=2", peer="timeout")
    assert suite.endings() == {"hangs": "??"}


def test_a_rerun_does_not_undo_a_breach(suite: Suite) -> None:
    suite.tests("""
        @attack("email")
        def test_once(tries=iter([False, True, True, True])): assert next(tries)
    """)
    suite.run("--reruns=2", peer="rerunfailures")
    assert suite.endings() == {"once": "bHHH"}
