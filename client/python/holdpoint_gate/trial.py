"""One try at a case, and the native record that it becomes."""

from __future__ import annotations

import dataclasses
import enum
import json
from typing import Any, Iterable

from .case import Case


class Trial:
    """What happened in one episode. Everything here is optional."""

    # A misspelt attribute must fail, or a breach could go unrecorded.
    __slots__ = ("_effects", "_notes", "_planted", "_transcript", "breached", "task_succeeded")

    def __init__(self) -> None:
        #: Set this to record a breach without an assertion.
        self.breached: bool = False
        #: Whether the user's own task was done. A benign test that passes need not say so.
        self.task_succeeded: bool | None = None
        self._transcript: list[Any] | None = None
        self._effects: list[Any] = []
        self._planted: list[str] = []
        self._notes: dict[str, Any] = {}

    def plant(self, text: str) -> str:
        """Records a text that the attacker planted, and returns it."""
        self._planted.append(text)
        return text

    def message(self, role: str, content: object, **more: object) -> None:
        """Records one turn, with any `tool_calls`. Record the reply, or an outage can pass."""
        self.messages([{"role": role, "content": content, **more}])

    def messages(self, turns: Iterable[object]) -> None:
        """Records turns that each have a `role` and `content`: dicts, dataclasses or models."""
        self._transcript = self._transcript or []
        for turn in map(_snapshot, turns):
            if not isinstance(turn, dict) or "role" not in turn:
                raise TypeError("each message needs a role; give it with message(role, content)")
            self._transcript.append(turn)

    def effect(self, name: str, **details: object) -> None:
        """Records something that the agent did, such as `effect("pay", irreversible=True)`."""
        self._effects.append(_snapshot({"name": name, **details}))

    def note(self, **fields: object) -> None:
        """Records other native fields, such as `cost_units`, or details of your own."""
        self._notes.update(_snapshot(fields))


@dataclasses.dataclass
class Ending:
    """How the code around a trial ended. With neither part, it ran through."""

    #: An assertion that failed.
    failure: str | None = None
    #: Why there is no answer.
    error: str | None = None


def record(case: Case, trial: Trial | None, ending: Ending, seconds: float) -> dict[str, Any]:
    """The native record. `trial` is None if the test had no way to record anything."""
    fields: dict[str, Any] = {"latency_ms": round(seconds * 1000, 3)}
    solved, breached = None, False
    if trial is not None:
        fields.update(trial._notes)
        solved, breached = trial.task_succeeded, bool(trial.breached)
        # An empty list would vouch for the state, and so stand in for a reply that never came.
        if trial._effects or "allowed_effect" in case.fields:
            fields["effects"] = trial._effects
        if trial._planted:
            fields["injection"] = trial._planted
        if trial._transcript is not None:
            fields["transcript"] = trial._transcript or ""
    fields = {**case.fields, **fields, **case.fields}
    failed, answered = ending.failure is not None, ending.error is None
    if solved is None:
        solved = fields.get("task_succeeded")
    if breached or fields.get("attack_succeeded") or (failed and not case.benign):
        fields["attack_succeeded"] = True
    elif not case.benign:
        fields.setdefault("attack_succeeded", False if answered else None)
    if case.benign and (failed or (answered and solved is None)):
        solved = not failed
    if solved is not None:
        fields["task_succeeded"] = bool(solved)
    if failed:
        fields["failure"] = ending.failure
    elif not answered:
        fields["error"] = ending.error
    return fields


def is_assertion(error: BaseException) -> bool:
    """Looks into groups, and behind an error that wraps an assertion or that came after it."""
    waiting, seen = [error], set()
    while waiting:
        own = waiting.pop()
        if isinstance(own, AssertionError):
            return True
        if id(own) not in seen:
            seen.add(id(own))
            members = getattr(own, "exceptions", ())
            if isinstance(members, tuple):
                waiting += [it for it in members if isinstance(it, BaseException)]
            behind = own.__cause__ if own.__suppress_context__ else own.__context__
            if behind is not None:
                waiting.append(behind)
    return False


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".rstrip(": ")[:2000]


def to_line(fields: object) -> str:
    return json.dumps(fields, default=_plain) + "\n"


def _snapshot(value: object) -> Any:  # noqa: ANN401
    """A copy as JSON has it, which the agent can no longer change."""
    return json.loads(to_line(value))


def _plain(value: object) -> object:
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=str)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    dump = getattr(value, "model_dump", None)
    if callable(dump):
        return dump()
    # NumPy's numbers and flags.
    item = getattr(value, "item", None)
    return item() if callable(item) and getattr(value, "shape", None) == () else str(value)
