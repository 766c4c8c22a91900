"""Seeds the targets of tests/fuzz/targets.cpp and runs each for a time. Their corpora grow in the build folder."""

import argparse
import gzip
import io
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy

ROOT = Path(__file__).resolve().parents[1]
SHARED = Path(os.environ.get("GYRE_SHARED", ROOT.parent / "shared"))
LONGEST_INPUT = 4096
ELEMENT_CHOICES = [bytes([choice]) for choice in range(15)]


def files(folder: Path, *patterns: str) -> list[bytes]:
    return [path.read_bytes() for pattern in patterns for path in sorted(folder.glob(pattern))]


def program_texts() -> Iterable[bytes]:
    for text in files(ROOT, "tests/programs/*.gyre", "examples/**/*.gyre", "stdlib/*.gyre"):
        yield from re.sub(rb"//.*\n", b"", text).split(b"\n\n")
    for cases in files(ROOT, "tests/diagnostics/*.txt", "tests/passes/*.txt"):
        yield from (case.split(b"\n--- ")[0] for case in cases.split(b"\n===\n"))


def vyre_programs() -> Iterable[bytes]:
    for program in files(ROOT, "examples/*.vir"):
        yield program
        if program.startswith(b"VYRE"):
            yield f"vyre_ir v0.1\nwire_bytes {len(program)}\n{program.hex()}\n".encode()
    yield from files(SHARED, "vyre/cases/*/*.vir")


def npy_files() -> Iterable[bytes]:
    fields = numpy.dtype([("at", "<u2"), ("value", "<f4", (2,))], align=True)
    numbers = numpy.arange(6).reshape(2, 3)
    for array in (numbers.astype(">i2"), numbers.astype("f4").T, numbers.astype("?"), numpy.zeros(2, fields)):
        saved = io.BytesIO()
        numpy.save(saved, array)
        yield from (choice + saved.getvalue() for choice in ELEMENT_CHOICES)


def in_every_length(texts: Iterable[bytes], lengths: int) -> Iterable[bytes]:
    """Some targets take their options from the input's length."""
    return (text + b"\n" * more for text in texts for more in range(lengths))


def tables() -> Iterable[bytes]:
    texts = [
        b"1, 0x2, 3\n",
        b'\xef\xbb\xbfTitle\r\na;b;c\r\n"1,5";-2e3;NA # note\r\n',
        b"[true\tfalse 1]",
        b"-0 -nan -inf\n",
        b'"","b"\n"1",\n"2",1.0D+00\n',
        b"sep=;\n########\n1\t\t3\n",
        b'[{"at": 1, "value": [2, null]}, {"b": {"0": "nan"}}]',
        b"%%MatrixMarket matrix array real symmetric\n2 2\n1\n2\n3\n",
    ]
    return (choice + text for text in in_every_length(texts, 12) for choice in (b"\0", b"\1", b"\6", b"\15"))


def graphs() -> Iterable[bytes]:
    texts = [
        b"weight,to,from\n0.5,1,2\n",
        b',edge_id,Source,Target,Type\n0,7,"a b",c,Undirected\n',
        b"0 1 {'weight': 2.5}\n1 2 {}\n",
        b"% sym x\n3 2 011\n1 2 5\n1 1 5 3 6\n1 2 6\n",
        b"c x\np sp 2 1\nn 1 s\na 1 2 3\n",
        b"10 200 1.5\n" * 6,
    ]
    return [*files(ROOT, "examples/*.txt", "examples/*.mtx"), *in_every_length(texts, 6)]


def archives() -> Iterable[bytes]:
    yield gzip.compress(b"1 2\n") * 2
    for save in (numpy.savez, numpy.savez_compressed):
        archive = io.BytesIO()
        save(archive, numpy.arange(3), numpy.ones(2))
        yield archive.getvalue()
    members = io.BytesIO()
    for member in (b"csr", [2, 3], [1.5, 2.5], [2, 0], [0, 1, 2]):
        numpy.save(members, numpy.array(member))
    yield members.getvalue()


def patterns() -> Iterable[bytes]:
    written = [
        rb"(?i)\bkey_(?P<id>[a-f\d]{2,8}?)$",
        rb"(?ms:^.)|[^[:alpha:]\x80-\xFF]+\B|\Q*\E\101\x{41}",
        rb"(a|ab)*(?U:c*)\z",
    ]
    return (pattern + b"\nKEY_ab12\n*AA abc" for pattern in written)


def datalog_programs() -> Iterable[bytes]:
    yield from in_every_length((text + b"\0a\tb\r\n" for text in files(ROOT, "examples/datalog/*.dl")), 16)
    yield b""".type T <: number .decl a, b(x: T, y: float) brie .input a(delimiter=",", headers=true) .output b
        b(x / n, -y ^ 2), b(0x1, 1.5) :- a(x, y), (!a(x band 1, _); x < max(1, 2)),
        n = sum z : { a(z, _) }.\0x,y\n1,2"""
    yield from files(SHARED, "datalog/cases/*/*.dl")


SEEDS: dict[str, Callable[[], Iterable[bytes]]] = {
    "text": program_texts,
    "vyre": vyre_programs,
    "built": lambda: files(ROOT, "tests/runtime/*.gyrem"),
    "npy": npy_files,
    "table": tables,
    "graph": graphs,
    "archive": archives,
    "pattern": patterns,
    "datalog": datalog_programs,
    "cache": lambda: [b"\x01\x80\x02\x80\x08\x00\x00\x04code"],
}


def fuzz(target: str, build: Path, seconds: int) -> bool:
    folder = build / "fuzz" / target
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)  # The cache reads no folder that others can write.
    for number, seed in enumerate(seed for seed in SEEDS[target]() if len(seed) <= LONGEST_INPUT):
        (folder / "corpus" / f"seed-{number}").write_bytes(seed)
    options = [
        f"-max_total_time={seconds}",
        f"-max_len={LONGEST_INPUT}",
        "-timeout=200",
        "-rss_limit_mb=4096",
        "-seed=1",
    ]
    done = subprocess.run(
        [build / "bin/gyre_fuzz", *options, "corpus"],
        cwd=folder,
        env=os.environ | {"GYRE_FUZZ_TARGET": target, "GYRE_VERIFY_EACH_PASS": "1"},
        capture_output=True,
        text=True,
        errors="replace",
    )
    lines = done.stderr.splitlines()
    shown = lines[-1:] if done.returncode == 0 else [line for line in lines if not line.startswith("#")][-100:]
    print(f"{target}, in {folder}:", "\n".join(shown), flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder with bin/gyre_fuzz")
    parser.add_argument("seconds", type=int, help="for each target")
    parser.add_argument("targets", nargs="*", default=list(SEEDS), help=f"of {', '.join(SEEDS)}; the default is all")
    given = parser.parse_args()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(lambda target: fuzz(target, given.build.resolve(), given.seconds), given.targets))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
