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
        # With `auto`, each test would leave a process behind to warm its cache.
        self.env = {"GYRE_TIER": "compile", **os.environ, "GYRE_CACHE_DIR": str(folder / "cache")}

    def __call__(self, *words, status=0, **env):
        command = [BIN / "gyre", *map(str, words)]
        done = subprocess.run(command, cwd=self.folder, env=self.env | env, capture_output=True, text=True, timeout=100)
        assert status in (None, done.returncode), done.stderr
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


class Files:
    """Reads files through kernels that leave them as they are. `said` is the last run's standard error."""

    PROGRAM = """
    struct Hit { kind: u8, at: [u64; 2], value: f32 }
    kernel keep<T>(x: mut [T]) for i in 0 {}
    kernel graph(offsets: mut [u32], targets: mut [u64], weights: mut [f64], in_offsets: mut [u32], sources: mut [u32])
    for i in 0 {}
    """

    def __init__(self, gyre):
        self.gyre = gyre
        self.program = gyre.write("p.gyre", self.PROGRAM)
        self.said = ""

    def run(self, *words):
        done = self.gyre("run", self.program, *words, "--json", "--device", "cpu")
        self.said = done.stderr
        return json.loads(done.stdout)

    def read(self, name, element="f64"):
        return self.run(f"keep<{element}>", f"x={name}")["x"]

    def refusal(self, name, element="f64"):
        return self.gyre.error("run", self.program, f"keep<{element}>", f"x={name}", "--device", "cpu")

    def edges(self, name, *words):
        """Each as (from, to, weight), in the order of the graph's rows, and by name if the vertices have names."""
        graph = self.run("graph", "--graph", name, *words)
        offsets = graph["offsets"]
        names = graph.get("vertex_names", range(len(offsets) - 1))
        return [
            (start, names[graph["targets"][edge]], graph["weights"][edge])
            for vertex, start in enumerate(names)
            for edge in range(offsets[vertex], offsets[vertex + 1])
        ]

    def graph_refusal(self, name, *words):
        return self.gyre.error("run", self.program, "graph", "--graph", name, *words, "--device", "cpu")


@pytest.fixture
def files(gyre):
    return Files(gyre)


@pytest.fixture
def public():
    """The folder of public files."""
    if not (SHARED / "files").is_dir():
        pytest.skip("needs the public files")
    return SHARED / "files"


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
