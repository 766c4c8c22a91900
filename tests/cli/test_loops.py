"""Loops, queues and std.graph from the command, and the examples that use them."""

import os
import pty
import re
import select
import signal
import struct
import subprocess
import zlib

import numpy as np
import pytest
from conftest import BIN, ROOT, SHARED

ENDLESS = "kernel k(x: mut [u32]) for i in len(x) { x[i] += 1; }\npipeline p(x: mut [u32]) { while true { k(x); } }\n"
UNREACHED = 2**32 - 1


def data(name):
    if not (SHARED / "data" / name).exists():
        pytest.skip(f"needs {name}: set GYRE_SHARED")
    return SHARED / "data" / name


def result(gyre, device, entry, graph, *words):
    """The result of one of std.graph, which as machine code must have taken one wait."""
    done = gyre("run", "std.graph", entry, "--graph", data(graph), *words, "--device", device, "--json", "--stats")
    waits = [line.split()[-1] for line in done.stderr.splitlines() if line.startswith("waits")]
    assert waits == ["1"] or "interpreted_launches" in done.stderr, done.stderr
    return np.array(done.stdout[done.stdout.index("[") + 1 : done.stdout.index("]")].replace('"', "").split(","), float)


@pytest.mark.parametrize("entry", ["bfs", "bfs_push_pull"])
@pytest.mark.parametrize(
    ("graph", "words", "expected"),
    [
        ("luxembourg-roads.txt", ["source=1", "--undirected"], (114_599, 1034, 43_781_025)),
        ("oldenburg-roads.txt", ["source=0", "--undirected"], (6105, 68, 217_470)),
        ("wiki-Vote.txt", ["source=30"], (2316, 5, 6920)),
    ],
)
def test_depths_of_real_graphs(gyre, device, entry, graph, words, expected):
    depth = result(gyre, device, entry, graph, *words)
    depth = depth[depth != UNREACHED]
    assert (len(depth), depth.max(), depth.sum()) == expected


@pytest.mark.parametrize(
    ("graph", "count"),
    [("luxembourg-roads.txt", 2), ("oldenburg-roads.txt", 1), ("wiki-Vote.txt", 1207), ("netscience.mtx", 396)],
)
def test_components_of_real_graphs(gyre, device, graph, count):
    assert len(set(result(gyre, device, "components", graph))) == count


def test_shortest_paths_of_a_real_graph(gyre, device):
    distance = result(gyre, device, "sssp", "netscience.mtx", "source=33")
    distance = distance[np.isfinite(distance)]
    assert (len(distance), distance.max(), distance.sum()) == pytest.approx((379, 5.81667, 953.474), rel=1e-6)


def liveness(gyre, folder, device, status=0):
    done = subprocess.run([BIN / "liveness", folder, device], env=gyre.env, capture_output=True, text=True, timeout=100)
    assert done.returncode == status, done.stderr
    return done


