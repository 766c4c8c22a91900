import json
import subprocess

import numpy as np
import pytest
from conftest import BIN, ROOT, SHARED

SAXPY = [ROOT / "examples/saxpy.gyre", "a=2", "x=[1,2,3]", "y=[10, 20, 30]"]
COMPONENTS = ROOT / "examples/components.gyre"


def test_run_prints_results_short_or_as_json(gyre, device):
    assert gyre("run", *SAXPY, "--device", device).stdout == "y: [f32; 3] = [12.0, 24.0, 36.0]\n"
    gyre.write(
        "p.gyre",
        """struct S { a: u64, b: [f32; 3] }
        pipeline p(x: mut [u8]) -> (s: S, ok: bool) {
          s = S { a: u64.MAX, b: [f32.NAN, -f32.INF, 0.1] }; ok = true; x[2000] = 7; print("hello");
        }""",
    )
    assert "x: [u8; 2001] = [0, 0, 0, ..., 0, 0, 7]" in gyre("run", "p.gyre", "x=zeros:2001", "--device", device).stdout
    results = gyre.json("p.gyre", "x=zeros:2001", device=device)
    assert results == {"s": {"a": 2**64 - 1, "b": ["nan", "-inf", 0.1]}, "ok": True, "x": [0] * 2000 + [7]}


def test_auto_says_when_it_takes_the_cpu_and_cuda_never_does(gyre):
    assert "running on the CPU" in gyre("run", *SAXPY, CUDA_VISIBLE_DEVICES="").stderr
    assert "NVIDIA driver" in gyre("run", *SAXPY, "--device", "cuda", status=1, CUDA_VISIBLE_DEVICES="").stderr


def test_entries_and_generics_are_chosen_by_name(gyre):
    gyre.write("g.gyre", "kernel a<T>(x: mut [T]) for i in len(x) { x[i] += x[i]; }\nkernel b() for i in 1 {}")
    assert gyre.json("g.gyre", "a<u8>", "x=[200]") == {"x": [144]}
    assert gyre.json("g.gyre", "a", "T=f64", "x=1.5,2") == {"x": [3, 4]}
    assert "a, b" in gyre.error("run", "g.gyre", status=2)


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ([], 2, "Usage"),
        (["frobnicate"], 2, "frobnicate"),
        (["run"], 2, "FILE"),
        (["run", *SAXPY, "--device", "gpu"], 2, "choose auto, cpu, cuda"),
        (["run", *SAXPY, "a=3"], 2, "given twice"),
        (["run", *SAXPY, "stray"], 2, "expected NAME=VALUE"),
        (["ptx", SAXPY[0], "--sm", "61"], 2, "--sm"),
        (["run", "nothing.gyre"], 1, "cannot read `nothing.gyre`"),
        (["check", "."], 1, "Is a directory"),
        (["run", *SAXPY[:3]], 1, "needs a value for `y`"),
        (["run", *SAXPY, "z=1"], 1, "no parameter `z`"),
        (["run", SAXPY[0], "a=two", *SAXPY[2:]], 1, "`two`, given for `a`, is not a value of f32"),
        (["run", SAXPY[0], "a=1,5", *SAXPY[2:]], 1, "is one f32, and was given 2"),
        (["run", *SAXPY[:3], "y=zeros:99999999999999"], 1, "smaller count"),
        (["run", *SAXPY[:3], "y=zeros:4", "--device", "cpu"], 1, "saxpy.gyre:6:14: error: in kernel `saxpy`: index 3"),
        (["run", *SAXPY, "--out", "x=x.npy"], 1, "no result `x`"),
        (["run", *SAXPY, "--out", "y=no/y.npy"], 1, "folder does not exist"),
    ],
)
def test_mistakes_get_a_message_and_their_status(gyre, words, status, message):
    assert message in gyre.error(*words, status=status)


def test_a_failed_run_leaves_its_output_file_alone(gyre):
    gyre.write("y.txt", "precious")
    gyre.error("run", *SAXPY[:3], "y=zeros:4", "--out", "y=y.txt", "--device", "cpu")
    assert (gyre.folder / "y.txt").read_text() == "precious"


def test_print_gives_text_that_prints_and_runs_the_same(gyre):
    text = gyre("print", COMPONENTS).stdout
    assert gyre("print", gyre.write("again.gyre", text)).stdout == text
    assert gyre.json("again.gyre", "--graph", ROOT / "examples/islands.txt") == {
        "label": [0, 1, 1, 0, 4, 0, 4, 7, 1, 0]
    }
    assert gyre("check", "std.bits").stdout == ""
    assert ".target sm_75" in gyre("ptx", COMPONENTS, "number", "--sm", "75").stdout


def test_a_timeout_stops_an_endless_run(gyre, device):
    gyre.write("p.gyre", "pipeline p() { while true {} }")
    assert "past its time-out" in gyre.error("run", "p.gyre", "--timeout", "0.1", "--device", device)


