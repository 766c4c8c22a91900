"""Arrays of PyTorch, CuPy and JAX."""

import gc
import importlib
import os

import numpy as np
import pytest

import gyre


def imported(name):
    return importlib.import_module(name) if "GYRE_TEST_GPU" in os.environ else pytest.importorskip(name)


class Library:
    def __init__(self, name, device):
        if name == "cupy" and not device.is_gpu:
            pytest.skip("CuPy has no arrays on the host")
        self.name, self.module, self.is_gpu = name, imported(name), device.is_gpu

    def array(self, values):
        if self.name == "torch":
            return self.module.tensor(values, device="cuda" if self.is_gpu else "cpu")
        if self.name == "jax":
            return self.module.device_put(values, self.module.devices("gpu" if self.is_gpu else "cpu")[0])
        return self.module.array(values)

    def address(self, array):
        if self.name == "cupy":
            return array.data.ptr
        return array.data_ptr() if self.name == "torch" else array.unsafe_buffer_pointer()

    def stream(self):
        """A stream that the default one does not wait for, and the context that makes it current."""
        if self.name == "cupy":
            return self.module.cuda.Stream(non_blocking=True)
        return self.module.cuda.stream(self.module.cuda.Stream())


@pytest.fixture(params=["torch", "cupy", "jax"])
def library(request, device):
    return Library(request.param, device)


@pytest.fixture(params=["torch", "cupy"])
def writable(request, device):
    return Library(request.param, device)


@pytest.mark.parametrize("dtype", ["bool", "i1", "u1", "i2", "i4", "i8", "f2", "f4", "f8"])
def test_results_are_arrays_of_the_same_library(m, library, dtype):
    for values in np.arange(6).astype(dtype), np.zeros(0, dtype):
        x = library.array(values)
        y = m.copied(x)
        assert (type(y), y.dtype, y.device, y.tolist()) == (type(x), x.dtype, x.device, values.tolist())


def test_the_top_bit_of_a_word_is_kept(m, library):
    assert m.copied(library.array(np.array([2**63 + 5], "u8"))).tolist() == [2**63 + 5]


def test_arrays_are_written_in_place(m, writable, device):
    x, y = writable.array(np.arange(4, dtype="f4")), writable.array(np.ones(5, "f4"))
    device.reset_counters()
    m.saxpy(2, x, y[1:])
    assert y.tolist() == [1, 1, 3, 5, 7]
    assert device.counters()["upload_bytes"] == 0 or not device.is_gpu
    assert device.wrap(y).address == writable.address(y)


def test_a_buffer_is_shared_with_no_copy_and_outlives_its_handle(library, device):
    buffer = device.upload(np.arange(1000, dtype="f4"))
    shared = (library.module.numpy if library.name == "jax" else library.module).from_dlpack(buffer)
    assert library.address(shared) == buffer.address
    del buffer
    gc.collect()
    device.zeros(1000, "f32").fill(-1)
    assert shared.tolist() == list(range(1000))


def test_odd_arrays_are_refused_with_a_remedy(m, writable):
    x, y = writable.array(np.ones((4, 4), "f4")), writable.array(np.ones(2, "f4"))
    for odd, message in [
        (x[0, ::2], "contiguous copy"),
        (x.T, "contiguous copy"),
        (writable.module.broadcast_to(x[0, 0], (4,)), "contiguous copy"),
        (writable.array(np.ones(2)), "float64; convert it to float32"),
        (writable.array(np.ones(2, "c8")), "complex64; convert it to float32"),
    ]:
        m.saxpy(1, x, y)
        with pytest.raises(gyre.ArgumentError, match=message):
            m.saxpy(1, odd, y)


def test_an_entry_with_a_loop_is_called_and_submitted_by_turns(writable, device):
    sort = gyre.std.sort.using(device=device)
    for length in 5, 3000, 0, 70:
        keys = np.random.default_rng(length).integers(-99, 99, length, "i4")
        assert sort(writable.array(keys)).tolist() == sorted(keys)
        assert sort.submit(writable.array(-keys)).result().tolist() == sorted(-keys)
    assert sort(writable.array(np.array([2.5, -1], "f4"))).tolist() == [-1, 2.5]


def test_torchs_own_oddities(m, device):
    torch = Library("torch", device)
    x = torch.array(np.ones(2, "f4"))
    assert m.copied(x.bfloat16()).dtype == torch.module.bfloat16
    for odd in x.clone().requires_grad_(), torch.module.complex(x, x)[:1].conj().imag, x.to_sparse():
        copied = m["copied<f32>"]
        copied(x)
        with pytest.raises(gyre.ArgumentError):
            copied(odd)


def test_jaxs_arrays_are_never_written(m, device):
    x = Library("jax", device).array(np.zeros(2, "u4"))
    with pytest.raises(gyre.ArgumentError, match="read-only"):
        m.add(x)


def test_an_array_on_a_gpu_is_not_read_by_the_cpu(gpu):
    with pytest.raises(gyre.ArgumentError, match="on cuda:0, and the device is cpu"):
        gyre.std.sum.using(device="cpu")(imported("cupy").ones(3))


@pytest.mark.parametrize("name", ["torch", "cupy"])
@pytest.mark.parametrize("way", ["call", "submit"])
def test_runs_take_their_turn_in_the_current_stream(gpu, name, way):
    library = Library(name, gpu)
    double = gyre.compile("kernel double(x: mut [i64]) for i in len(x) { x[i] *= 2; }", device=gpu).double
    with library.stream():
        x = library.array(np.zeros(1 << 25, "i8"))
        for _ in range(10):
            for _ in range(20):  # Milliseconds of work, which a run that did not wait would overtake.
                x += 1
            (double if way == "call" else double.submit)(x)
        assert int(x.min()) == int(x.max()) == 40 * (2**10 - 1)


def test_a_run_waits_for_jax(gpu):
    jax = imported("jax")
    slow = jax.jit(lambda x: jax.lax.fori_loop(0, 200, lambda _, v: v + 1, x))
    assert gyre.std.sum.using(device=gpu)(slow(jax.numpy.zeros(1 << 24, "i8"))) == 200 << 24


def test_a_result_is_not_reused_while_its_library_still_reads_it(gpu):
    torch = Library("torch", gpu)
    with torch.stream():
        sums = gyre.std.inclusive_scan.using(device=gpu)(torch.array(np.ones(1 << 24, "i8")))
        torch.module.cuda._sleep(100_000_000)
        last = sums[-1].clone()
        del sums
        gpu.zeros(1 << 24, "i64").fill(7)
        assert int(last) == 1 << 24
