"""Calls within a capture of PyTorch's or CuPy's."""

import gc

import numpy as np
import pytest
from test_jit import settle
from test_libraries import imported
from test_torch import swiglu, swiglu_back

import gyre

TEXT = """
  use std.sort;
  kernel add(x: mut [i32], n: i32) for i in len(x) { x[i] += n; }
  kernel gather(x: [i32], at: [i32], y: mut [i32]) for i in len(at) { y[i] = x[at[i]]; }
  pipeline count_to(x: mut [i32], n: i32) { while x[0] < n { add(x, 1); } }
  pipeline ordered(x: [i32]) -> (y: [i32]) { y = sort(x); }
  pipeline first(x: [i32]) -> (y: i32) { y = x[0]; }
"""


class Torch:
    def __init__(self):
        self.torch = imported("torch")

    def array(self, values):
        return self.torch.tensor(np.array(values, "i4"), device="cuda")

    def captured(self, work):
        """Gives what `work` gave, and a function that replays it."""
        graph = self.torch.cuda.CUDAGraph()
        with self.torch.cuda.graph(graph):
            made = work()
        return made, graph.replay


class CuPy:
    def __init__(self):
        self.cupy = imported("cupy")

    def array(self, values):
        return self.cupy.array(values, "i4")

    def captured(self, work):
        self.cupy.cuda.Device().synchronize()
        with self.cupy.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            try:
                made = work()
            finally:
                graph = stream.end_capture()
        return made, graph.launch


@pytest.fixture(params=[Torch, CuPy])
def library(request, gpu):
    gc.collect()  # An earlier test's graph that was destroyed during a capture would spoil it.
    return request.param()


@pytest.fixture
def text(gpu):
    return gyre.compile(TEXT, device=gpu)


@pytest.mark.parametrize("is_warm", [False, True])
def test_a_call_and_a_submit_run_only_in_replays(library, text, is_warm):
    x = library.array([0, 10])
    if is_warm:
        text.add(x, 0)
    _, replay = library.captured(lambda: (text.add(x, 1), text.add.submit(x, 2)))
    assert x.tolist() == [0, 10]
    for _ in range(3):
        replay()
    assert x.tolist() == [9, 19]


def test_a_loop_on_the_device_is_replayed_to_its_end(library, text):
    x = library.array([0, 0])
    _, replay = library.captured(lambda: text.count_to(x, 20_000))
    for start in 0, 19_990:
        x[0], x[1] = start, 0
        replay()
        assert x.tolist() == [20_000, 20_000 - start]


def test_scratch_and_results_live_as_long_as_the_graph(library, gpu):
    random = np.random.default_rng(3)
    x = library.array(np.zeros(100_000))
    y, replay = library.captured(lambda: gyre.compile(TEXT, device=gpu).ordered(x))
    gc.collect()
    for _ in range(3):
        gpu.trim()
        others = [gpu.zeros(100_000, "i32") for _ in range(8)]
        x[:] = library.array(values := random.integers(-1000, 1000, 100_000))
        replay()
        assert y.tolist() == sorted(values) and not any(other.numpy().any() for other in others)


def test_a_replays_fault_is_heard_once_at_the_next_look(library, text, gpu):
    x, at, y = library.array([5, 6]), library.array([2]), library.array([0])
    _, replay = library.captured(lambda: text.gather(x, at, y))
    replay()
    with pytest.raises(gyre.Fault, match=r"in a replayed graph.*index 2"):
        gpu.synchronize()
    at[0] = 1
    replay()
    gpu.synchronize()
    assert y.tolist() == [6]


def test_what_needs_the_host_is_refused_and_the_capture_stays_good(library, text):
    x = library.array([0])
    by_host = text.count_to.using(device=gyre.Device("cuda", cache_folder="", loops="host"))

    def work():
        for refused, message in [
            (lambda: text.first(x), "`first` cannot be captured: the host must read its result `y`"),
            (lambda: by_host(x, 5), "`count_to` cannot be captured: a loop needs the host"),
            (lambda: text.gather(x, np.zeros(1, "i4"), x[:0]), "an argument is in host memory"),
            (lambda: text.add.batch([(x, 1)]), "captured"),
        ]:
            with pytest.raises(gyre.ArgumentError, match=message):
                refused()
        text.add(x, 7)

    _, replay = library.captured(work)
    replay()
    assert x.tolist() == [7]


def test_a_functions_number_is_refused_by_name(gpu):
    torch = Torch()
    plate = torch.torch.ones(4, 4, device="cuda")

    def work():
        with pytest.raises(gyre.ArgumentError, match=r"settle.* cannot be captured"):
            settle.using(device=gpu)(plate)
        return plate + 1

    total, replay = torch.captured(work)
    replay()
    assert total.sum() == 32


@pytest.mark.filterwarnings("error:The AccumulateGrad")
def test_a_training_step_is_captured_whole(gpu):
    library = Torch()
    torch = library.torch
    fused = gyre.torch.op(swiglu.using(device=gpu), backward=swiglu_back.using(device=gpu))
    x, w = torch.randn(32, 32, device="cuda"), torch.randn(32, 32, device="cuda", requires_grad=True)

    def gradient(gate):
        return torch.autograd.grad(gate(x * w, x).square().sum(), w)[0]

    gradient(fused)
    gc.collect()  # What PyTorch imports at its first use may leave cycles that hold the caller's tensors.
    for _ in range(20):
        gradient(fused)  # If an autograd graph lived on, it would tie the capture to this stream.
    got, replay = library.captured(lambda: gradient(fused))
    for _ in range(2):
        x.normal_()
        replay()
        torch.testing.assert_close(got, gradient(lambda a, b: torch.nn.functional.silu(a) * b), rtol=1e-4, atol=1e-4)