def test_stats_trace_and_bench_report_the_run(gyre, device):
    stats = gyre("run", *SAXPY, "--stats", "--trace", "t.json", "--device", device).stderr
    assert "device: saxpy" in stats and "launches" in stats
    assert {"parse", "wait", "saxpy"} <= {
        e["name"] for e in json.loads((gyre.folder / "t.json").read_text())["traceEvents"]
    }
    figures = json.loads(gyre("bench", *SAXPY, "--runs", "3", "--json", "--device", device).stdout)
    assert figures["bytes"] == 24 and min(figures["cold_ms"], figures["warm_ms"], figures["device_ms"]) > 0


def test_a_built_module_runs_on_any_device_with_no_jit(gyre, device):
    gyre("build", SAXPY[0], "-o", "saxpy.gyrem", "--device", device)
    done = gyre("run", "saxpy.gyrem", *SAXPY[1:], "--stats", "--device", device, GYRE_CACHE_DIR="")
    assert "36.0" in done.stdout and "jit_compilations" not in done.stderr
    assert gyre.json("saxpy.gyrem", *SAXPY[1:]) == {"y": [12, 24, 36]}


def test_sixteen_processes_share_an_empty_cache(gyre, gpu):
    command = [BIN / "gyre", "run", *SAXPY, "--json", "--device", gpu, "--tier", "compile"]
    runs = [subprocess.Popen(command, env=gyre.env, stdout=subprocess.PIPE) for _ in range(16)]
    assert [json.loads(run.communicate(timeout=100)[0]) for run in runs] == [{"y": [12, 24, 36]}] * 16
    assert " 2 entries" in gyre("cache", "info").stdout
    assert "jit_compilations" not in gyre("run", *SAXPY, "--stats", "--device", gpu).stderr


def test_cache_clear_deletes_only_its_own_files(gyre):
    (gyre.folder / "cache").mkdir()
    gyre.write("cache/" + "a" * 64 + ".gyrecache", "12345")
    gyre.write("cache/notes.gyrecache", "mine")
    assert "1 entries, 5 bytes" in gyre("cache", "info").stdout
    gyre("cache", "clear")
    assert [file.name for file in (gyre.folder / "cache").iterdir()] == ["notes.gyrecache"]


def smallest_ids(edges):
    parent = list(range(edges.max() + 1))

    def root(v):
        while parent[v] != v:
            parent[v] = parent[parent[v]]
            v = parent[v]
        return v

    for a, b in edges.tolist():
        low, high = sorted((root(a), root(b)))
        parent[high] = low
    return [root(v) for v in range(len(parent))]


def test_components_of_a_random_graph(gyre, device):
    edges = np.random.default_rng(1).integers(0, 20000, (12000, 2))
    np.savetxt(gyre.folder / "g.txt", edges, fmt="%d")
    assert gyre.json(COMPONENTS, "--graph", "g.txt", device=device)["label"] == smallest_ids(edges)


@pytest.mark.parametrize(("name", "count"), [("luxembourg-roads.txt", 2), ("wiki-Vote.txt", 1207)])
def test_components_of_real_graphs(gyre, device, name, count):
    path = SHARED / "data" / name
    if not path.exists():
        pytest.skip(f"needs {name}: set GYRE_SHARED")
    gyre("run", COMPONENTS, "components", "--graph", path, "--device", device, "--out", "label=label.bin")
    label = np.fromfile(gyre.folder / "label.bin", np.uint32).tolist()
    assert len(set(label)) == count and label == smallest_ids(np.loadtxt(path, dtype=int))


def test_scan_prints_offsets(gyre, device):
    gyre.write("patterns", "\ufeffhe\r\n\r\nshe sells\r\nhe\r\n")
    gyre.write("text", "she sells the shells")
    done = subprocess.run(
        [BIN / "scan", "--device", device, "patterns", "text"],
        cwd=gyre.folder,
        env=gyre.env,
        capture_output=True,
        check=True,
    )
    assert done.stdout == b"text:0:she sells\ntext:1:he\ntext:11:he\ntext:15:he\n"


def test_print_shows_the_ir_after_a_pass(gyre):
    text = (
        "kernel k(x: mut [u32]) for i in len(x) { x[i] = 1; }\npipeline p(x: mut [u32]) { while x[0] == 0 { k(x); } }"
    )
    program = gyre.write("two.gyre", text)
    assert "@span<u64>(x, len_x, 4 bytes each, written" in gyre("print", program, "--after", "flatten").stdout
    assert "pipeline k(" in gyre("print", program, "k", "--after", "inline").stdout
    assert "persistent loop" in gyre("print", program, "--after", "split").stdout
    assert "WHILE node" in gyre("print", program, "--after", "split", "--loops", "graph").stdout
    assert "did you mean `split`" in gyre("print", program, "--after", "spilt", status=1).stderr
