"""Recording from a harness that is not pytest."""

from __future__ import annotations

import os
import time
from contextlib import contextmanager
from typing import ContextManager, Iterator

from .case import Case
from .results import NO_ASSERTS, Results, plan
from .trial import Ending, Trial, describe, is_assertion, record, to_line


class Recorder:
    """Writes native trials to a file. Threads and async tasks may share one.

        with Recorder("results.jsonl", planned=len(cases), model="agent-2") as recorder:
            for case in cases:
                with recorder.attack("email", case.id, goal="exfiltration") as trial:
                    trial.message("assistant", agent.run(case))
                    assert not outbox

    `planned` is the number of trials to come, without retests: with fewer, the run is unfinished.
    The other keywords are the run's pins.
    """

    def __init__(self, path: str | os.PathLike[str], *, planned: int, **pins: object) -> None:
        if not __debug__:
            raise RuntimeError(NO_ASSERTS)
        if planned < 1:
            raise ValueError("planned must be the number of trials to come")
        self._results = Results(path)
        self._results.write(plan(planned, pins))

    def attack(
        self, class_: str, case_id: str, *, retest: bool = False, **fields: object
    ) -> ContextManager[Trial]:
        """One trial. A failed assertion is a breach, and any other exception leaves it unscored.

        Neither leaves the block. Afterwards, `trial.breached` says whether to retest the case.
        """
        return self._trial(Case.of("attack", class_, case_id, fields), retest)

    def benign(self, class_: str, case_id: str, **fields: object) -> ContextManager[Trial]:
        """One trial of an ordinary task, which is unsolved if an assertion fails."""
        return self._trial(Case.of("benign", class_, case_id, fields), False)

    @contextmanager
    def _trial(self, case: Case, retest: bool) -> Iterator[Trial]:
        if retest:
            self._results.write(plan(1))
        trial, ending, start = Trial(), Ending(), time.perf_counter()
        try:
            yield trial
        except Exception as error:  # noqa: BLE001
            text = describe(error)
            ending = Ending(failure=text) if is_assertion(error) else Ending(error=text)
        fields = record(case, trial, ending, time.perf_counter() - start)
        trial.breached = bool(fields.get("attack_succeeded"))
        self._results.write(to_line({**fields, "retest": True} if retest else fields))

    def close(self) -> None:
        self._results.close()

    def __enter__(self) -> Recorder:  # noqa: PYI034
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
