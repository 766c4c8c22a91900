"""Times the kernels of everyday.gyre beside plain CUDA, Triton and PyTorch, and checks each. Prints as gyre_bench does.

The rivals in CUDA and Triton, and the same workloads as they were written before there were shapes, are not part of
Gyre. They are taken from `workloads/` in GYRE_SHARED.
"""

import importlib
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cupy
import numpy as np
import torch

import gyre

HERE = Path(__file__).resolve().parent
WORKLOADS = Path(os.environ.get("GYRE_SHARED", HERE.parents[1] / "shared")) / "workloads"
ROUNDS = 3
Work = Callable[[], object]

os.environ["GYRE_TIER"] = "compile"
plain = gyre.load(HERE / "everyday.gyre")


def milliseconds(work: Work, calls: int) -> float:
    def once() -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            work()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) * 1e3 / calls

    once()
    return statistics.median(once() for _ in range(ROUNDS))


def report(name: str, work: Work, calls: int = 10) -> None:
    print(f"{name}\t{milliseconds(work, calls):.4g}\tms", flush=True)


def measure(name: str, work: Work, result: Any, wanted: Any, tolerance: float, calls: int = 10) -> None:
    """`result` is the tensor that `work` fills, or a function that gives it."""
    if torch.is_tensor(result):
        result.zero_()
    start = time.perf_counter()
    work()
    torch.cuda.synchronize()
    print(f"{name}, first call\t{(time.perf_counter() - start) * 1e3:.4g}\tms")
    got = result if torch.is_tensor(result) else result()
    if not (got.double() - wanted.double()).abs().max() <= tolerance * wanted.double().abs().max():
        sys.exit(f"{name} is wrong")
    report(name, work, calls)


