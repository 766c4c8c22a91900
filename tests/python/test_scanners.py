"""What a scanner takes and refuses."""

import io
import mmap
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import gyre


def test_every_kind_of_text_gives_the_same(device, tmp_path):
    scanner = gyre.Scanner(["é+", rb"\d+"], device=device)
    text = "é 12".encode()
    (path := tmp_path / "text").write_bytes(text)
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped:
        spaced = np.frombuffer(text, np.uint8).repeat(2)[::2]
        for given in [text, "é 12", bytearray(text), spaced, mapped, io.BytesIO(text), path, device.upload(text)]:
            assert scanner.scan(given).tolist() == [(0, 0, 0, 2), (0, 1, 3, 5)], type(given)
    for given in [["", "7"], iter([b"", b"7"]), np.array(["", "7"])]:
        assert scanner.scan(given).tolist() == [(1, 1, 0, 1)]
    assert scanner.scan(b"123456", [1, 3, 3, 5]).tolist() == [(0, 1, 0, 2), (2, 1, 0, 2)]
    assert len(scanner.scan([])) == len(scanner.scan(b"")) == len(gyre.Scanner([], device=device).scan("a")) == 0


def test_every_byte_can_match(device):
    count = 300_000
    matches = gyre.Scanner(["(?s).", "x??y|x"], device=device).scan(b"x" * count)
    assert np.array_equal(matches.start, np.arange(count).repeat(2))
    assert np.array_equal(matches.pattern, np.arange(2 * count) % 2)


def test_counts_reach_ten_thousand(device):
    assert gyre.Scanner("ba{10000}", device=device).scan("b" + "a" * 9999 + "b" + "a" * 10001).tolist() == [
        (0, 0, 10000, 20001)
    ]


def test_options(device):
    def starts(pattern, text, **options):
        return gyre.Scanner(pattern, device=device, **options).scan(text).start.tolist()

    assert starts("a.", "a.ab", literals=True) == [0]
    assert starts("aa", "aaaa", literals=True) == [0, 2]
    assert starts("aa", "aAaa", literals=True, overlap=True, ignore_case=True) == [0, 1, 2]
    assert starts("a" * 200, "a" * 202, literals=True, overlap=True) == [0, 1, 2]
    assert (starts("^a", "a\na"), starts("^a", "a\na", multiline=True)) == ([0], [0, 2])


@pytest.mark.parametrize(
    "pattern, column, words",
    [
        (r"(a)\1", 4, "back-references"),
        ("a(?=b)", 2, "look-ahead"),
        ("(?<!a)b", 1, "look-behind"),
        (r"a[\pL]", 3, "Unicode classes"),
        ("a{10001}", 2, "at most 10000"),
        ("(a{5000}){5000}", 1, "repeats written out"),
        ("(" * 300, 257, "nest"),
        ("a**", 3, "cannot be repeated"),
        ("[z-a]", 2, "backwards"),
        ("a(b", 2, "never closed"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_pattern_is_refused_at_its_place(pattern, column, words):
    with pytest.raises(gyre.CompileError, match=words) as refusal:
        gyre.Scanner(["fine", pattern], device="cpu")
    assert refusal.value.location[1:] == (2, column)


def test_bad_arguments_are_refused(tmp_path):
    scanner = gyre.Scanner("(a)", device="cpu")
    for call in [
        lambda: scanner.scan(7),
        lambda: scanner.scan(np.arange(3)),
        lambda: scanner.scan(scanner.device.zeros(3, "u4")),
        lambda: scanner.scan(["a", tmp_path]),
        lambda: scanner.scan(b"abc", [2, 1]),
        lambda: scanner.scan(b"abc", [0, 4]),
        lambda: scanner.scan(b"abc", [-1, 2]),
        lambda: scanner.groups((0, 0, 0, 1), b"b"),
        lambda: scanner.groups((0, 1, 0, 1), b"a"),
        lambda: gyre.Scanner([1]),
        lambda: gyre.Scanner({"name": "pattern"}),
        lambda: gyre.Scanner("a", overlap=True, device="cpu"),
    ]:
        with pytest.raises(gyre.ArgumentError):
            call()


def test_an_unreadable_file_raises_or_is_reported(tmp_path):
    scanner = gyre.Scanner("a", device="cpu")
    (tmp_path / "there").write_text("ba")
    paths = [tmp_path / "missing", tmp_path / "there", tmp_path]
    with pytest.raises(gyre.FileError, match="missing"):
        scanner.scan(paths)
    unread = {}
    assert scanner.scan_files(paths, unread.__setitem__).tolist() == [(1, 0, 1, 2)]
    assert list(unread) == [0, 2]


def test_threads_share_a_scanner(device):
    scanner = gyre.Scanner(r"a+\d", device=device)
    with ThreadPoolExecutor(6) as pool:
        counts = pool.map(lambda count: len(scanner.scan("aa1 " * count)), range(0, 3000, 100))
    assert list(counts) == list(range(0, 3000, 100))


def test_a_pickle_keeps_the_options():
    scanner = pickle.loads(pickle.dumps(gyre.Scanner(["a."], literals=True, ignore_case=True, device="cpu")))
    assert (scanner.scan("ab A.").tolist(), scanner.device.name) == ([(0, 0, 3, 5)], "cpu")


def test_ctrl_c_ends_a_scan_that_is_long_on_the_host(script):
    printed = script(
        """
        import gyre, signal
        scanner = gyre.Scanner("a*b|a", device="cpu")
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 1)
        try:
            scanner.scan(b"a" * 2_000_000)
        except KeyboardInterrupt:
            print(len(scanner.scan(b"aab a")))
        """
    )
    assert printed == "2\n"


def test_the_dask_example_counts_a_tree(tmp_path):
    pytest.importorskip("distributed")
    (tmp_path / "tree/below").mkdir(parents=True)
    for number in range(1200):
        (tmp_path / f"tree/below/{number}").write_text(f"id {number}\n")
    (tmp_path / "patterns").write_text("^id\n00$\nnever\n")
    example = Path(__file__).resolve().parents[2] / "examples/scan/on_dask.py"
    command = [sys.executable, example, tmp_path / "patterns", tmp_path / "tree"]
    assert subprocess.run(command, capture_output=True, text=True, timeout=100).stdout == "1200 ^id\n11 00$\n"
