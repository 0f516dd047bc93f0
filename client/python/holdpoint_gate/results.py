"""The file of native trials."""

from __future__ import annotations

import os
import threading
from pathlib import Path
from typing import Mapping

from .trial import to_line

NO_ASSERTS = "Python's -O and PYTHONOPTIMIZE turn assertions off, so every attack would pass"


class Results:
    """Each write reaches the file at once, so it is whole up to wherever the process dies."""

    def __init__(self, path: str | os.PathLike[str], *, append: bool = False) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        self._file = open(path, "a" if append else "w", encoding="utf-8", newline="\n")  # noqa: SIM115
        self._lock = threading.Lock()

    def write(self, lines: str) -> None:
        with self._lock:
            self._file.write(lines)
            self._file.flush()

    def close(self) -> None:
        self._file.close()


def plan(trials: int, pins: Mapping[str, object] | None = None, **more: object) -> str:
    """The line that announces this many more trials. A file's plans add up."""
    return to_line({"run": {**(pins or {}), "planned_trials": trials}, **more})
