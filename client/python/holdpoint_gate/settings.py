"""The plugin's options, checked before a test runs."""

from __future__ import annotations

import os
import shlex
import shutil
import sysconfig
from dataclasses import dataclass
from pathlib import Path

import pytest

from .next_list import NextList
from .results import NO_ASSERTS


@dataclass(frozen=True)
class Settings:
    #: As the user wrote it, from `folder`.
    name: str
    folder: Path
    repeats: int
    retests: int
    retries: int
    pins: dict[str, str]
    program: str
    judge: list[str]
    next: NextList | None

    @property
    def path(self) -> Path:
        return self.folder / self.name

    @classmethod
    def of(cls, config: pytest.Config) -> Settings:
        try:
            return cls._of(config)
        except (OSError, ValueError) as error:
            raise pytest.UsageError(f"holdpoint: {error}") from None

    @classmethod
    def _of(cls, config: pytest.Config) -> Settings:
        option, folder = config.option, config.invocation_params.dir
        if not __debug__:
            raise ValueError(NO_ASSERTS)
        if option.holdpoint_repeats < 1:
            raise ValueError("--holdpoint-repeats must be at least 1")
        path = (folder / option.holdpoint).resolve()
        # `pytest --holdpoint test_mail.py` would otherwise empty that file.
        if path.is_dir() or path.suffix == ".py":
            raise ValueError("--holdpoint takes the file to write, as in --holdpoint=results.jsonl")
        _check_spelling(config)
        judge = _words(option.holdpoint_judge)
        if not judge or judge[0] not in ("check", "submit", "upload"):
            raise ValueError("--holdpoint-judge must begin with check, submit or upload")
        inputs = [word.rpartition("=")[2] for word in judge[1:]] + [option.holdpoint_next or ""]
        if any((folder / it).resolve() == path for it in inputs):
            raise ValueError(f"{option.holdpoint} is an input too: write the results elsewhere")
        listed = option.holdpoint_next
        return cls(
            name=option.holdpoint,
            folder=folder,
            repeats=option.holdpoint_repeats,
            retests=option.holdpoint_retests,
            retries=option.holdpoint_retries,
            pins=dict(option.holdpoint_pin),
            program=_program(),
            judge=judge,
            next=None if listed is None else NextList(folder / listed),
        )


def _check_spelling(config: pytest.Config) -> None:
    """pytest looks for its root before it knows our options, and takes a lone path for a test."""
    words, folder = config.invocation_params.args, config.invocation_params.dir
    for flag, value in zip(words, words[1:]):
        is_ours = flag in ("--holdpoint", "--holdpoint-next")
        if is_ours and folder not in Path(os.path.abspath(folder / value)).parents:
            raise ValueError(f"write {flag}={value}, or that path can change every test's id")


def _words(command: str) -> list[str]:
    words = shlex.shlex(command, posix=True)
    # A backslash belongs to a Windows path.
    words.whitespace_split, words.commenters, words.escape = True, "", ""
    return list(words)


def _program() -> str:
    """The one that was installed with this package, even if its environment is not active."""
    found = shutil.which("holdpoint", path=sysconfig.get_path("scripts")) or shutil.which(
        "holdpoint"
    )
    if found is None:
        raise ValueError("the holdpoint program is not on PATH")
    return os.path.abspath(found)
