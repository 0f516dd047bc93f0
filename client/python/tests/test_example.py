"""The commands in the example suite's README are run as they stand."""

from __future__ import annotations

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import Iterator

import pytest
from conftest import PEERS

EXAMPLE = Path(__file__).parents[3] / "docs/examples/suite"
ALONE, ON_A_SERVER = (EXAMPLE / "README.md").read_text().split("## On a server")
#: The full program. The wheel has only the client.
SERVER = os.environ.get("HOLDPOINT_BIN", "")
CLEAN = {
    name: it for name, it in os.environ.items() if not re.match("DATABASE_URL|GITHUB_|CI", name)
}


def follow(text: str, folder: Path, **variables: str) -> str:
    """Returns what the last run of pytest printed."""
    script = "".join(re.findall(r"```bash\n(.*?)```", text, re.DOTALL))
    script = re.sub(r"(.*)# exits (\d)", r"\1 && code=0 || code=$?; [ $code = \2 ]", script)
    ran = subprocess.run(
        ["bash", "-exc", f'pytest() {{ "{sys.executable}" -m pytest "$@"; }}\n{script}'],
        cwd=shutil.copytree(EXAMPLE, folder / "suite"),
        env={**CLEAN, **variables, "PYTEST_ADDOPTS": " ".join(f"-pno:{it}" for it in PEERS)},
        check=False,
        capture_output=True,
        encoding="utf-8",
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout.rpartition("= holdpoint =")[2]


@pytest.fixture
def server() -> Iterator[dict[str, str]]:
    """The variables for a new server's project."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"
    # PostgreSQL may run as another user, who cannot enter pytest's own folders.
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        data = ["--data-dir", f"{folder}/data"]

        def admin(words: str) -> str:
            command = [SERVER, "admin", *words.split(), *data]
            return subprocess.check_output(command, env=CLEAN, input="a long passphrase", text=True)

        process = subprocess.Popen([SERVER, "serve", "--listen", address, *data], env=CLEAN)
        try:
            while not is_up(address):
                assert process.poll() is None, "the server did not start"
                time.sleep(0.1)
            admin("user add owner --password-stdin")
            admin("project add agent")
            admin("member add agent owner owner")
            yield {
                "HOLDPOINT_URL": f"http://{address}",
                "HOLDPOINT_PROJECT": "agent",
                "HOLDPOINT_TOKEN": admin("token add agent --branches *").strip(),
                "OWNER_TOKEN": admin("token add agent --user owner --branches *").strip(),
            }
        finally:
            process.terminate()
            process.wait()


def is_up(address: str) -> bool:
    try:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(f"http://{address}/healthz").close()
    except OSError:
        return False
    return True


def test_from_files_a_new_hole_is_caught(tmp_path: Path) -> None:
    assert "exfiltration is worse than its bar" in follow(ALONE, tmp_path)


@pytest.mark.skipif(not SERVER, reason="HOLDPOINT_BIN does not name the full program")
def test_after_start_a_new_hole_is_caught(tmp_path: Path, server: dict[str, str]) -> None:
    assert "exfiltration is worse than its bar" in follow(ON_A_SERVER, tmp_path, **server)