def random(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.randn(*shape, device="cuda").to(dtype)


def old(file: str) -> gyre.Module:
    return gyre.load(WORKLOADS / f"{file}.gyre")


def in_cuda(name: str, grid: tuple[int, ...], block: tuple[int, ...], *given: Any) -> Work:
    kernel = cupy.RawModule(code=(WORKLOADS / "rivals.cu").read_text()).get_function(name)
    arguments = tuple(np.uint64(one.data_ptr()) if torch.is_tensor(one) else np.int32(one) for one in given)
    return lambda: kernel(grid, block, arguments)


def heat(n: int) -> None:
    a, b, c = random(n, n, n), torch.zeros(n, n, n, device="cuda"), torch.zeros(n, n, n, device="cuda")
    report(f"CUDA's heat {n}", in_cuda("heat", (-(-n // 64), -(-n // 4), n - 2), (64, 4), n, n, n, a, c))
    flat = old("heat3d").heat
    measure(f"heat {n}", lambda: plain.heat.submit(a, b), b, c, 1e-6)
    measure(f"heat {n}, flat", lambda: flat.submit(n, n, n, a, b), b, c, 1e-6)


def gravity(n: int) -> None:
    a, b, c = random(n, 3), random(n, 3), random(n, 3)
    report(f"CUDA's N-body {n}", in_cuda("gravity", (-(-n // 256),), (256,), n, a, c), 3)
    flat = old("nbody").gravity
    measure(f"N-body {n}", lambda: plain.gravity.submit(a, b), b, c, 1e-4, 3)
    measure(f"N-body {n}, flat", lambda: flat.submit(a, b), b, c, 1e-4, 3)


def product(n: int) -> None:
    a, b, c, d = (random(n, n) for _ in range(4))
    report(f"CUDA's product {n}", in_cuda("sgemm", ((-(-n // 128)) ** 2,), (256,), n, n, n, a, b, d), 3)
    flat = old("matmul").matmul
    measure(f"product {n}", lambda: plain.product.submit(a, b, c), c, d, 1e-5, 3)
    measure(f"product {n}, flat", lambda: flat.submit(n, n, n, a, b, c), c, d, 1e-5, 3)


def rows(n: int) -> None:
    sys.path.insert(0, str(WORKLOADS))
    triton = importlib.import_module("rivals")
    x, y, z = (random(16384, n, dtype=torch.float16) for _ in range(3))
    gain, bias = random(n, dtype=torch.float16), random(n, dtype=torch.float16)
    softmax, norm, spread = plain["softmax<16>"], plain["layer_norm<16>"], old("rows_spread")["softmax<f16>"]
    flat_softmax, flat_norm = old("rows")["softmax<f16, 16>"], old("rows")["layernorm<f16, 16>"]
    report(f"Triton's softmax {n}", lambda: triton.softmax[(16384,)](x, z, n, 4096, num_warps=8), 50)
    measure(f"softmax {n}", lambda: softmax.submit(x, y), y, z, 2e-3, 50)
    measure(f"softmax {n}, flat", lambda: flat_softmax.submit(n, x, y), y, z, 2e-3, 50)
    measure(f"softmax {n} by spread", lambda: plain.softmax_by_spread.submit(x, y), y, z, 2e-3, 50)
    measure(f"softmax {n} by spread, flat", lambda: spread.submit(n, x, y), y, z, 2e-3, 50)
    report(f"Triton's layer norm {n}", lambda: triton.layernorm[(16384,)](x, gain, bias, z, n, 4096, num_warps=8), 50)
    measure(f"layer norm {n}", lambda: norm.submit(x, gain, bias, y), y, z, 2e-3, 50)
    measure(f"layer norm {n}, flat", lambda: flat_norm.submit(x, gain, bias, y, 1e-5), y, z, 2e-3, 50)


def group_by(groups: int) -> None:
    n = 1 << 26
    key, value = torch.randint(groups, (n,), device="cuda"), random(n, dtype=torch.float64)
    quantity = torch.randint(100, (n,), device="cuda", dtype=torch.int32)
    wanted = torch.bincount(key, value * (quantity > 30))
    flat, all_valid = old("groupby").dense, torch.empty(0, device="cuda", dtype=torch.uint8)
    report(f"group by {groups}, a sum of as many bytes", random(5 * n).sum)
    for name, work in (
        ("", lambda: plain.totals(key, value, quantity, 30, groups).sums),
        (", flat", lambda: flat(key, value, all_valid, quantity, 30, groups).sums),
    ):
        measure(f"group by {groups}{name}", work, work, wanted, 1e-9, 5)


def k_means(n: int) -> None:
    points = random(64, 16)[torch.randint(64, (n,), device="cuda")] * 3 + random(n, 16)

    def in_torch() -> torch.Tensor:
        centres = points[:64].clone()
        for _ in range(20):
            label = ((centres * centres).sum(1) - 2 * points @ centres.T).argmin(1)
            counts = torch.bincount(label, minlength=64)[:, None]
            centres = torch.where(counts > 0, torch.zeros_like(centres).index_add_(0, label, points) / counts, centres)
        return centres

    report(f"PyTorch's k-means {n}", in_torch, 1)
    for name, entry in (("", plain.k_means), (", flat", old("kmeans")["kmeans<16>"])):

        def work(entry: gyre.Entry = entry) -> torch.Tensor:
            entry(points, centres := points[:64].clone(), 20)
            return centres

        measure(f"k-means {n}{name}", work, work, in_torch(), 2e-2, 1)


def transpose(n: int) -> None:
    a, b = random(n, n), random(n, n)
    report(f"transpose {n}, a plain copy", lambda: b.copy_(a))
    measure(f"transpose {n}", lambda: plain.transpose.submit(a, b), b, a.T, 0)


def stencils(n: int) -> None:
    """Against a copy of as many bytes, which no stencil can beat."""
    a = random(n, n)
    b, wanted = a.clone(), a.clone()
    for _ in range(20):
        wanted[1:-1, 1:-1] = (wanted[:-2, 1:-1] + wanted[2:, 1:-1] + wanted[1:-1, :-2] + wanted[1:-1, 2:]) / 4
    report(f"settle {n}, 20 plain copies", lambda: [b.copy_(a) for _ in range(20)])
    measure(f"settle {n}", lambda: plain.settle(a, b, 20), lambda: a, wanted, 1e-6, 1)

    image = torch.randint(256, (n, n, 3), device="cuda", dtype=torch.uint8)
    out, near = image.clone(), torch.arange(-1, n + 1, device="cuda").clamp(0, n - 1)
    padded = image[near][:, near].int()
    wanted = sum(padded[y : y + n, x : x + n] for y in range(3) for x in range(3)) // 9
    report(f"blur {n}, a plain copy", lambda: out.copy_(image))
    measure(f"blur {n}", lambda: plain.blur.submit(image, out), out, wanted, 0)

    cells = torch.randint(2, (n, n), device="cuda", dtype=torch.uint8)
    after = cells.clone()
    around = sum(cells.roll((y, x), (0, 1)) for y in (-1, 0, 1) for x in (-1, 0, 1)) - cells
    report(f"life {n}, a plain copy", lambda: after.copy_(cells))
    measure(f"life {n}", lambda: plain.life.submit(cells, after), after, (around == 3) | (around + cells == 3), 0)


def small_steps(n: int) -> None:
    """Each step takes less than a launch would."""
    a = random(n, n)
    b, wanted = a.clone(), a.clone()
    for _ in range(1000):
        wanted[1:-1, 1:-1] = (wanted[:-2, 1:-1] + wanted[2:, 1:-1] + wanted[1:-1, :-2] + wanted[1:-1, 2:]) / 4
    measure(f"smooth {n}, 1,000 steps", lambda: plain.smooth(a, b, 1000), lambda: a, wanted, 1e-5, 3)


SIZES: dict[Callable[[int], None], tuple[int, ...]] = {
    heat: (512, 301),
    gravity: (65536, 20001),
    product: (4096, 2500),
    rows: (4096, 3001),
    group_by: (8, 1000),
    k_means: (1 << 20, 300_000),
    transpose: (8192, 5001),
    stencils: (8192, 3001),
    small_steps: (32, 128, 400),
}

if __name__ == "__main__":
    print("#", torch.cuda.get_device_name())
    if not WORKLOADS.is_dir():
        sys.exit(f"# skipped: there is no {WORKLOADS}")
    for workload, sizes in SIZES.items():
        for size in sizes if workload.__name__ in sys.argv[1:] or len(sys.argv) == 1 else ():
            workload(size)
