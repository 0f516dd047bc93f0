"""Measures Holdpoint against its goals, and beside promptfoo where that is on PATH."""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from . import data, measure, peer
from .product import HOLDING, VERDICTS, Installation

LARGE = 100_000
RELEASES = 5_000
READERS = 50
PAGES = {
    "scorecard": "",
    "compare": "/compare",
    "attacks": "/attacks",
    "utility": "/utility",
    "filtered cases": "/cases?outcome=failed",
}


def show(what: str, value: float, unit: str, most: float = 0, least: float = 0) -> None:
    goal = f"at most {most:g}" if most else f"at least {least:g}" if least else ""
    missed = (most and value > most) or value < least
    print(f"  {what:<58}{value:>10,.2f} {unit:<5}{goal}{'  MISSED' if missed else ''}", flush=True)


class Bench:
    def __init__(self, binary: Path, scratch: Path) -> None:
        self.binary, self.scratch = binary, scratch
        self.site = Installation(binary, scratch / "first")
        self.policy = scratch / "default.toml"
        self.policy.write_text(self.site.run("policy", "init"), encoding="utf-8")

    @cached_property
    def results(self) -> Path:
        return data.promptfoo(self.scratch / "promptfoo.json", LARGE)

    def trials(self, count: int, seed: int = 1) -> Path:
        path = self.scratch / f"trials-{count}-{seed}.jsonl"
        return path if path.exists() else data.native(path, count, seed)

    def check(self, file: Path) -> measure.Cost:
        return measure.command(
            [self.binary, "check", file, "--policy", self.policy], codes=VERDICTS, is_quiet=True
        )

    def submit(self, project: str, file: Path) -> measure.Cost:
        """The median time of three submissions, each to a new server, and the highest memory."""
        costs = []
        for name in [project, f"{project}-2", f"{project}-3"]:
            with self.site.serving():
                self.site.add_project(name)
                seconds = self.site.submit(name, "v1", file)
                costs.append(measure.Cost(seconds, measure.peak_memory(self.site.pid)))
        return measure.Cost(sorted(costs)[1].seconds, max(cost.memory for cost in costs))

    def promptfoo(self) -> None:
        """100,000 promptfoo results"""
        show("file", self.results.stat().st_size / 1e6, "MB")
        load = [sys.executable, "-c", "import json, sys; json.load(open(sys.argv[1]))"]
        python = measure.median(lambda: measure.command([*load, self.results]), 3)
        show("Python's json.load", python, "s")
        checked = measure.median(lambda: self.check(self.results), 3)
        show("check", checked, "s")
        show("check / json.load", checked / python, "", most=0.15)
        small = self.trials(1000)
        checked = measure.median(lambda: self.check(small), 21)
        show("check, 1,000 trials", checked * 1000, "ms", most=50)

        before = self.site.disk()
        cost = self.submit("promptfoo", self.results)
        disk = (self.site.disk() - before) / 3
        show("submit", cost.seconds, "s")
        show("submit / json.load", cost.seconds / python, "", most=1)
        limit = measure.median(lambda: measure.hash_and_compress(self.results), 3)
        show("hashing and compressing the file, side by side", limit, "s")
        show("submit / that", cost.seconds / limit, "", most=2)
        show("server's memory", cost.memory, "MiB", most=200)
        show("database growth", disk, "MiB")
        with self.site.serving():
            again = measure.median(lambda: self.site.submit("promptfoo", "v1", self.results), 3)
            show("submit again", again, "s")
            show("  / the first time", again / cost.seconds, "", most=0.1)
            address = f"/projects/promptfoo/releases/1/cases?q={data.SECRET}"
            search = measure.median(lambda: self.site.get(address), 5)
            show("text search", search * 1000, "ms")
            with ThreadPoolExecutor() as pool:
                searching = pool.submit(lambda: [self.site.get(address) for _ in range(10)])
                others = self.read("/projects/promptfoo/releases/1", searching, pause=0.02)
            show("slowest scorecard during searches", max(others) * 1000, "ms")

        if not shutil.which("promptfoo"):
            print("  promptfoo is not on PATH, so nothing is compared with it")
            return
        other = peer.run(self.results)
        for what, theirs, ours, unit, goal in [
            ("import", other.seconds, cost.seconds, "s", 100),
            ("memory", other.memory, cost.memory, "MiB", 20),
            ("database", other.disk, disk, "MiB", 5),
            ("text search", other.search, search, "s", 10),
        ]:
            show(f"promptfoo {other.version}: {what}", theirs, unit)
            show("  as a multiple of Holdpoint's", theirs / ours, "", least=goal)

    def million(self) -> None:
        """1,000,000 native trials"""
        tenth = self.submit("tenth", self.trials(LARGE))
        whole = self.submit("million", self.trials(10 * LARGE))
        show("submit, 100,000", tenth.seconds, "s")
        show("submit, 1,000,000", whole.seconds, "s")
        show("the second / the first", whole.seconds / tenth.seconds, "", most=11)
        show("server's memory", whole.memory, "MiB", most=500)

    def shards(self) -> None:
        """10,000,000 trials in 100 shards"""
        site, times = self.site, []
        with site.serving():
            site.add_project("shards")
            for index in range(100):
                file = data.shard(self.scratch / "shard.jsonl", index, LARGE)
                times.append(site.upload("shards", "v1", file, f"{index + 1}/100"))
            site.get("/projects/shards/releases/1")
            show("a shard", statistics.median(times), "s")
            show("the last, which makes the release", times[-1], "s")
            show("server's memory", measure.peak_memory(site.pid), "MiB", most=1024)
            # This limit takes too long to reach for the tests.
            file = data.shard(self.scratch / "shard.jsonl", 0, 100 * LARGE + 1)
            refuse = partial(site.refuse, "shards", file, "limit of 10,000,000 trials")
            show("refusing one trial more", measure.once(refuse), "s")

    def pages(self) -> None:
        """Pages of a release with a baseline, in a project of 5,000 releases"""
        site, tiny = self.site, self.trials(200)
        with site.serving():
            for project, earlier, count in [("small", 0, 1000), ("large", RELEASES, LARGE)]:
                site.add_project(project)
                for number in range(earlier):
                    site.submit(project, f"v{number}", tiny)
                for seed in (1, 2):
                    site.submit(project, f"seed-{seed}", self.trials(count, seed))
        for page, path in PAGES.items():
            with site.serving():
                small = partial(site.get, f"/projects/small/releases/2{path}")
                large = partial(site.get, f"/projects/large/releases/{RELEASES + 2}{path}")
                first = measure.once(large)
                quick, slow = measure.median(small, 51), measure.median(large, 51)
            show(f"{page}, 100,000 trials", slow * 1000, "ms", most=50)
            show("  / 1,000 trials in a project of two releases", slow / quick, "", most=2)
            show("  the first after a restart", first * 1000, "ms", most=100)
        with site.serving():
            listed = measure.median(lambda: site.get("/projects/large"), 51)
            show("the project's page", listed * 1000, "ms", most=50)

    def memory(self) -> None:
        """Runs that are small on disk and large in memory"""
        site = self.site
        with site.serving():
            site.add_project("records")
            for build in range(1, 46):
                site.submit("records", f"v{build}", data.records(self.scratch / "records", build))
                if build % 15 == 0:
                    peak = measure.peak_memory(site.pid)
                    show(f"server's memory after {build} runs of class records", peak, "MiB")
        with site.serving():
            site.add_project("labels")
            site.submit("labels", "v1", data.scattered(self.scratch / "labels", 2 * LARGE))
            show("server's memory, 200,000 surfaces", measure.peak_memory(site.pid), "MiB")
            report = site.get("/projects/labels/releases/1/export?format=json")
            show("  its report", len(report) / 1e6, "MB")
            page = measure.median(lambda: site.get("/projects/labels/releases/1/attacks"), 11)
            show("  its attacks page", page * 1000, "ms")

    def ordinary(self) -> None:
        """100 releases of 1,000 trials"""
        site = self.site
        files = [self.trials(1000, seed) for seed in range(1, 101)]
        with site.serving():
            site.add_project("ordinary")
            before = site.tables()
            times = [site.submit("ordinary", file.stem, file) for file in files]
            blocks, rest = (now - then for now, then in zip(site.tables(), before, strict=True))
        show("a file", files[0].stat().st_size / 1024, "KiB")
        show("submit", statistics.median(times) * 1000, "ms")
        show("stored for each: its file and transcripts", blocks / len(files) / 1024, "KiB")
        show("  everything else", rest / len(files) / 1024, "KiB")

    def age(self) -> None:
        """A project at 200 releases and at 2,000, with a false alarm in every 25th"""
        site, costs, times = self.site, [], []
        with site.serving("--api-rate", "1000000"):
            site.add_project("old")
            site.add_reviewer("old")
            for number in range(1, 2001):
                file = data.misgraded(self.scratch / "misgraded", 1 + number // 25)
                times.append(site.submit("old", f"v{number}", file))
                if number % 25 == 1:
                    site.overrule("old", number, "web", f"case-{number // 25}")
                if number in (200, 2000):
                    submit = statistics.median(times[-21:])
                    costs.append(self.everyday("old", number) | {"submit": submit})
            for what, seconds in costs[1].items():
                show(f"{what}, at 2,000 releases", seconds * 1000, "ms")
                show("  / at 200", seconds / costs[0][what], "", most=1.5)

    def everyday(self, project: str, number: int) -> dict[str, float]:
        site, home = self.site, f"/projects/{project}"
        pages = {"project": home, "releases": f"{home}/releases"}
        pages |= {"scorecard": f"{home}/releases/{number}"}
        work = {f"the {name} page": partial(site.get, path) for name, path in pages.items()}
        status = partial(site.as_job, project, ["status", "--build", f"v{number}"])
        times = {name: measure.median(it, 11) for name, it in work.items()}
        return times | {"status": measure.median(status, 11)}

    def budget(self) -> None:
        """Eight readers of one release after a restart, with 512 MiB and with 128"""
        site = self.site
        for count in (LARGE // 2, 5 * LARGE):
            with site.serving():
                site.add_project(f"read-{count}")
                site.submit(f"read-{count}", "v1", data.shard(self.scratch / "read", 0, count))
            peaks = []
            for budget in ("512", "128"):
                with site.serving("--memory", budget), ThreadPoolExecutor(8) as pool:
                    list(pool.map(site.get, [f"/projects/read-{count}/releases/1/cases"] * 8))
                    peaks.append(measure.peak_memory(site.pid))
            show(f"server's memory with 128, {count:,} trials", peaks[1], "MiB")
            show("  / with 512", peaks[1] / peaks[0], "", most=1.1)

    def queue(self) -> None:
        """100 trials behind another project's eight large submissions"""
        site, small = self.site, self.trials(100)
        for count in (LARGE // 10, LARGE):
            submit, large = partial(site.submit, "crowd"), self.trials(count)
            with site.serving(), ThreadPoolExecutor(8) as pool:
                for project in {"crowd", "alone"} - site.tokens.keys():
                    site.add_project(project)
                jobs = [pool.submit(submit, f"{count}-{it}", large) for it in range(8)]
                next(as_completed(jobs)).result()
                seconds = site.submit("alone", str(count), small)
                show(f"submit, behind runs of {count:,} trials", seconds, "s", most=2)

    def failures(self) -> None:
        """Class records that name only new failures"""
        site = self.site
        for count in (LARGE // 5, 2 * LARGE):
            project, file = f"failing-{count}", self.scratch / "records"
            with site.serving():
                site.add_project(project)
                for build in range(3):
                    seconds = site.submit(project, f"v{build}", data.records(file, build, count))
                show(f"the third run of {count:,}", seconds, "s", most=3)
                show("  server's memory", measure.peak_memory(site.pid), "MiB", most=768)

    def tabs(self) -> None:
        """Idle tabs, each asking every 20 s, of someone whom 200 holds name"""
        site, held = self.site, data.misgraded(self.scratch / "held", 1)
        with site.serving():
            site.add_project("held")
            site.admin("member", "add", "held", "admin", "approver")
            site.send("PUT", "held", "policy", HOLDING.encode(), "application/toml")
            for number in range(200):
                site.submit("held", f"v{number}", held)
            show("open holds", site.count("releases WHERE status = 'held'"), "", least=200)
            show("a poll", measure.median(lambda: site.get("/data/pulse"), 51) * 1000, "ms")
            for count in (100, 1000):
                before, started = measure.processor_time(site.pid), time.perf_counter()
                for tab in range(1, count + 1):
                    site.get("/data/pulse")
                    time.sleep(max(0, started + 20 * tab / count - time.perf_counter()))
                share = (measure.processor_time(site.pid) - before) / (
                    time.perf_counter() - started
                )
                show(f"the server and PostgreSQL, with {count:,}", share, "core", most=0.1)

    def home(self) -> None:
        """The home page, with a release in every project"""
        site, small = self.site, self.trials(100)
        for first, count in [(0, 100), (100, 1000)]:
            with site.serving():
                for number in range(first, count):
                    site.add_project(f"agent-{number}")
                    site.submit(f"agent-{number}", "v1", small)
            with site.serving():
                usual = measure.median(lambda: site.get("/"), 21)
                show(f"{count:,} projects", usual * 1000, "ms", most=100)
                show("  signing in at the moment of a restart", site.first_visit, "s")
                show("  its size", len(site.get("/")) / 1024, "KiB")

    def policies(self) -> None:
        """check of 2,000 classes, under a policy with many class patterns, or many gates with per"""
        file = data.classes(self.scratch / "classes", 2000)
        for count in (200, 2000):
            patterns = (f'[class."class-{it}-*"]\nweight = 1\n' for it in range(count))
            gates = (data.GATE.format(it) for it in range(count // 2))
            for what, parts in [
                (f"{count:,} patterns", patterns),
                (f"{count // 2:,} gates", gates),
            ]:
                (policy := self.scratch / "many.toml").write_text("".join(parts), "utf-8")
                words = [str(self.binary), "check", str(file), "--policy", str(policy)]
                cost = measure.command(words, codes=VERDICTS, is_quiet=True)
                printed = subprocess.run(words, capture_output=True, check=False).stdout
                show(what, cost.seconds * 1000, "ms")
                show("  printed", len(printed) / 1024, "KiB")

    def record(self) -> None:
        """One trial with very many messages"""
        site = self.site
        for count in (5_000, 50_000):
            project, file = f"talk-{count}", data.talkative(self.scratch / "talk", count)
            with site.serving(), ThreadPoolExecutor(8) as pool:
                site.add_project(project)
                site.submit(project, "v1", file)
                case = f"/projects/{project}/releases/1/case?class=web&id=case"
                list(pool.map(site.get, [case] * 8))
                peak = measure.peak_memory(site.pid)
                show(f"server's memory, eight readers of {count:,}", peak, "MiB", most=512)
        with site.serving():
            file = data.talkative(self.scratch / "talk", 1_000_000)
            show(
                "refusing a million", measure.once(lambda: site.refuse(project, file, "limit")), "s"
            )

    def read(self, path: str, until: Future[Any], pause: float) -> list[float]:
        times = []
        while not until.done():
            times.append(measure.once(lambda: self.site.get(path)))
            time.sleep(pause)
        until.result()
        return times

    def readers(self) -> None:
        """50 readers, each pausing 0.1 s between scorecards, during a large upload"""
        site, results = self.site, self.results
        with site.serving(), ThreadPoolExecutor(READERS + 1) as pool:
            site.add_project("busy")
            site.submit("busy", "v1", self.trials(LARGE))
            upload = pool.submit(site.submit, "busy", "v2", results)
            read = partial(self.read, "/projects/busy/releases/1", upload, 0.1)
            readers = [pool.submit(read) for _ in range(READERS)]
            times = [seconds for reader in readers for seconds in reader.result()]
        show("requests, none of which failed", len(times), "")
        show("99th percentile", statistics.quantiles(times, n=100)[-1] * 1000, "ms", most=250)


PARTS: dict[str, Callable[[Bench], None]] = {
    part.__name__: part
    for part in [
        Bench.promptfoo,
        Bench.million,
        Bench.shards,
        Bench.pages,
        Bench.readers,
        Bench.memory,
        Bench.ordinary,
        Bench.age,
        Bench.budget,
        Bench.queue,
        Bench.failures,
        Bench.policies,
        Bench.record,
        Bench.tabs,
        Bench.home,
    ]
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--only", choices=PARTS, action="append", help="run just this part")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="holdpoint-bench-") as scratch:
        # Under root, PostgreSQL runs as another user, who must get in.
        Path(scratch).chmod(0o755)
        bench = Bench(args.binary.resolve(), Path(scratch))
        for name in args.only or PARTS:
            print(PARTS[name].__doc__, flush=True)
            bench.site = Installation(bench.binary, bench.scratch / f"data-{name}")
            PARTS[name](bench)


main()
