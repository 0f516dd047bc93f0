"""Clocks and scales. Times are in seconds, sizes in MiB."""

import hashlib
import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Container, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    memory: float


def command(
    words: Sequence[str | Path],
    env: Mapping[str, str] | None = None,
    codes: Container[int] = (0,),
    is_quiet: bool = False,
) -> Cost:
    started, errors = time.perf_counter(), subprocess.DEVNULL if is_quiet else None
    with subprocess.Popen(words, env=env, stdout=subprocess.DEVNULL, stderr=errors) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if (code := os.waitstatus_to_exitcode(status)) not in codes:
        raise subprocess.CalledProcessError(code, words)
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024)


def once(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median(work: Callable[[], object], times: int) -> float:
    return statistics.median(once(work) for _ in range(times))


def hash_and_compress(file: Path) -> None:
    """What storing an upload cannot do without."""
    compress = ["zstd", "-1", "-c", str(file)]
    with subprocess.Popen(compress, stdout=subprocess.DEVNULL), file.open("rb") as data:
        hashlib.file_digest(data, "sha256")


def peak_memory(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text(encoding="utf-8")
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def processor_time(pid: int) -> float:
    """Of a process and all that descend from it, whether or not they have ended."""
    ticks = Path(f"/proc/{pid}/stat").read_text(encoding="utf-8").rsplit(")", 1)[1].split()[11:15]
    children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, check=False).stdout
    others = sum(processor_time(int(child)) for child in children.split())
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + others


def disk(folder: Path, pattern: str) -> float:
    return sum(path.stat().st_size for path in folder.glob(pattern) if path.is_file()) / 2**20
