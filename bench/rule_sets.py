"""Real rule sets on this Python's own source files, and patterns on texts that hurt. Prints as gyre_bench does.

rule_sets.py [sets] [hyperscan] [command] [hostile] [cpu]

The rules are taken from `regex/` in GYRE_SHARED. All but `cpu` need a GPU, and are the default.
Matches are checked with google-re2.
"""

import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import gyre

ROOT = Path(__file__).resolve().parents[1]
RULES = Path(os.environ.get("GYRE_SHARED", ROOT.parent / "shared"), "regex")
COMMAND = Path(os.environ.get("GYRE_BIN", ROOT / "build/bin"), "gyre")
SIZE = 1 << 30


def source_files() -> list[Path]:
    return sorted(path for path in Path(sysconfig.get_path("purelib")).rglob("*.py") if path.is_file())


def source_code(size: int) -> bytes:
    with ThreadPoolExecutor() as pool:
        text = b"".join(pool.map(Path.read_bytes, source_files()))
    return (text * (size // len(text) + 1))[:size]


def rate(name: str, size: int, work: Callable[..., Any], *arguments: Any, runs: int = 7) -> Any:
    """Reports the median of some calls after the first, and gives the last one's result."""
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        result = work(*arguments)
        times.append(time.perf_counter() - start)
    print(f"{name}\t{size / statistics.median(times[1:]) / 1e9}\tGB/s", flush=True)
    return result


def by_re2(patterns: list[bytes], text: bytes, threads: int | None = None) -> list[tuple[int, int, int]]:
    """The start, pattern and end of each match. Counts past RE2's limit are lowered to it."""
    import re2

    options = re2.Options()
    options.encoding, options.max_mem = re2.Options.Encoding.LATIN1, 1 << 28

    def matches(number: int) -> list[tuple[int, int, int]]:
        regex = re2.compile(patterns[number].replace(b"1024}", b"1000}"), options)
        return [(match.start(), number, match.end()) for match in regex.finditer(text)]

    with ThreadPoolExecutor(threads) as pool:
        return sorted(match for own in pool.map(matches, range(len(patterns))) for match in own)


def spans(matches: Any) -> list[tuple[int, int, int]]:
    return list(matches[["start", "pattern", "end"]].tolist())


def sets() -> None:
    import cupyx

    device, text = gyre.Device("cuda", tier="compile"), source_code(SIZE)
    resident = device.upload(text)
    for name in "gitleaks", "noseyparker":
        patterns = gyre.read_patterns(RULES / f"{name}.txt")
        scanner = gyre.Scanner(patterns, device=device)
        found = rate(f"{name}, resident", SIZE, scanner.scan, resident)
        print(f"{name}, matches\t{len(found)}\t")
        checked = text.index(b"\n\n\n", SIZE // 8)
        assert spans(found[found.start < checked]) == by_re2(patterns, text[: checked + 3])
        rate(f"{name}, 16 MiB resident", 1 << 24, scanner.scan, resident[: 1 << 24])
    offsets = np.linspace(0, SIZE, 100_001, dtype="u8")
    parted = rate("noseyparker, 100,000 texts", SIZE, scanner.scan, resident, offsets)
    assert len(set(offsets[parted.text].astype("i8") + parted.start) ^ set(found.start)) < len(found) / 20
    pinned = cupyx.empty_pinned(SIZE, "u1")
    pinned[:] = np.frombuffer(text, "u1")
    rate("upload of that text", SIZE, resident.write, pinned)
    assert np.array_equal(rate("noseyparker from pinned memory", SIZE, scanner.scan, pinned), found)


def hyperscan() -> None:
    rival = [sys.executable, RULES / "hyperscan_rival.py", RULES / "noseyparker.txt", sysconfig.get_path("purelib")]
    printed = subprocess.run([*map(str, rival), ".py"], capture_output=True, text=True, check=True).stdout
    print(f"Hyperscan on all cores\t{printed.split()[-2]}\tGB/s", flush=True)


def command() -> None:
    """Each run has a rule that is new, and no machine code in the cache but the interpreter."""
    with tempfile.TemporaryDirectory() as folder:
        tree, size = Path(folder, "tree"), 0
        for number, path in enumerate(source_files()):
            (tree / str(number // 10)).mkdir(parents=True, exist_ok=True)
            size += (tree / f"{number // 10}/{number}.py").write_bytes(path.read_bytes())
        print(f"files in the tree\t{number + 1}\t\nbytes in the tree\t{size}\t")
        rules = RULES / "noseyparker.txt"
        wanted = len(gyre.Scanner(gyre.read_patterns(rules), multiline=True).scan(source_files()))
        times = []
        for run in range(3):
            env = os.environ | {"GYRE_CACHE_DIR": f"{folder}/cache{run}", "CUDA_CACHE_DISABLE": "1"}
            subprocess.run([COMMAND, "cache", "warm"], env=env, capture_output=True, check=True)
            words = ["scan", "-f", str(rules), "-e", rf"new_rule_{run}=\w+", str(tree)]
            start = time.perf_counter()
            done = subprocess.run([COMMAND, *words], env=env, capture_output=True, check=True)
            times.append(time.perf_counter() - start)
            assert done.stdout.count(b"\n") == wanted
        print(f"gyre scan of a tree\t{statistics.median(times)}\ts", flush=True)


def hostile_texts(size: int) -> Iterator[tuple[str, bytes, list[tuple[int, int, int]]]]:
    """One line each, on which a backtracking search takes quadratic time or worse."""
    letters = np.random.default_rng(1).integers(ord("a"), ord("z") + 1, size - 1, "u1").tobytes()
    yield ".*.*=.*", b"=" + letters, [(0, 0, size)]
    yield "(a+)+$", b"a" * (size - 1) + b"!", []
    yield "[a-z]{1,1000}!", letters + b"!", [(size - 1001, 0, size)]


def hostile() -> None:
    device = gyre.Device("cuda", tier="compile")
    for mebibytes in 32, 256:
        for pattern, text, wanted in hostile_texts(mebibytes << 20):
            scan = gyre.Scanner(pattern, device=device).scan
            assert spans(rate(f"{pattern}, {mebibytes} MiB", len(text), scan, text, runs=3)) == wanted
            resident = device.upload(text)
            assert spans(rate(f"{pattern}, {mebibytes} MiB resident", len(text), scan, resident, runs=3)) == wanted


def cpu() -> None:
    patterns, text = gyre.read_patterns(RULES / "noseyparker.txt"), source_code(1 << 25)
    wanted = rate("RE2, one pattern after another", len(text), by_re2, patterns, text, 1, runs=3)
    scan = gyre.Scanner(patterns, device="cpu").scan
    assert spans(rate("noseyparker on the CPU", len(text), scan, text, runs=3)) == wanted


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sets, hyperscan, command, hostile, cpu)}
    for chosen in sys.argv[1:] or list(parts)[:-1]:
        parts[chosen]()
