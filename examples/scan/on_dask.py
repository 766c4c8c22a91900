"""Counts the matches of each pattern in a tree of files, on Dask's workers: on_dask.py PATTERNS FOLDER [SCHEDULER]."""

import sys
from collections import Counter
from pathlib import Path

from distributed import Client

import gyre

FILES_IN_A_TASK = 1000


def count_matches(paths: list[Path], scanner: gyre.Scanner) -> Counter[int]:
    return Counter(scanner.scan_files(paths)["pattern"].tolist())


if __name__ == "__main__":
    patterns = gyre.read_patterns(sys.argv[1])
    # The scanner travels as its patterns. Each worker compiles them once, for its own device.
    scanner = gyre.Scanner(patterns, multiline=True)
    paths = sorted(path for path in Path(sys.argv[2]).resolve().rglob("*") if path.is_file())
    parts = [paths[first : first + FILES_IN_A_TASK] for first in range(0, len(paths), FILES_IN_A_TASK)]
    with Client(sys.argv[3]) if len(sys.argv) > 3 else Client(n_workers=2, dashboard_address=None) as client:
        counts = sum(client.gather(client.map(count_matches, parts, scanner=scanner)), Counter[int]())
    for number, count in sorted(counts.items()):
        print(count, patterns[number].decode(errors="backslashreplace"))
