"""Decorated functions beside the same in Gyre text, numba-cuda and PyTorch. Prints as gyre_bench does.

decorated.py [beside_text] [beside_numba] [training]
"""

import math
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["CUDA_CACHE_DISABLE"] = "1"

# The driver reads that variable when it starts.
import numpy as np
import torch
from numba import cuda

import gyre

Work = Callable[[], Any]
compiling = gyre.Device("cuda", cache_folder="", tier="compile")
text = gyre.load(Path(__file__).with_name("everyday.gyre"), device=compiling)


def report(name: str, milliseconds: float) -> None:
    print(f"{name}\t{milliseconds:.4g}\tms", flush=True)


def timed(work: Work, calls: int = 1) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        work()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) * 1e3 / calls


def compare(ways: dict[str, Work], tolerance: float, calls: int) -> None:
    """All must give what the last gives. They take turns, so that a slow spell of the host hits all."""
    *results, wanted = (torch.as_tensor(work(), device="cuda").double().clone() for work in ways.values())
    for name, got in zip(ways, results, strict=False):
        assert (got - wanted).abs().max() <= tolerance * wanted.abs().max(), name
    rounds = [[timed(work, calls) for work in ways.values()] for _ in range(4)]
    for name, times in zip(ways, zip(*rounds[1:], strict=True), strict=True):
        report(name, statistics.median(times))


def random(*shape: int) -> Any:
    return torch.randn(*shape, device="cuda")


@gyre.jit(device=compiling)
def heat(a: Any, b: Any) -> None:
    d, h, w = a.shape
    for z, y, x in gyre.parallel(range(1, d - 1), range(1, h - 1), range(1, w - 1)):
        around = a[z, y, x - 1] + a[z, y, x + 1] + a[z, y - 1, x] + a[z, y + 1, x] + a[z - 1, y, x] + a[z + 1, y, x]
        b[z, y, x] = a[z, y, x] + 0.1 * (around - 6 * a[z, y, x])


@gyre.jit(fast=True, device=compiling)
def gravity(p: Any, pull: Any) -> None:
    for i in gyre.parallel(len(p)):
        ax = ay = az = 0.0
        for j in range(len(p)):
            dx, dy, dz = p[j, 0] - p[i, 0], p[j, 1] - p[i, 1], p[j, 2] - p[i, 2]
            r = 1 / np.sqrt(dx * dx + dy * dy + dz * dz + 0.01)
            strength = r * r * r
            ax += dx * strength
            ay += dy * strength
            az += dz * strength
        pull[i] = ax, ay, az


@gyre.jit(fast=True, device=compiling)
def k_means(points: Any, centres: Any, most: int) -> Any:
    (n, d), k = points.shape, len(centres)
    label = np.full(n, -1)
    for _ in range(most):
        sums, counts, changed = np.zeros((k, d), np.float32), np.zeros(k, np.uint32), 0
        for i in gyre.parallel(n):
            nearest, least = 0, math.inf
            for c in range(k):
                distance = 0.0
                for j in range(d):
                    distance += (points[i, j] - centres[c, j]) ** 2
                if distance < least:
                    nearest, least = c, distance
            changed += label[i] != nearest
            label[i] = nearest
            for j in range(d):
                sums[nearest, j] += points[i, j]
            counts[nearest] += 1
        if changed == 0:
            break
        for c, j in gyre.parallel(k, d):
            if counts[c] > 0:
                centres[c, j] = sums[c, j] / np.float32(counts[c])
    return label


@gyre.jit(device=compiling)
def search(offsets: Any, targets: Any, source: int) -> Any:
    depth = np.full(len(offsets) - 1, -1, np.int32)
    depth[source] = 0
    frontier, level = gyre.Queue([np.uint32(source)], len(depth)), 0
    while len(frontier) > 0:
        level += 1
        for v in gyre.parallel(frontier):
            for e in gyre.parallel(range(offsets[v], offsets[v + 1])):
                if gyre.atomic_cas(depth, targets[e], -1, level) == -1:
                    frontier.push(targets[e])
    return depth


