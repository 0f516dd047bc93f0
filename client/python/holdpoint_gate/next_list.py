"""The list that `holdpoint next` prints."""

from __future__ import annotations

import hashlib
import json
import unicodedata
from collections import Counter
from pathlib import Path

from .case import Case

_LONGEST_NAME = 200


class NextList:
    def __init__(self, path: Path) -> None:
        self._trials: Counter[tuple[str, str, bool]] = Counter()
        self._retests: Counter[tuple[str, str, bool]] = Counter()
        # As bytes, `json` also takes the UTF-16 that PowerShell's `>` writes.
        data = path.read_bytes()
        for number, line in enumerate(data.decode(json.detect_encoding(data)).split("\n"), 1):
            if not line.strip():
                continue
            try:
                entry = json.loads(line)
                key = _key(entry["class"], entry["case_id"], entry.get("benign", False))
                counts = self._retests if entry["reason"] == "retest" else self._trials
                counts[key] += max(int(entry["trials"]), 0)
            except (ValueError, TypeError, KeyError):
                problem = "is not as `holdpoint next` writes it"
                raise ValueError(f"line {number} of {path} {problem}") from None

    def take(self, case: Case) -> tuple[int, int]:
        """The trials and the retests that are asked for. Of tests that share a case, one gets them."""
        key = _key(case.fields["class"], case.fields["case_id"], case.benign)
        return self._trials.pop(key, 0), self._retests.pop(key, 0)

    def left(self) -> list[str]:
        """The ids that no test took."""
        return [case_id for _, case_id, _ in {**self._trials, **self._retests}]


def _key(name: object, case_id: object, benign: object) -> tuple[str, str, bool]:
    """The list has a class under any of its spellings."""
    spelling = unicodedata.normalize("NFKC", _short(name)).lower()
    return "".join(spelling.split()), _short(case_id), bool(benign)


def _short(name: object) -> str:
    """A name as the program shortens it."""
    text = str(name).strip()
    if len(text) <= _LONGEST_NAME:
        return text
    return f"{text[: _LONGEST_NAME - 13]}…{hashlib.sha256(text.encode()).hexdigest()[:12]}"
