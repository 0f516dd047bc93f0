"""promptfoo, on the same file. Its viewer listens on every interface and it reports home, so it
is measured from inside a network namespace that has only loopback."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

from . import measure
from .data import SECRET

PORT = "15500"
SWITCHES = ["TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION"]


class Peer(NamedTuple):
    version: str
    seconds: float
    memory: float
    disk: float
    search: float


def run(results: Path) -> Peer:
    script = 'ip link set lo up && exec "$@"'
    words = ["unshare", "-rn", "sh", "-c", script, "sh", sys.executable, "-m", __name__]
    return Peer(*json.loads(subprocess.check_output([*words, results])))


def table(query: str) -> bytes:
    address = f"http://127.0.0.1:{PORT}/api/eval/eval-synthetic/table?limit=50{query}"
    with build_opener(ProxyHandler({})).open(address) as reply:
        return bytes(reply.read())


def isolated(results: str, home: str) -> Peer:
    env = os.environ | {f"PROMPTFOO_DISABLE_{switch}": "1" for switch in SWITCHES}
    env["PROMPTFOO_CONFIG_DIR"] = home
    version = subprocess.check_output(["promptfoo", "--version"], env=env, text=True).strip()
    imported = measure.command(["promptfoo", "import", results], env)
    disk = measure.disk(Path(home), "promptfoo.db")
    words = ["promptfoo", "view", "-n", "-p", PORT]
    with subprocess.Popen(words, env=env, stdout=subprocess.DEVNULL) as viewer:
        try:
            for _ in range(120):
                try:
                    table("")
                    break
                except URLError:
                    time.sleep(1)
            search = measure.median(lambda: table(f"&search={SECRET}"), 5)
        finally:
            viewer.terminate()
    return Peer(version, *imported, disk, search)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(isolated(sys.argv[1], scratch)))
