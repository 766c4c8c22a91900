"""Entries as PyTorch's operators, and under torch.compile."""

import pickle

import numpy as np
import pytest
from test_libraries import imported

import gyre

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
TEXT = """
  kernel cubes(x: [f64], y: mut [f64]) for i in len(x) { y[i] = x[i] * x[i] * x[i]; }
  kernel slopes(x: [f64], g: [f64], d: mut [f64]) for i in len(x) { d[i] = 3 * x[i] * x[i] * g[i]; }
  pipeline cube(x: [f64]) -> (y: [f64; len(x)]) { cubes(x, y); }
  pipeline cube_back(x: [f64], g: [f64]) -> (d: [f64; len(x)]) { slopes(x, g, d); }
  pipeline turned(a: [f64; h, w], pad: u32) -> (b: [f64; w, h], zeros: [i32; (h + pad) / 2], corner: f64) {
    copy(b, transposed(a));
    corner = a[0, 0];
  }
  kernel add(x: mut [f64], n: f64) for i in len(x) { x[i] += n; }
"""


@gyre.jit
def swiglu(a, b):
    out = np.empty_like(a)
    for y, x in gyre.parallel(a.shape):
        out[y, x] = a[y, x] / (1 + np.exp(-a[y, x])) * b[y, x]
    return out


@gyre.jit
def swiglu_back(a, b, gradient):
    to_a, to_b = np.empty_like(a), np.empty_like(b)
    for y, x in gyre.parallel(a.shape):
        s = 1 / (1 + np.exp(-a[y, x]))
        to_a[y, x] = gradient[y, x] * b[y, x] * s * (1 + a[y, x] * (1 - s))
        to_b[y, x] = gradient[y, x] * a[y, x] * s
    return to_a, to_b


