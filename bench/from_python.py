"""Gyre beside PyTorch, CuPy and Triton, in one process with every cache empty. Prints as gyre_bench does.

from_python.py [calls] [small_sorts] [filter_and_sum] [time_outs]
"""

import contextlib
import importlib.util
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

scratch = tempfile.TemporaryDirectory()
for variable in "CUPY_CACHE_DIR", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR":
    os.environ[variable] = scratch.name
os.environ["CUDA_CACHE_DISABLE"] = "1"

# They read those variables when they are imported.
import cupy  # noqa: E402
import numpy as np  # noqa: E402
import torch  # noqa: E402

import gyre  # noqa: E402

WORDS = 1024
CALLS = 5000
ROUNDS = 7
device = gyre.Device("cuda", cache_folder="", tier="compile")
Launch = Callable[[Any], object]


def report(name: str, value: float, unit: str) -> None:
    print(f"{name}\t{value}\t{unit}", flush=True)


def seconds(work: Callable[..., object], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def filter_and_sum() -> None:
    quantity = torch.randint(50, (1 << 28,), dtype=torch.int32, device="cuda")
    price, discount = torch.rand(1 << 28, device="cuda") * 1000, torch.rand(1 << 28, device="cuda") / 10

    def eager(quantity: Any, price: Any, discount: Any) -> Any:
        return torch.where((quantity < 24) & (discount >= 0.05) & (discount <= 0.07), price * discount, 0).sum()

    compiled = torch.compile(eager)
    text = """
        kernel revenue(quantity: [i32], price: [f32], discount: [f32]) for i in len(quantity) -> (sum: f32 by add) {
          let gain = price[i] * discount[i];
          if quantity[i] < 24 && discount[i] >= 0.05 && discount[i] <= 0.07 { sum += gain; }
        }
        pipeline query(quantity: [i32], price: [f32], discount: [f32]) -> (sum: f32) {
          sum = revenue(quantity, price, discount);
        }"""
    ways = {"": gyre.compile(text, device=device).query, "torch.compile's ": compiled, "eager PyTorch's ": eager}
    wanted = float(eager(quantity, price.double(), discount))

    def checked(way: Callable[..., Any]) -> None:
        assert abs(float(way(quantity, price, discount)) / wanted - 1) < 1e-5

    for name, way in ways.items():
        checked(way)
        report(f"{name}filter and sum", statistics.median(seconds(checked, way) for _ in range(31)) * 1e6, "us")


def factors(salt: int) -> list[int]:
    return [salt * 7919 + 2 * step + 3 for step in range(10)]


def body(salt: int, separator: str) -> str:
    """Thirty operations."""
    return separator.join(f"v = v * {factor} + t{separator}v = v ^ (v >> 13)" for factor in factors(salt))


def on_host(salt: int, words: Any, times: int) -> Any:
    index = np.arange(WORDS, dtype=np.int32)
    for factor in factors(salt) * times:
        words = words * factor + index
        words ^= words >> 13
    return words


def in_gyre(salt: int, head: str = "k(a: mut [i32])") -> gyre.Entry:
    text = f"kernel {head} for i in len(a) {{ let t = i32(i); var v = a[i]; {body(salt, ';')}; a[i] = v; }}"
    return gyre.compile(text, device=device)["k"]


@gyre.jit(device=device)
def decorated(a: Any) -> None:
    for i in gyre.parallel(len(a)):
        t, v = np.int32(i), a[i]
        for factor in range(3, 23, 2):
            v = v * factor + t
            v ^= v >> 13
        a[i] = v


def in_cupy(salt: int) -> Launch:
    text = f'extern "C" __global__ void k(int* a) {{ int t = threadIdx.x, v = a[t]; {body(salt, ";")}; a[t] = v; }}'
    kernel = cupy.RawKernel(text, "k")
    return lambda words: kernel((1,), (WORDS,), (words,))


def in_triton(salt: int) -> Launch:
    """Triton reads a kernel's source from its file."""
    lines = [f"t = tl.arange(0, {WORDS})", "v = tl.load(a + t)", *body(salt, ";").split(";"), "tl.store(a + t, v)"]
    path = Path(scratch.name, f"kernel{salt}.py")
    path.write_text("import triton, triton.language as tl\n@triton.jit\ndef k(a):\n " + "\n ".join(lines))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return lambda words: module.k[(1,)](words)


def time_new_kernels(name: str, make: Callable[[int], Launch], words: Any) -> None:
    def first_call(salt: int) -> None:
        make(salt)(words)
        torch.cuda.synchronize()

    wanted = np.array(words.tolist(), np.int32)
    times = []
    for salt in range(1, ROUNDS + 2):
        times.append(seconds(first_call, salt))
        wanted = on_host(salt, wanted, 1)
    assert words.tolist() == wanted.tolist(), name
    report(name, statistics.median(times[1:]) * 1e3, "ms")


def time_calls(ways: dict[str, tuple[Launch, Any, Callable[[], object]]], start: Any) -> None:
    """Each way is a launch, its array and a last wait. They take turns, so that a slow spell of the host hits all."""

    def many(launch: Launch, words: Any, wait: Callable[[], object]) -> None:
        for _ in range(CALLS):
            launch(words)
        wait()

    for _ in range(ROUNDS):
        for name, way in ways.items():
            report(name, seconds(many, *way) / CALLS * 1e6, "us")
    wanted = on_host(0, start, ROUNDS * CALLS).tolist()
    for name, (_, words, _) in ways.items():
        assert cupy.from_dlpack(words).tolist() == wanted, name


def calls() -> None:
    start = np.random.default_rng(1).integers(1 << 31, size=WORDS, dtype=np.int32)

    def tensor() -> Any:
        return torch.tensor(start, device="cuda")

    time_new_kernels("new kernel from Python", in_gyre, tensor())
    time_new_kernels("RawKernel's new kernel", in_cupy, cupy.array(start))
    time_new_kernels("Triton's new kernel", in_triton, tensor())

    ours, raw, triton = in_gyre(0), in_cupy(0), in_triton(0)
    cupy_wait, torch_wait = cupy.cuda.get_current_stream().synchronize, torch.cuda.current_stream().synchronize
    ways: dict[str, tuple[Launch, Any, Callable[[], object]]] = {
        "queued call, resident": (ours.submit, device.upload(start), device.synchronize),
        "RawKernel's queued call": (raw, cupy.array(start), cupy_wait),
        "queued call, tensor": (ours.submit, tensor(), device.synchronize),
        "queued call, generic": (in_gyre(0, "k<T>(a: mut [T])").submit, tensor(), device.synchronize),
        "queued call, decorated": (decorated.submit, tensor(), device.synchronize),
        "Triton's queued call": (triton, tensor(), torch_wait),
        "call and wait, resident": (ours, device.upload(start), device.synchronize),
        "RawKernel's call and wait": (lambda words: (raw(words), cupy_wait()), cupy.array(start), cupy_wait),
        "call and wait, tensor": (ours, tensor(), device.synchronize),
        "Triton's call and wait": (lambda words: (triton(words), torch_wait()), tensor(), torch_wait),
    }
    time_calls(ways, start)


def small_sorts() -> None:
    """A result from PyTorch's allocator must cost no more than one from Gyre's pool."""
    keys = np.random.default_rng(1).integers(1 << 31, size=1 << 16, dtype=np.int32)
    sort = gyre.std.sort.using(device=device)
    for name, given in ("resident", device.upload(keys)), ("tensor", torch.tensor(keys, device="cuda")):
        assert cupy.from_dlpack(sort(given)).tolist() == sorted(keys)
        report(f"small sort, {name}", statistics.median(seconds(sort, given) for _ in range(301)) * 1e6, "us")


def time_outs() -> None:
    """How long after its call a run with a time-out of 0.1 s has ended, whatever else the GPU is doing."""
    module = gyre.compile(
        """
        kernel add(x: mut [u32], n: u32) for i in len(x) { x[i] += n; }
        kernel spin(x: mut [u32], threads: u32) for i in threads { while true { x[0] = 1; } }
        pipeline forever(x: mut [u32]) { while true { add(x, 1); } }""",
        device=device,
    )
    add, spin, forever = (module[name].using(timeout=0.1) for name in ("add", "spin", "forever"))
    long_spin = module.spin.using(timeout=5)
    x, y = device.zeros(1, "u32"), device.zeros(1 << 20, "u32")

    def times_out(action: Callable[..., object], *arguments: Any) -> None:
        try:
            action(*arguments)
        except gyre.Timeout:
            return
        raise AssertionError("there was no time-out")

    def stop(run: gyre.Run[Any]) -> None:
        run.cancel()
        with contextlib.suppress(gyre.RunError):
            run.result()

    def followed_by(action: Callable[[], object]) -> None:
        run = spin.submit(x, 1)
        time.sleep(0.02)
        action()
        times_out(run.result)

    def all_at_once(buffers: list[gyre.Buffer]) -> None:
        for run in [forever.submit(buffer) for buffer in buffers]:
            times_out(run.result)

    def behind(name: str, threads: int, argument: Any) -> None:
        run = long_spin.submit(x, threads)
        time.sleep(0.02)
        report(f"time-out behind {name}", seconds(times_out, add, argument, 1) * 1e3, "ms")
        stop(run)

    add(y, 0)
    times_out(spin, x, 1)
    times_out(forever, y)
    unloaded, words, pointer = in_gyre(99), device.zeros(WORDS, "i32"), cupy.cuda.runtime.malloc(1 << 20)
    device.zeros(1 << 22, "u32")
    for name, action in {
        "a first call": lambda: unloaded(words),
        "trim": device.trim,
        "cudaFree": lambda: cupy.cuda.runtime.free(pointer),
    }.items():
        report(f"time-out beside {name}", seconds(followed_by, action) * 1e3, "ms")

    buffers = [device.zeros(2_000_000, "u32") for _ in range(40)]
    report("time-out of 40 loops at once", seconds(all_at_once, buffers) * 1e3, "ms")
    start = time.perf_counter()
    loops = [module.forever.using(timeout=20).submit(device.zeros(2_000_000, "u32")) for _ in range(16)]
    report("start of 16 endless loops", (time.perf_counter() - start) * 1e3, "ms")
    report("time-out beside 16 endless loops", seconds(times_out, forever, y) * 1e3, "ms")
    for run in loops:
        stop(run)

    behind("a run on its buffer", 1, x)
    behind("a full GPU", 1 << 22, y)
    behind("a full GPU, NumPy", 1 << 22, np.zeros(1 << 20, "u4"))
    behind("a full GPU, CuPy", 1 << 22, cupy.zeros(1 << 20, "u4"))


if __name__ == "__main__":
    for benchmark in calls, small_sorts, filter_and_sum, time_outs:
        if len(sys.argv) == 1 or benchmark.__name__ in sys.argv:
            benchmark()
