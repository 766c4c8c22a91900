"""vyre's programs and the race checker, from the command."""

import struct
import subprocess
import sys

import pytest
from conftest import BIN, ROOT, SHARED

DIVIDE = ROOT / "examples/divide.vir"


def test_inputs_and_outputs_go_by_position(gyre, device):
    gyre.write("a.bin", struct.pack("<2I", 5, 6))
    gyre.write("printed.gyre", gyre("print", DIVIDE).stdout)
    gyre("build", DIVIDE, "-o", "built.gyrem", "--device", device)
    for program in (DIVIDE, "printed.gyre", "built.gyrem"):
        gyre("run", program, "--in", "a.bin", "--out-dir", ".", "--device", device)
        assert struct.unpack("<4i", (gyre.folder / "0.bin").read_bytes()) == (12, 10, -1, -1)
        (gyre.folder / "0.bin").unlink()


def test_options_that_do_not_fit_are_refused(gyre):
    assert "more than `main` has parameters" in gyre.error("run", DIVIDE, "--in", "[1]", "--in", "[2]")
    assert "both by name and by --in" in gyre.error("run", DIVIDE, "a=[1]", "--in", "[2]", status=2)
    assert "does not exist" in gyre.error("run", DIVIDE, "a=[1]", "--out-dir", "missing")
    assert "one to three sizes" in gyre.error("check", DIVIDE, "--grid", "1,2,3,4", status=2)
    assert "not a vyre program" in gyre.error("check", ROOT / "examples/saxpy.gyre", "--iterations", 2)
    assert "at byte 0" in gyre.error("check", gyre.write("empty.vir", ""))


def test_a_grid_and_iterations_are_part_of_the_printed_text(gyre):
    printed = gyre("print", "--grid", "3,2", DIVIDE, "--iterations", 7).stdout
    assert "for iteration in 0..7 {\n    body(a, out, 3, 2);" in printed


@pytest.mark.parametrize(
    "words",
    [
        ["saxpy.gyre", "a=2", "x=[1,2]", "y=[3,4]"],
        ["components.gyre", "--graph", ROOT / "examples/islands.txt"],
        ["cg.gyre", "--graph", ROOT / "examples/poisson.mtx", "b=[1,1,1,1,1,1,1,1,1]"],
        ["flood.gyre"],
        [
            "liveness/liveness.gyre",
            "in_offsets=[0,0,2,3,4]",
            "sources=[0,2,1,1]",
            "definitions=[0,0]",
            "uses=[0,3,1,2]",
            "words=1",
        ],
        ["divide.vir", "a=[1]"],
    ],
    ids=lambda words: words[0],
)
def test_the_examples_have_no_races(gyre, words):
    program = ROOT / "examples" / words[0]
    assert gyre("run", program, *words[1:], "--check").stdout != ""


def test_vyres_own_cases_pass_through_the_command():
    runner = SHARED / "vyre/run_cases.py"
    if not runner.exists():
        pytest.skip("needs vyre's cases: set GYRE_SHARED")
    done = subprocess.run([sys.executable, runner, BIN / "gyre", "cpu", SHARED / "vyre/cases"], capture_output=True)
    assert done.returncode == 0, done.stdout
