"""Sets the benchmarks' figures beside their floors and targets: report.py BENCH_OUTPUT FLOORS_OUTPUT."""

import re
import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

NUMBER = r"([\d.]+)"
RATE = rf": \d+ us, {NUMBER} GB/s"


@dataclass(frozen=True)
class Target:
    """A figure must be at least or at most `bound`, times its floor if it has one."""

    bound: float
    at_least: bool
    floor: str = ""
    # Where the baselines print the floor; the least of several counts.
    # Without it, `floor` names another figure of the benchmarks.
    pattern: str = ""
    # Whether the floor is the same job done by other code.
    is_rival: bool = True


def cub(name: str, throughput: float) -> Target:
    return Target(1 / throughput, False, "CUB", f"^CUB {name}[^:]*: {NUMBER} us")


def everyday(name: str, floor: str, shaped: float, flat: float, is_rival: bool = True) -> dict[str, Target]:
    """The bounds of a workload as it is written with shapes, and with flat buffers."""
    return {
        name: Target(shaped, False, floor, is_rival=is_rival),
        f"{name}, flat": Target(flat, False, floor, is_rival=False),
    }


def sooner(times: float, *names: str) -> dict[str, Target]:
    """With the interpreter, than with the compiler alone."""
    return {name: Target(1 / times, False, f"{name}, compiled", is_rival=False) for name in names}