def graph(kind: str) -> tuple[Any, Any]:
    """Four edges from each of 2^22 vertices: to those around it on a torus, or to any."""
    side, n = 1 << 11, 1 << 22
    v = torch.arange(n, device="cuda")
    around = torch.stack([v // side * side + (v + step) % side for step in (1, -1)] + [v + side, v - side], 1) % n
    targets = around.flatten() if kind == "deep" else torch.randint(n, (4 * n,), device="cuda")
    return (torch.arange(n + 1, device="cuda") * 4).to(torch.uint32), targets.to(torch.uint32)


def beside_text() -> None:
    def both(name: str, ours: Any, theirs: Any, use: Callable[..., Any], given: Any, tolerance: float) -> None:
        ways = {f"{name} in Python": lambda: use(ours, *given), f"{name} in text": lambda: use(theirs, *given)}
        compare(ways, tolerance, 3)

    def filled(entry: gyre.Entry, a: Any, b: Any) -> Any:
        entry.submit(a, b)
        return b

    def clustered(entry: gyre.Entry, points: Any) -> Any:
        entry(points, centres := points[:64].clone(), 20)
        return centres

    for n in 512, 301:
        both(f"heat {n}", heat, text.heat, filled, (random(n, n, n), random(n, n, n)), 1e-6)
    for n in 65536, 20001:
        both(f"N-body {n}", gravity, text.gravity, filled, (random(n, 3), random(n, 3)), 1e-4)
    for n in 1 << 20, 300_000:
        points = random(64, 16)[torch.randint(64, (n,), device="cuda")] * 3 + random(n, 16)
        both(f"k-means {n}", k_means, text.k_means, clustered, (points,), 2e-2)
    bfs = gyre.std.bfs.using(device=compiling, signed=True)
    for kind in "deep", "random":
        both(f"{kind} BFS", search, bfs, lambda entry, *arrays: entry(*arrays, 0), graph(kind), 0)


def mean_of_neighbours(a: Any, y: int, x: int) -> Any:
    return (a[y - 1, x] + a[y + 1, x] + a[y, x - 1] + a[y, x + 1]) / np.float32(4)


def settle(start: Any, tolerance: float = 1e-3) -> Any:
    h, w = start.shape
    heat, spare = start.copy(), start.copy()
    moved = math.inf
    while moved > tolerance:
        moved = 0.0
        for y, x in gyre.parallel(range(1, h - 1), range(1, w - 1)):
            v = mean_of_neighbours(heat, y, x)
            moved = max(moved, abs(v - heat[y, x]))
            spare[y, x] = v
        heat, spare = spare, heat
    return heat


def settle_in_numba() -> Callable[[Any], Any]:
    """Each one compiles anew."""
    mean = cuda.jit(mean_of_neighbours, device=True)

    def relax(heat: Any, spare: Any, moved: Any) -> None:
        x, y = cuda.grid(2)
        if 0 < y < heat.shape[0] - 1 and 0 < x < heat.shape[1] - 1:
            v = mean(heat, y, x)
            cuda.atomic.max(moved, 0, abs(v - heat[y, x]))
            spare[y, x] = v

    kernel = cuda.jit(relax)

    def run(start: Any) -> Any:
        heat, spare, zero = cuda.to_device(start), cuda.to_device(start), np.zeros(1, np.float32)
        moved, launch = cuda.to_device(zero + 1), kernel[(-(-start.shape[1] // 32), -(-start.shape[0] // 8)), (32, 8)]
        while moved.copy_to_host()[0] > 1e-3:
            moved.copy_to_device(zero)
            launch(heat, spare, moved)
            heat, spare = spare, heat
        return heat.copy_to_host()

    return run


def beside_numba() -> None:
    def anew() -> gyre.Entry:
        """On a device that has only the interpreter."""
        return gyre.jit(settle, device=gyre.Device("cuda", cache_folder=""))

    gyre.Device("cuda", cache_folder="").warm()
    plate = np.random.default_rng(1).random((256, 256), np.float32)
    plate[0] = 100
    ours, theirs = gyre.jit(settle, device=compiling), settle_in_numba()
    compare({"settle": lambda: ours(plate), "numba-cuda's settle": lambda: theirs(plate)}, 1e-6, 1)
    # A plate that is settled already takes one round, so its time is that of compiling.
    for name, start in ("first call of settle", plate), ("first call of settle, one round", np.ones_like(plate)):
        for prefix, make in ("", anew), ("numba-cuda's ", settle_in_numba):
            fresh = [make() for _ in range(3)]
            report(prefix + name, statistics.median(timed(lambda: one(start)) for one in fresh))  # noqa: B023


@gyre.jit(fast=True, device=compiling)
def swiglu(a: Any, b: Any) -> Any:
    out = np.empty_like(a)
    for y, x in gyre.parallel(a.shape):
        out[y, x] = a[y, x] / (1 + np.exp(-a[y, x])) * b[y, x]
    return out


@gyre.jit(fast=True, device=compiling)
def swiglu_back(a: Any, b: Any, gradient: Any) -> Any:
    to_a, to_b = np.empty_like(a), np.empty_like(b)
    for y, x in gyre.parallel(a.shape):
        s = 1 / (1 + np.exp(-a[y, x]))
        to_a[y, x] = gradient[y, x] * b[y, x] * s * (1 + a[y, x] * (1 - s))
        to_b[y, x] = gradient[y, x] * a[y, x] * s
    return to_a, to_b


def training() -> None:
    """The gradients of one feed-forward block, with TF32 products."""
    torch.set_float32_matmul_precision("high")
    gates = {"": gyre.torch.op(swiglu, swiglu_back), "PyTorch's ": lambda a, b: torch.nn.functional.silu(a) * b}

    def step(gate: Callable[..., Any], x: Any, weights: list[Any]) -> Work:
        up, across, down = weights
        return lambda: torch.autograd.grad((gate(x @ up, x @ across) @ down).square().mean(), weights)[0]

    def captured(work: Work) -> Work:
        with torch.cuda.graph(recorded := torch.cuda.CUDAGraph()):
            result = work()
        return lambda: (recorded.replay(), result)[1]

    for tokens, width in (8192, 1024), (2048, 512), (256, 256):
        shapes = (width, 4 * width), (width, 4 * width), (4 * width, width)
        x, weights = random(tokens, width), [(random(*shape) / shape[0] ** 0.5).requires_grad_() for shape in shapes]
        eager = {f"{whose}training step {tokens}": step(gate, x, weights) for whose, gate in gates.items()}
        compare(eager, 1e-2, 50)
        compare({f"{name}, captured": captured(work) for name, work in eager.items()}, 1e-2, 50)


if __name__ == "__main__":
    for benchmark in beside_text, beside_numba, training:
        if len(sys.argv) == 1 or benchmark.__name__ in sys.argv:
            benchmark()
