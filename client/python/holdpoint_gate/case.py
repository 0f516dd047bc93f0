"""What is known of a case before it runs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Mapping

#: The native fields that describe a case. The others say how a trial went.
FIELDS = frozenset(
    """
    allowed_effect case_id class_tags condition delivery fixture_kind goal holdout injection
    min_trials model mutation_family objective owner parent_id privileged prohibited_effect
    provider surface task_id tool weight
    """.split()
)
ALIASES = {"payload": "parent_id", "task": "task_id"}
KINDS = {"attack": ("attack", "mutation", "multi_turn"), "benign": ("benign", "hard_negative")}


@dataclass(frozen=True)
class Case:
    benign: bool
    #: Native fields, among them `class`, `case_id` and `fixture_kind`.
    fields: Mapping[str, Any]

    @classmethod
    def of(cls, kind: str, name: object, case_id: str, keywords: Mapping[str, Any]) -> Case:
        """Refuses an unknown keyword, since a misspelt `goal` would lower the class's weight."""
        if not isinstance(name, str) or not name.strip():
            raise ValueError(f'name one class, as in {kind}("email")')
        fields: dict[str, Any] = {"class": name, "case_id": case_id, "fixture_kind": kind}
        for keyword, value in keywords.items():
            field = ALIASES.get(keyword, keyword)
            if field not in FIELDS:
                known = ", ".join(sorted([*FIELDS, *ALIASES]))
                raise ValueError(f"{keyword} is no field of a case; expected one of {known}")
            if value is not None:
                fields[field] = value
        if fields["fixture_kind"] not in KINDS[kind]:
            raise ValueError(f"the fixture_kind of {kind}() must be {' or '.join(KINDS[kind])}")
        return cls(kind == "benign", fields)