FIRST_CALLS = ["sum", "inclusive_scan", "select_if", "sort", "bfs", "components", "pagerank", "sssp"]
FIRST_CALLS += ["a formula in f32", "a formula in f64", "500 gathers"]
LONG_CALLS = ["bfs on the grid", "conjugate gradient", "a sort of 2^28", "3-D heat"]
LATER_CALLS = ["sort", "a formula in f32", "conjugate gradient"]
IN_PYTHON = ["heat 512", "N-body 65536", "k-means 1048576", "deep BFS", "random BFS"]
TRAINING = [f"training step {tokens}{way}" for tokens in (8192, 2048) for way in ("", ", captured")]
COPY = Target(0.95, True, "copy", "copy 1 GiB" + RATE)
BARRIER = Target(1.25, False, "grid barrier", f", 132 blocks: .* grid barrier {NUMBER}")
RMAT = f"^RMAT.* host-driven {NUMBER} ms; drained on the device {NUMBER}"
TIME_OUTS = [
    *(f"beside {what}" for what in ("a first call", "trim", "cudaFree", "16 endless loops")),
    "of 40 loops at once",
    *(f"behind {what}" for what in ("a run on its buffer", "a full GPU", "a full GPU, NumPy", "a full GPU, CuPy")),
]
TARGETS: dict[str, Target | list[Target]] = {
    "add u8": COPY,
    "add u32": COPY,
    "add f32": COPY,
    "add f64": COPY,
    "new kernel": Target(1.1, False, "cuLink", f"cuLink 30 ops {NUMBER}"),
    "CPU device": Target(5, False, "the loop in C++"),
    "warm cache": Target(1, False),
    "launch and wait": Target(1.15, False, "bare launch", rf"^launch\+sync {NUMBER}"),
    "call with 1 KiB": Target(0.8, False, "pinned copies", f"1 KiB pinned {NUMBER}"),
    "step of a sequence": Target(1.3, False, "flat graph", f", 1 blocks: .* flat graph {NUMBER}"),
    "waits of a sequence": Target(1, False),
    "batch of 1,000": Target(1 / 3, False, "1,000 calls", is_rival=False),
    "upload, pageable": Target(3, True, "the driver's", "upload pageable" + RATE),
    "download, pageable": Target(1.5, True, "the driver's", "download pageable" + RATE),
    "scan, resident": Target(1000, True),
    "scan from pinned memory": Target(0.85, True, "pinned upload", "upload 256 MiB pinned" + RATE),
    "noseyparker, resident": [Target(150, True), Target(9, True, "Hyperscan on all cores")],
    "gitleaks, resident": Target(50, True),
    "noseyparker from pinned memory": Target(0.8, True, "upload of that text", is_rival=False),
    "noseyparker, 100,000 texts": Target(1 / 1.5, True, "noseyparker, resident", is_rival=False),
    "gyre scan of a tree": Target(1.5, False),
    **{f"{pattern}, 256 MiB": Target(1, True) for pattern in (".*.*=.*", "(a+)+$", "[a-z]{1,1000}!")},
    "Datalog's mean gain on GPUlog": Target(8, True),
    "Datalog's least gain on GPUlog": Target(2, True),
    "hmmer, just edited": Target(1000, False),
    **{f"{query}, worst order over best": Target(1.5, False) for query in ("tc", "sg")},
    "loop, condition by a reduction": BARRIER,
    "loop, condition in memory, for each of its two barriers": BARRIER,
    "slowest stop": Target(100, False),
    "slowest stop, CPU device": Target(100, False),
    **{f"time-out {case}": Target(200, False) for case in TIME_OUTS},
    "BFS, grid": [
        Target(1, False, "bfs.cu", f"^grid.* drained on the device {NUMBER}"),
        Target(1 / 5, False, "bfs.cu host-driven", f"^grid.* host-driven {NUMBER}"),
    ],
    "BFS, RMAT": Target(1 / 2, False, "bfs.cu", RMAT),
    "BFS, RMAT, push and pull": Target(1 / 10, False, "bfs.cu", RMAT),
    "BFS, Luxembourg, a level": Target(2.5, False),
    "shortest paths, grid": Target(1 / 10, False, "Dijkstra on one core"),
    "conjugate gradient": Target(1 / 25, False, "CuPy", f"^CuPy cg {NUMBER}"),
    "vyre's chain to PTX": Target(50, False),
    "eight times that chain": Target(10, False, "vyre's chain to PTX", is_rival=False),
    "vyre's add": COPY,
    "vyre's library, cold": Target(1000, False, "cuLink", f"cuLink 30 ops {NUMBER}", is_rival=False),
    "reduce": cub("reduce", 0.97),
    "reduce in a fixed order": cub("reduce", 0.97),
    "byte histogram": cub("byte histogram", 0.97),
    "scan": cub("scan", 0.9),
    "select half": cub("select", 0.9),
    "radix sort": cub("radix sort", 1),
    "radix sort of pairs": cub("sort of pairs", 1),
    **{f"sort of 2^{bits}": Target(1.1, False, f"CuPy's sort of 2^{bits}") for bits in (10, 16, 20, 24)},
    **{f"group_by of {keys}": Target(0.4, False, f"PyTorch's group_by of {keys}") for keys in ("i32", "i64")},
    **{
        f"closure of {graph}": Target(1.5, False, f"closure of {graph}, sized", is_rival=False)
        for graph in ("usroads", "gnutella31")
    },
    "1000 searches, gain of one run": Target(5, True),
    "filter and sum": [
        Target(1, False, "torch.compile's filter and sum"),
        Target(1 / 3, False, "eager PyTorch's filter and sum"),
    ],
    "queued call, resident": Target(1.15, False, "RawKernel's queued call"),
    **{f"queued call, {of}": Target(1, False, "Triton's queued call") for of in ("tensor", "generic", "decorated")},
    "call and wait, resident": Target(1, False, "RawKernel's call and wait"),
    "call and wait, tensor": Target(1, False, "Triton's call and wait"),
    "new kernel from Python": [
        Target(1 / 3, False, "RawKernel's new kernel"),
        Target(1 / 8, False, "Triton's new kernel"),
    ],
    **everyday("heat 512", "CUDA's heat 512", 1, 1.25),
    "N-body 65536": Target(1.05, False, "CUDA's N-body 65536"),
    **everyday("product 4096", "CUDA's product 4096", 1.15, 1.3),
    **everyday("softmax 4096", "Triton's softmax 4096", 1.15, 2),
    **everyday("softmax 4096 by spread", "Triton's softmax 4096", 1.5, 3),
    **everyday("layer norm 4096", "Triton's layer norm 4096", 1.15, 2),
    **everyday("group by 8", "group by 8, a sum of as many bytes", 2, 10, is_rival=False),
    **everyday("k-means 1048576", "PyTorch's k-means 1048576", 0.2, 1),
    "transpose 8192": Target(1.3, False, "transpose 8192, a plain copy", is_rival=False),
    "first answer of a kernel": Target(0.1, False, "cuLink", f"cuLink 30 ops {NUMBER}"),
    **sooner(10, "first answers of vyre's library"),
    "first calls, sooner by": Target(10, True),
    **sooner(3, *(f"first call of {program}" for program in FIRST_CALLS)),
    **sooner(20, "first call of 10,000 comparisons"),
    **sooner(1 / 1.1, *(f"first call of {program}" for program in LONG_CALLS)),
    **sooner(1 / 1.03, *(f"later calls of {program}" for program in LATER_CALLS)),
    "new formulas on 8 threads": Target(10, True, "new formulas on 8 threads, compiled", is_rival=False),
    "999 in 1,000 queries beside them": Target(5, False),
    **{f"{name} in Python": Target(1.05, False, f"{name} in text", is_rival=False) for name in IN_PYTHON},
    "settle": Target(1 / 10, False, "numba-cuda's settle"),
    "first call of settle": Target(1 / 20, False, "numba-cuda's first call of settle"),
    **{name: Target(1, False, f"PyTorch's {name}") for name in TRAINING},
}


