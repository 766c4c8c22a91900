import json
import os
import subprocess

import pytest
from conftest import BIN


@pytest.fixture
def scan(gyre):
    (gyre.folder / "tree/[id]").mkdir(parents=True)
    gyre.write("tree/b", "key=1\r\n  key=22 end\n")
    gyre.write("tree/[id]/a", b"\0\xffkey=3")
    gyre.write("tree/empty", "")
    (gyre.folder / "tree/link").symlink_to("b")
    (gyre.folder / "tree/round").symlink_to(".")
    os.mkfifo(gyre.folder / "tree/pipe")
    return lambda *words, status=0, device="cpu": gyre("scan", "--device", device, *words, status=status)


def test_matches_come_by_path_offset_and_pattern(scan, device):
    assert scan("-e", r"key=\d+", "-e", "end$", "-e", "k", "tree", device=device).stdout.splitlines() == [
        "tree/[id]/a:1:3:key=3",
        "tree/[id]/a:1:3:k",
        "tree/b:1:1:key=1",
        "tree/b:1:1:k",
        "tree/b:2:3:key=22",
        "tree/b:2:3:k",
        "tree/b:2:10:end",
    ]


def test_counts_and_lists(scan):
    assert scan("-c", "-i", "-e", "KEY", "tree").stdout == "tree/[id]/a:1\ntree/b:2\ntree/empty:0\n"
    assert scan("-l", "-F", "-e", "=2", "tree/link", "tree/b", "tree/b").stdout == "tree/b\ntree/link\n"
    assert scan("-F", "-e", "k.y", "tree", status=1).stdout == ""


def test_words_that_look_like_lists_or_flags_stay_whole(gyre):
    gyre.write("[a,b]", "-x,")
    assert gyre("scan", "-e", "[,y]", "-e", "-x", "[a,b]").stdout == "[a,b]:1:1:-x\n[a,b]:1:3:,\n"


def test_json_has_places_and_groups(scan, gyre):
    gyre.write("rules", "\ufeffnever\r\n\r\n(x)?key=(\\d)\\d\r\n")
    assert json.loads(scan("--json", "-e", "nor this", "-f", "rules", "tree").stdout) == {
        "path": "tree/b",
        "pattern": 2,
        "start": 9,
        "end": 15,
        "line": 2,
        "text": "key=22",
        "groups": [None, "2"],
    }


def test_what_a_terminal_would_obey_is_escaped(scan, gyre):
    name = gyre.write("a\x1b\n", "é\x1b[2J\r\n\x9b\u202e\t".encode() + b"\xff")
    assert scan("-e", "(?s).+", name).stdout == "a\\x1b\\n:1:1:é\\x1b[2J\\r\\n\\xc2\\x9b\\xe2\\x80\\xae\t\\xff\n"


def test_trouble_is_reported_and_the_rest_scanned(scan, gyre):
    done = scan("-l", "-e", "key", "missing", "tree/b", status=2)
    assert done.stdout == "tree/b\n"
    assert "cannot read `missing`: No such file" in done.stderr
    gyre.write("rules", "a\n\n(b)\\1\n")
    assert "rules:3:4: error: back-references" in scan("-e", "x", "-f", "rules", "tree", status=2).stderr
    assert "UTF-16" in scan("-f", gyre.write("wide", "a".encode("utf-16")), "tree", status=2).stderr
    assert "UTF-16" in scan("-f", gyre.write("wide", "a\n".encode("utf-16le")), "tree", status=2).stderr
    assert "both" in scan("-f", "-", "-", status=2).stderr
    assert "no pattern" in scan("tree", status=2).stderr
    assert "nothing to scan" in scan("-e", "a", status=2).stderr
    assert "excludes" in scan("-c", "-l", "-e", "a", "tree", status=2).stderr


def test_standard_input_and_a_file_too_large_for_a_batch(gyre, device):
    with (gyre.folder / "large").open("wb") as file:
        file.seek((32 << 20) - 6)
        file.write(b"\nneedlework")
    command = [BIN / "gyre", "scan", "--device", device, "-e", "needlework", "-", "large"]
    done = subprocess.run(command, input=b"a needlework", cwd=gyre.folder, env=gyre.env, capture_output=True)
    assert done.stdout == b"-:1:3:needlework\nlarge:2:1:needlework\n"
