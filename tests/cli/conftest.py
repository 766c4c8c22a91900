import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("GYRE_BIN", ROOT / "build/bin")).resolve()
SHARED = Path(os.environ.get("GYRE_SHARED", ROOT.parent / "shared")).resolve()


class Command:
    """Runs the command in a folder of the test's own, with a cache of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.env = {**os.environ, "GYRE_CACHE_DIR": str(folder / "cache")}

    def __call__(self, *words, status=0, **env):
        command = [BIN / "gyre", *map(str, words)]
        done = subprocess.run(command, cwd=self.folder, env=self.env | env, capture_output=True, text=True, timeout=100)
        assert done.returncode == status, done.stderr
        return done

    def json(self, *words, device="cpu"):
        return json.loads(self("run", *words, "--json", "--device", device).stdout)

    def error(self, *words, status=1):
        done = self(*words, status=status)
        assert done.stdout == ""
        return done.stderr

    def write(self, name, content):
        (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name


@pytest.fixture
def gyre(tmp_path):
    return Command(tmp_path)


@pytest.fixture(scope="session")
def gpu():
    info = subprocess.run([BIN / "gyre", "info"], capture_output=True, text=True, check=True).stdout
    if "cuda:0" not in info:
        assert "GYRE_TEST_GPU" not in os.environ, info
        pytest.skip("needs a GPU")
    return "cuda"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return "cpu" if request.param == "cpu" else request.getfixturevalue("gpu")