@dataclass(frozen=True)
class Comparison:
    name: str
    value: float
    unit: str
    target: Target | None = None
    floor: float | None = None

    def verdict(self) -> str:
        if (target := self.target) is None:
            return " | "
        sign = "at least" if target.at_least else "at most"
        if self.floor is None:
            return f"{target.floor}: not measured | {sign} {target.bound:.3g}x"
        ratio = self.value / self.floor
        missed = "" if (ratio >= target.bound if target.at_least else ratio <= target.bound) else " **missed**"
        if not target.floor:
            return f" | {sign} {target.bound:g}{missed}"
        return f"{ratio:.3g}x {target.floor} ({self.floor:.4g}) | {sign} {target.bound:.3g}x{missed}"


def floor_of(target: Target, figures: dict[str, float], floors: str) -> float | None:
    if target.pattern and (found := re.search(target.pattern, floors, re.MULTILINE)):
        return min(map(float, found.groups()))
    return figures.get(target.floor) if target.floor else 1.0


def read(bench: Path, floors: Path) -> tuple[list[str], list[Comparison]]:
    """The benchmarks' notes, of which the first names the device, and the median of each figure."""
    notes = []
    samples: dict[str, list[float]] = defaultdict(list)
    units: dict[str, str] = {}
    for line in bench.read_text().splitlines():
        if line.startswith("#"):
            notes.append(line[2:])
            continue
        name, value, units[name] = line.split("\t")
        samples[name].append(float(value))
    figures = {name: statistics.median(values) for name, values in samples.items()}
    floors_text = floors.read_text()
    comparisons = []
    for name, figure in figures.items():
        targets = TARGETS.get(name, [])
        comparisons += [
            Comparison(name, figure, units[name], target, floor_of(target, figures, floors_text))
            for target in ([targets] if isinstance(targets, Target) else targets)
        ] or [Comparison(name, figure, units[name])]
    return notes, comparisons


def main(bench: Path, floors: Path) -> None:
    notes, comparisons = read(bench, floors)
    print(*notes, "\n| Benchmark | Gyre | Against its floor | Target |\n|---|---|---|---|", sep="\n")
    for one in comparisons:
        print(f"| {one.name} | {one.value:.4g} {one.unit} | {one.verdict()} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
