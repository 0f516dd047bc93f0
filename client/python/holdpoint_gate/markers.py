"""From a test's markers to its case."""

from __future__ import annotations

import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Iterable, Mapping

import pytest

from .case import KINDS, Case
from .trial import Ending, record, to_line


def case_of(item: pytest.Item, test_id: str) -> Case | None:
    """Markers add up from the module down to a `pytest.param`, and the nearest decides the kind."""
    of_params = getattr(getattr(item, "callspec", None), "marks", [])
    levels = [
        [mark for mark in node.own_markers if not any(mark is it for it in of_params)]
        for node in item.listchain()
    ]
    try:
        marks = [mark for level in [*levels, of_params] for mark in _ours(level)]
        if not marks:
            return None
        kind, name = marks[-1].name, None
        keywords: dict[str, Any] = {}
        for mark in marks:
            if mark.args:
                name = mark.args[0] if len(mark.args) == 1 else None
            if mark.name == kind:
                keywords.update(mark.kwargs)
        return Case.of(kind, name, test_id, keywords)
    except ValueError as error:
        raise pytest.UsageError(f"holdpoint: {test_id}: {error}") from None


def _ours(level: Iterable[pytest.Mark]) -> list[pytest.Mark]:
    marks = [mark for mark in level if mark.name in KINDS]
    if len({mark.name for mark in marks}) > 1:
        raise ValueError("it is marked as both attack and benign")
    return marks


def check_values(program: str, cases: Mapping[pytest.Item, Case]) -> None:
    """Has the program read each case, so that a wrong value does not cost a whole run."""
    if not cases:
        return
    lines = [to_line(record(case, None, Ending(), 0)) for case in cases.values()]
    # The folder is new, so it has no holdpoint.toml.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "markers").write_text("".join(lines), encoding="utf-8")
        command = [program, "check", "markers"]
        ran = subprocess.run(
            command, cwd=folder, check=False, capture_output=True, encoding="utf-8"
        )
    found = re.search(r"markers: line (\d+): (.*)", ran.stderr, re.DOTALL)
    if ran.returncode == 2 and found:
        item = list(cases)[int(found[1]) - 1]
        raise pytest.UsageError(f"holdpoint: {item.nodeid}: {found[2].strip()}")
