"""--tier, and how the interpreter comes to be in the cache."""

import fcntl
import os

PROGRAM = "kernel add(x: mut [u32]) for i in len(x) {{ x[i] += {}; }}"


def tier_of_run(gyre, device, amount, *words):
    program = gyre.write("p.gyre", PROGRAM.format(amount))
    done = gyre("run", program, "x=[1]", "--device", device, "--explain", *words, GYRE_TIER="")
    assert f"[{1 + amount}]" in done.stdout
    return done.stderr.splitlines()[-1]


def test_a_wrong_tier_is_a_usage_error(gyre):
    assert "choose auto, interpret or compile" in gyre.error("run", "p.gyre", "--tier", "jit", status=2)


def test_the_cpu_device_takes_any_tier_and_has_nothing_to_warm(gyre):
    assert "CPU device" in tier_of_run(gyre, "cpu", 1, "--tier", "Interpret")
    assert "nothing to warm" in gyre("cache", "warm", "--device", "cpu").stdout


def test_a_forced_tier_is_explained(gyre, gpu):
    assert tier_of_run(gyre, gpu, 1, "--tier", "compile") == "tier: machine code"
    assert tier_of_run(gyre, gpu, 1, "--tier", "interpret") == "tier: the interpreter"
    assert tier_of_run(gyre, gpu, 1) == "tier: machine code"


def test_a_warm_cache_lets_a_new_program_be_interpreted(gyre, gpu):
    assert "has the interpreter" in gyre("cache", "warm", "--device", gpu).stdout
    assert tier_of_run(gyre, gpu, 2) == "tier: the interpreter"
    assert "no cache folder" in gyre("cache", "warm", "--device", gpu, status=1, GYRE_CACHE_DIR="").stderr


def test_a_short_run_leaves_a_process_to_warm_the_cache(gyre, gpu):
    assert tier_of_run(gyre, gpu, 3) == "tier: machine code"
    folder = os.open(gyre.folder / "cache", os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)  # That process holds this until it ends.
    os.close(folder)
    assert tier_of_run(gyre, gpu, 4) == "tier: the interpreter"