@gyre.jit
def pair_sums(x, scale=1.0):
    out = np.zeros(len(x) // 2, x.dtype)
    for i in gyre.parallel(len(out)):
        out[i] = (x[2 * i] + x[2 * i + 1]) * scale
    return out


@pytest.fixture
def torch(device):
    torch = imported("torch")
    torch.compiler.reset()
    with torch.device("cuda" if device.is_gpu else "cpu"):
        yield torch


@pytest.fixture
def text(device):
    return gyre.compile(TEXT, device=device)


@pytest.fixture(params=["eager", "compiled"])
def mode(request, torch):
    """`aot_eager` traces as the default back end does, and needs no C++ compiler."""
    if request.param == "eager":
        return lambda function, **_: function
    return lambda function, **options: torch.compile(function, fullgraph=True, backend="aot_eager", **options)


def random(torch, *shape):
    return torch.randn(*shape, dtype=torch.float64)


def test_gradients_are_pytorchs_own(torch, device, mode):
    fused = gyre.torch.op(swiglu.using(device=device), backward=swiglu_back.using(device=device))
    loss = mode(lambda x, w: fused(x @ w, x.T).sum())
    for size in 5, 7, 9:
        x, w = (random(torch, size, size).requires_grad_() for _ in range(2))
        got, wanted = loss(x, w), (torch.nn.functional.silu(x @ w) * x.T).sum()
        torch.testing.assert_close(got, wanted)
        torch.testing.assert_close(torch.autograd.grad(got, (x, w)), torch.autograd.grad(wanted, (x, w)))


def test_the_default_back_end_takes_an_operator(torch, device):
    if not device.is_gpu:
        pytest.skip("on the host, Inductor takes a minute in the C++ compiler")
    fused = gyre.torch.op(swiglu.using(device=device), backward=swiglu_back.using(device=device))
    x = random(torch, 6, 6).requires_grad_()
    got = torch.compile(lambda x: (fused(x.T + 1, x) * 2).sum(), fullgraph=True)(x)
    wanted = (torch.nn.functional.silu(x.T + 1) * x * 2).sum()
    torch.testing.assert_close(torch.autograd.grad(got, x), torch.autograd.grad(wanted, x))


def test_a_flat_entry_takes_any_shape_and_a_broadcast_gradient(torch, text, mode):
    cube = gyre.torch.op(text.cube, backward=text.cube_back)
    x = random(torch, 3, 4).requires_grad_()
    mode(lambda x: cube(x).sum())(x).backward()
    torch.testing.assert_close(x.grad, 3 * x.detach() ** 2)


def test_the_backward_may_be_any_function(torch, text):
    cube = gyre.torch.op(text.cube, backward=lambda x, gradient: 3 * x * x * gradient)
    assert torch.autograd.gradgradcheck(cube, random(torch, 5).requires_grad_())


def test_shapes_follow_from_the_entry(torch, text, mode):
    turned = gyre.torch.op(text.turned)

    def use(a):
        b, zeros, corner = turned(a, pad=a.shape[1])
        return b + corner, torch.ones(zeros.shape) + zeros

    use = mode(use, dynamic=True)
    for h, w in (4, 3), (6, 9):
        a = random(torch, h, w)
        torch.testing.assert_close(use(a), (a.T + a[0, 0], torch.ones((h + w) // 2)))


def test_a_functions_shapes_follow_from_its_python(torch, device, mode):
    halved = gyre.torch.op(pair_sums.using(device=device))
    use = mode(lambda x: halved(x, scale=2.0) + x[: len(x) // 2], dynamic=True)
    for n in 6, 11:
        x = random(torch, n)
        torch.testing.assert_close(use(x), 2 * (x[: n // 2 * 2 : 2] + x[1::2]) + x[: n // 2])


def test_a_length_that_only_the_run_can_tell(torch, device, mode):
    positive = gyre.torch.op(gyre.std.select_if.using(device=device))
    x = torch.tensor([3, -1, 4, -1, 5])
    assert mode(lambda x: positive(x, keep="|v| v > 0") * 2)(x).tolist() == [6, 8, 10]


def test_an_operator_writes_in_place(torch, text, mode):
    add = gyre.torch.op(text.add)

    def use(x):
        before = x * 2
        add(x, 1.5)
        return before + x

    x = torch.ones(3, dtype=torch.float64)
    assert mode(use)(x).tolist() == [4.5] * 3 and x.tolist() == [2.5] * 3


@pytest.mark.parametrize("way", ["call", "submit"])
def test_a_plain_call_breaks_the_graph_and_works(torch, device, text, way):
    def use(x):
        y = text.cube(x + 1) if way == "call" else text.cube.submit(x + 1).result()
        return pair_sums.using(device=device)(y) * 2

    assert torch.compile(use, backend="aot_eager")(torch.arange(4, dtype=torch.float64)).tolist() == [18, 182]


def test_a_fault_is_heard_by_the_next_look(torch, device):
    past_the_end = gyre.compile("kernel k(x: mut [f64]) for i in 1 { x[u64(x[0])] = 1; }", device=device).k
    with pytest.raises(gyre.Fault, match="index 9"):
        gyre.torch.op(past_the_end)(torch.full((2,), 9, dtype=torch.float64))
        device.synchronize()
    device.synchronize()


def test_misuse_has_a_remedy(torch, text):
    x = random(torch, 3).requires_grad_()
    for misuse, message in [
        (lambda: gyre.torch.op(len), "give it a kernel"),
        (lambda: gyre.torch.op(text.cube, backward=3), "give an entry or a function"),
        (lambda: gyre.torch.op(text.cube)(np.ones(3)), "was given no tensor"),
        (lambda: gyre.torch.op(text.cube)(x).sum().backward(), "has no gradient"),
        (lambda: gyre.torch.op(text.cube, lambda x, g: (g, g))(x).sum().backward(), "2 gradients for 1"),
        (lambda: gyre.torch.op(text.add)(x * 1, 1.0), "has written a tensor that needs a gradient"),
        (lambda: text.cube(x), r"gyre\.torch\.op"),
    ]:
        with pytest.raises(gyre.ArgumentError, match=message):
            misuse()


def test_a_tensor_with_a_gradient_is_taken_where_none_is_recorded(torch, text):
    x = torch.nn.Parameter(torch.full((2,), 2, dtype=torch.float64))
    for context in torch.no_grad, torch.no_grad, torch.inference_mode:
        with context():
            assert text.cube(x).tolist() == [8, 8]
    with pytest.raises(gyre.ArgumentError, match="gradient"):
        text.cube(x)


def test_signed_results_can_index(torch, device):
    offsets, targets = (torch.tensor(part).to(torch.uint32) for part in ([0, 1, 1, 1], [2]))
    depth = gyre.std.bfs.using(device=device, signed=True)(offsets, targets, 0)
    assert depth.tolist() == [0, -1, 1] and torch.tensor([5, 6, 7])[depth].tolist() == [5, 7, 6]


def test_an_operator_pickles(torch):
    cube = gyre.torch.op(gyre.compile(TEXT).cube)
    assert pickle.loads(pickle.dumps(cube))(torch.full((1,), 2, dtype=torch.float64)).tolist() == [8]