def test_liveness_of_a_real_function(gyre, device):
    done = liveness(gyre, data("liveness"), device)
    assert done.stdout.startswith("329734 live pairs")
    rounds, waits = map(int, re.search(r"rounds: (\d+), waits: (\d+)\n$", done.stderr).groups())
    # Where the interpreter is forced on it, the loop may outlast a few slices.
    assert 1 <= waits <= (rounds // 10 if os.environ.get("GYRE_TIER") in ("interpret", "random") else 1)


def test_liveness_goes_round_a_loop_and_stops_at_a_definition(gyre, device):
    gyre.write("cfg_edge.facts", '\ufeff"a"\t"b"\r\n\r\n"b"\t"c d"\r\n"c d"\t"b"\r\n"c d"\t"e"\r\n')
    gyre.write("var_defined_at.facts", '"x"\t"a"\n"y"\t"b"\n')
    gyre.write("var_used_at.facts", '"x"\t"b"\n"y"\t"e"\n')
    assert liveness(gyre, gyre.folder, device).stdout == "4 live pairs of 2 variables and 4 points\n"
    gyre.write("var_used_at.facts", '"x"\t"b"\n"y"\n')
    assert "var_used_at.facts:2" in liveness(gyre, gyre.folder, device, status=1).stderr


def test_a_queue_parameter_takes_items_and_a_capacity(gyre, device):
    gyre.write("q.gyre", "kernel k(q: queue<u32>, x: mut [u32]) for n in q { push(q, n); push(q, n); x[0] += n; }")
    assert gyre.json("q.gyre", "q=[7]", "x=[0]", device=device) == {"q": [7, 7], "x": [7]}
    assert gyre.json("q.gyre", "x=[0]", device=device) == {"q": [], "x": [0]}
    assert "to hold 2 items" in gyre.error("run", "q.gyre", "q=[7]", "x=[0]", "--capacity", 1, "--device", device)


@pytest.mark.parametrize("loops", ["auto", "persistent", "Graph", "host"])
def test_an_endless_loop_is_explained_and_stopped(gyre, device, loops):
    words = ["run", gyre.write("p.gyre", ENDLESS), "x=zeros:5000", "--device", device, "--loops", loops, "--explain"]
    explained = "the CPU device" if device == "cpu" else f"p.gyre:2: {loops.lower().replace('auto', 'persistent')}: "
    said = gyre.error(*words, "--timeout", 0.05)
    assert said.startswith(explained) and "time-out" in said
    assert "p.gyre:2:28: error: in pipeline `p`: a loop went round more than 9 times" in gyre.error(
        *words, "--max-iterations", 9
    )


@pytest.mark.parametrize(
    ("handling", "timeout", "status", "said"),
    [("default", "60", -signal.SIGINT, b"interrupted"), ("ignore", "3", 1, b"time-out")],
)
def test_a_terminal_shows_progress_until_a_ctrl_c_that_is_not_ignored(gyre, device, handling, timeout, status, said):
    ours, theirs = pty.openpty()
    words = ["env", f"--{handling}-signal=INT", BIN / "gyre", "run", gyre.write("p.gyre", ENDLESS), "x=zeros:5000"]
    words += ["--device", device, "--timeout", timeout, "--out", "x=x.bin"]
    with subprocess.Popen(words, cwd=gyre.folder, env=gyre.env, stderr=theirs) as process:
        shown = b""
        while shown.count(b" rounds") < 2:
            assert select.select([ours], [], [], 30)[0], shown
            shown += os.read(ours, 1000)
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == status
    assert said in os.read(ours, 10_000) and b": 0 rounds" not in shown.splitlines()[-1]
    assert not (gyre.folder / "x.bin").exists()


def test_the_readme_shows_the_picture_that_the_demo_makes(gyre, device):
    gyre("run", ROOT / "examples/flood.gyre", "--device", device, "--out", "picture=flood.bmp")
    bitmap = (gyre.folder / "flood.bmp").read_bytes()
    width, height = struct.unpack_from("<II", bitmap, 18)
    made = np.frombuffer(bitmap, np.uint8, offset=54).reshape(height, width, 3)[::-1, :, ::-1]
    png = (ROOT / "docs/flood.png").read_bytes()
    rows = np.frombuffer(zlib.decompress(png[png.index(b"IDAT") + 4 :]), np.uint8).reshape(height, -1)
    assert not rows[:, 0].any() and np.array_equal(rows[:, 1:], made.reshape(height, -1))


def test_an_early_return_passes_over_a_sort(gyre, device):
    text = "use std.sort; pipeline p(a: [u32]) -> (r: u32) { if len(a) < 2 { return; } r = sort(a)[1]; }"
    program = gyre.write("second.gyre", text)
    assert gyre.json(program, "a=[5]", device=device) == {"r": 0}
    assert gyre.json(program, "a=[5,9,7]", device=device) == {"r": 7}
