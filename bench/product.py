"""A Holdpoint server with a private PostgreSQL, and a client that is signed in to it."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from . import measure

# A verdict of any kind: pass, block or hold.
VERDICTS = (0, 1, 3)
BAD_INPUT = 2
PASSWORD = "only for the benchmark"
# So loose that every run passes, and becomes the baseline of the next.
POLICY = """
min_cases = 1
regression = "significant"
default_gates = false
[class."*"]
weight = 1
floor = 0.01
pass_at = 0.01
"""
HOLDING = POLICY.replace("pass_at = 0.01", "pass_at = 0.999") + "[hold]\nallow_self_approval = true"


class Installation:
    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary, self.folder = binary, folder
        own = {"PATH", "HOLDPOINT_POSTGRES_BIN"}
        self.env = {name: value for name, value in os.environ.items() if name in own}
        self.env["HOLDPOINT_DATA_DIR"] = str(folder)
        self.opener = build_opener(ProxyHandler({}), HTTPCookieProcessor())
        self.tokens: dict[str, str] = {}
        self.reviewers: dict[str, str] = {}
        self.url, self.pid, self.first_visit = "", 0, 0.0
        self.admin("user", "add", "admin", "--admin", "--password-stdin")

    def admin(self, *words: str) -> str:
        return self.run("admin", *words, stdin=PASSWORD)

    def run(self, *words: str, stdin: str = "") -> str:
        ran = subprocess.run(
            [self.binary, *words],
            env=self.env,
            input=stdin,
            text=True,
            capture_output=True,
            check=True,
        )
        return ran.stdout.strip()

    @contextmanager
    def serving(self, *options: str) -> Iterator[None]:
        """Each time a new process, with empty caches and its own peak of memory."""
        words = [str(self.binary), "serve", "--listen", "127.0.0.1:0", *options]
        env = self.env | {"HOLDPOINT_LOG": "error"}
        with subprocess.Popen(words, env=env, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                self.url = re.findall(r"http://\S+", server.stdout.readline())[0]
                self.pid, self.env["HOLDPOINT_URL"] = server.pid, self.url
                form = urlencode({"name": "admin", "password": PASSWORD}).encode()
                self.first_visit = measure.once(
                    lambda: self.opener.open(f"{self.url}/login", form).close()
                )
                yield
            finally:
                server.terminate()

    def add_project(self, project: str) -> None:
        self.admin("project", "add", project)
        self.tokens[project] = self.admin(
            "token", "add", project, "--user", "admin", "--branches", "*"
        )
        self.send("PUT", project, "policy", POLICY.encode(), "application/toml")

    def send(self, method: str, project: str, route: str, body: bytes, kind: str) -> None:
        headers = {"Authorization": f"Bearer {self.tokens[project]}", "Content-Type": kind}
        address = f"{self.url}/api/v1/projects/{project}/{route}"
        self.opener.open(Request(address, body, headers, method=method)).close()

    def add_reviewer(self, project: str) -> None:
        """An approver who submits nothing, and so may review."""
        self.admin("user", "add", f"{project}-reviewer", "--password-stdin")
        self.admin("member", "add", project, f"{project}-reviewer", "approver")
        self.reviewers[project] = self.admin(
            "token", "add", project, "--user", f"{project}-reviewer", "--branches", "*"
        )

    def overrule(self, project: str, release: int, name: str, case: str) -> None:
        review = {"class": name, "case_id": case, "finding": "false_alarm", "note": "Read."}
        headers = {"Authorization": f"Bearer {self.reviewers[project]}"}
        headers["Content-Type"] = "application/json"
        address = f"{self.url}/api/v1/projects/{project}/releases/{release}/reviews"
        self.opener.open(Request(address, json.dumps(review).encode(), headers)).close()

    def submit(self, project: str, build: str, file: Path) -> float:
        return self.as_job(project, ["submit", str(file), "--build", build])

    def upload(self, project: str, build: str, file: Path, shard: str) -> float:
        return self.as_job(project, ["upload", str(file), "--build", build, "--shard", shard])

    def job(self, project: str, words: list[str]) -> tuple[list[str], dict[str, str]]:
        """A CI job's command and environment."""
        words = [str(self.binary), *words, "--project", project, "--branch", "main"]
        return words, self.env | {"HOLDPOINT_TOKEN": self.tokens[project]}

    def as_job(self, project: str, words: list[str]) -> float:
        return measure.command(*self.job(project, words), VERDICTS).seconds

    def refuse(self, project: str, file: Path, reason: str) -> None:
        """Submits a file that the server must refuse for this reason."""
        words, env = self.job(project, ["submit", str(file), "--build", "refused"])
        ran = subprocess.run(words, env=env, text=True, capture_output=True, check=False)
        if ran.returncode != BAD_INPUT or reason not in ran.stderr:
            raise RuntimeError(f"exit {ran.returncode} without {reason!r}: {ran.stderr}")

    def get(self, path: str) -> bytes:
        with self.opener.open(self.url + path) as reply:
            if reply.url != self.url + path:
                raise RuntimeError(f"{path} led to {reply.url}")
            return bytes(reply.read())

    def disk(self) -> float:
        """The tables and indexes, without the write-ahead log, which is reused."""
        return measure.disk(self.folder, "**/base/*/*")

    def tables(self) -> tuple[int, int]:
        """The bytes that could be in an object store, and the others. The server must be up."""
        query = """SELECT size, pg_database_size(current_database()) - size FROM (SELECT
            pg_total_relation_size('artifact_blocks') + pg_total_relation_size('evidence_blocks')
            AS size) blocks"""
        blocks, rest = self.ask(query).split(b"|")
        return int(blocks), int(rest)

    def count(self, rows: str) -> int:
        return int(self.ask(f"SELECT count(*) FROM {rows}"))

    def ask(self, query: str) -> bytes:
        place = ["-h", str(self.folder / "postgres"), "-p", "5432", "-U", "holdpoint", "postgres"]
        return subprocess.check_output(["psql", "-XAtc", query, *place])
