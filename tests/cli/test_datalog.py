import gzip
import os
import re
import signal
import subprocess
import time

import pytest
from conftest import BIN, ROOT, SHARED

CASES = sorted((SHARED / "datalog/cases").glob("*"))
PAIRS = ".decl pair(name: symbol, n: number)\n.input pair\n.output pair\n"


@pytest.fixture(scope="session")
def warm_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    subprocess.run(
        [BIN / "gyre", "cache", "warm"], env=os.environ | {"GYRE_CACHE_DIR": str(folder)}, capture_output=True
    )
    return str(folder)


@pytest.fixture
def datalog(gyre, warm_cache):
    gyre.env |= {"GYRE_CACHE_DIR": warm_cache, "GYRE_TIER": os.environ.get("GYRE_TIER", "auto")}
    return lambda *words, status=0, device="cpu": gyre("datalog", *words, "--device", device, status=status)


def rows(path):
    def cell(text):
        return f"{float(text):.6g}" if re.fullmatch(r"-?\d+\.\d+", text) else text

    return sorted([cell(field) for field in line.split("\t")] for line in path.read_text().splitlines())


@pytest.mark.parametrize("case", CASES or [None], ids=lambda case: case and case.name)
def test_souffles_own_cases(datalog, gyre, device, case):
    if case is None:
        pytest.skip("needs Souffle's cases")
    datalog(case / f"{case.name}.dl", "-F", case / "facts", device=device)
    wanted = {path.name: rows(path) for path in case.glob("expected/*.csv")}
    assert wanted
    assert {name: rows(gyre.folder / name) for name in wanted} == wanted


def test_liveness_of_a_real_function(datalog, device):
    if not (facts := SHARED / "data/liveness").is_dir():
        pytest.skip("needs rustc's facts")
    assert datalog(ROOT / "examples/datalog/liveness.dl", "-F", facts, device=device).stdout == "live\t329734\n"


@pytest.mark.parametrize(
    "name, content",
    [
        ("pair.facts", b'b\t10\n#a\t-1\n"q" \t0\nb\t9'),
        ("pair.facts", b'\xef\xbb\xbfb\t+10\r\n\r\n#a\t -1\r\n\t\r\n"q" \t0\r\nb\t9\r\nb\t9\r\n'),
        ("pair.facts", gzip.compress(b'b\t10\r#a\t-1\r"q" \t0\rb\t9\r')),
        ("pair.facts.gz", gzip.compress(b'b\t10\n#a\t-1\n"q" \t0\nb\t9\n')),
    ],
    ids=["plain", "untidy", "packed", "named as packed"],
)
def test_facts_as_they_are_saved(datalog, gyre, name, content):
    gyre.write(name, content)
    datalog(gyre.write("p.dl", "\ufeff" + PAIRS.replace("\n", "\r\n")))
    assert (gyre.folder / "pair.csv").read_text() == '"q" \t0\n#a\t-1\nb\t9\nb\t10\n'


@pytest.mark.parametrize(
    "content, words",
    [
        ("a\t1\n\nb,2\n", "pair.facts:3:4: error: this row has 1 field, and `pair` has 2 columns"),
        ("a\t1\t\n", "pair.facts:1:5: error: this row has 3 fields"),
        ("name\tn\na\t1\n", "headers=true"),
        ("a\t1\nb\t2147483648\n", "pair.facts:2:3: error: `2147483648` is no 32-bit number"),
        ("a\t1\n".encode("utf-16"), "UTF-16"),
    ],
)
def test_a_bad_row_is_an_error_and_nothing_is_written(datalog, gyre, content, words):
    gyre.write("pair.facts", content)
    gyre.write("pair.csv", "older")
    assert words in datalog(gyre.write("p.dl", PAIRS), status=1).stderr
    assert (gyre.folder / "pair.csv").read_text() == "older"


def test_files_of_other_names_and_forms(datalog, gyre):
    gyre.write("in.csv", "who, count\na b, 1\n")
    text = PAIRS.replace("input pair", 'input pair(filename="in.csv", delimiter=", ", headers=true)')
    text += '.output pair(filename="more/out.gz", delimiter=";", headers=true)\n.decl yes, no() .output yes, no yes().'
    datalog(gyre.write("p.dl", text), "-D", "made")
    assert gzip.decompress((gyre.folder / "made/more/out.gz").read_bytes()) == b"name;n\na b;1\n"
    assert [(gyre.folder / f"made/{name}.csv").read_text() for name in ("yes", "no")] == ["()\n", ""]
    assert "no file `pair.facts`" in datalog(gyre.write("p.dl", PAIRS), status=1).stderr
    clash = '.decl a, b() .output a, b(filename="same")'
    assert "both be written" in datalog(gyre.write("p.dl", clash), status=1).stderr


def test_the_terminal_gets_souffles_frame_and_no_escapes(datalog, gyre):
    gyre.write("pair.facts", "\x1b[2J\t1\n")
    assert datalog(gyre.write("p.dl", PAIRS + ".printsize pair"), "-D", "-").stdout == (
        "---------------\npair\nname\tn\n===============\n\\x1b[2J\t1\n===============\npair\t1\n"
    )


def test_stats_give_each_rule_its_time_and_tuples(datalog, gyre, device):
    text = ".decl n(x: number) .printsize n\nn(0 + 0).\nn(x + 1) :- n(x), x < 9."
    said = datalog(gyre.write("p.dl", text), "--stats", device=device).stderr
    milliseconds, tuples = re.search(r"^ +3 +([\d.]+) +(\d+)  n\(x \+ 1\) :- ", said, re.MULTILINE).groups()
    assert (float(milliseconds) > 0, tuples) == (True, "9")


def test_the_printed_program_is_gyre(gyre):
    printed = gyre("print", ROOT / "examples/datalog/points_to.dl").stdout
    assert "// points_to(p, x) :- address(p, x)." in printed
    assert ".entry" in gyre("ptx", gyre.write("printed.gyre", printed), "fixpoint").stdout


def test_a_run_without_end_can_be_stopped(datalog, gyre, device):
    endless = gyre.write("p.dl", ".decl n(x: number) .output n n(0). n(x + 1) :- n(x).")
    assert "time-out" in datalog(endless, "--timeout", "0.2", status=1, device=device).stderr
    command = [BIN / "gyre", "datalog", endless, "--device", device]
    with subprocess.Popen(command, cwd=gyre.folder, env=gyre.env, stderr=subprocess.DEVNULL) as process:
        time.sleep(1.5)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == -signal.SIGINT
    assert not (gyre.folder / "n.csv").exists()
