"""The interpreter and the compiler in the background, beside Python's exits, forks and signals."""

import numpy as np
import pytest

import gyre

TRIPLE = "kernel triple(x: mut [u32]) for i in len(x) { x[i] *= 3; }"
# Its checks keep the driver's compiler busy for seconds.
SLOW = "kernel chase(t: [u32], y: mut [u32]) for i in len(y) { var v = u32(i); %s y[i] = v; }" % ("v = t[v]; " * 1500)
PRELUDE = f"""
import os, signal, time
import numpy as np
import gyre

device = gyre.Device("cuda")
chase = gyre.compile({SLOW!r}, device=device).chase
table, y = np.array([1, 2, 3, 4, 5, 6, 0], "u4"), np.zeros(7, "u4")
"""


def test_a_tier_is_chosen_by_name(device):
    x = np.ones(3, "u4")
    for tier in "interpret", "Compile":
        own = gyre.Device(device.name, tier=tier, cache_folder="")
        gyre.compile(TRIPLE, device=own).triple(x)
        assert own.counters()["interpreted_launches"] == (tier == "interpret" and device.is_gpu)
    assert x.tolist() == [9, 9, 9]
    with pytest.raises(gyre.ArgumentError, match="there is no tier `jit`"):
        gyre.Device(device.name, tier="jit")


def test_the_environment_may_choose_it(monkeypatch):
    monkeypatch.setenv("GYRE_TIER", "fast")
    with pytest.raises(gyre.ArgumentError, match="in GYRE_TIER: there is no tier `fast`"):
        gyre.Device("cpu")
    assert gyre.Device("cpu", tier="compile").name == "cpu"


def test_preparing_compiles_and_runs_nothing(device, monkeypatch):
    monkeypatch.delenv("GYRE_TIER", raising=False)
    own = gyre.Device(device.name, cache_folder="")
    assert not own.warm()
    module = gyre.compile(TRIPLE + "kernel clear<T>(x: mut [T]) for i in len(x) { x[i] = 0; }", device=own)
    x = np.ones(3, "u4")
    module.triple.prepare()
    module.clear.prepare(x)
    assert own.counters()["jit_compilations"] == 2 * device.is_gpu
    module.triple(x)
    assert x.tolist() == [3, 3, 3]
    module.clear(x)
    assert own.counters()["interpreted_launches"] == 0


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("pause", [0, 0.02, 0.2])
def test_a_process_forks_and_exits_while_it_compiles(script, pause):
    text = f"""
device.warm()
for _ in range(3):
    chase(table, y)
time.sleep({pause})
if (child := os.fork()) == 0:
    gyre.compile({TRIPLE!r}, device="cpu").triple(y)
    raise SystemExit(int(y[0]))
print(y[0], os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), device.counters()["interpreted_launches"])
"""
    assert script(PRELUDE + text, GYRE_TIER="", CUDA_CACHE_DISABLE="1").split() == ["2", "6", "3"]


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("pause", [0, 0.5, 0.55, 0.7])
def test_a_process_exits_while_it_builds_the_interpreter(script, pause):
    text = f"gyre.compile({TRIPLE!r}, device=device).triple(table)\ntime.sleep({pause})\nprint(table[0])"
    assert script(PRELUDE + text, GYRE_TIER="", CUDA_CACHE_DISABLE="1") == "3\n"


@pytest.mark.usefixtures("gpu")
def test_a_signal_interrupts_compiling(script):
    text = """
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.3)
try:
    chase(table, y)
except KeyboardInterrupt:
    print(device.counters()["launches"])
"""
    assert script(PRELUDE + text, GYRE_TIER="compile", CUDA_CACHE_DISABLE="1") == "0\n"
