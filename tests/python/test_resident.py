"""Buffers, sequences and telemetry."""

import gc
import json
import pickle

import numpy as np
import pytest

import gyre


def test_buffers_stay_on_the_device_between_calls(m, device):
    x = device.upload([1, 2, 3], "u32")
    m.add(x[1:], 10)
    y = m.bumped(x).y
    assert isinstance(y, gyre.Buffer) and y.device is device
    assert np.asarray(m.bumped(y).y).tolist() == [3, 14, 15]


def test_a_repeated_call_is_checked_as_the_first_was(m, device):
    x, y = device.upload([1, 2], "f32"), device.zeros(2, "f32")
    for call in m.saxpy, lambda *args: m.saxpy.submit(*args).result():
        for wrong in [
            (2, x),
            (2, x, x[1:]),
            (2**64, x, device.zeros(2, "i32")),
            (2, x, device.zeros(2, [("a", "f4")])),
            (2, x, gyre.Device("cpu").zeros(2, "f32")),
            (2, x, None),
        ]:
            call(1, x, y)
            with pytest.raises(gyre.ArgumentError):
                call(*wrong)
        call(0.5, x.numpy(), y)
        with pytest.raises(gyre.Fault):
            call(1, x[:1], device.zeros(2, "f32"))
    assert y.numpy().tolist() == [13, 26]


def test_a_fault_reaches_the_runs_that_follow_it(m, device):
    x, y = device.zeros(2, "f32"), device.zeros(2, "f32")
    runs = [m.saxpy.submit(1, x, y) for _ in range(300)]
    m.saxpy.submit(1, x[:1], y)
    with pytest.raises(gyre.Fault, match="an earlier run"):
        m.saxpy.submit(1, x, y).result()
    assert [run.result() for run in runs] == [None] * 300


def test_buffers_are_written_filled_and_copied(device):
    x = device.zeros(4, np.int16)
    x[:2].write(np.array([-1, -2], "i2"))
    x[-1:].fill(7)
    y = device.zeros(4, "i16")
    y.write(x)
    assert (len(y), y.numpy().tolist(), len(y[9:])) == (4, [-1, -2, 0, 7], 0)


def test_misused_buffers_are_refused(m, device):
    x = device.zeros(4, "i32")
    for call, message in [
        (lambda: m.add(x), "buffer of int32"),
        (lambda: x.write([1]), "1 elements"),
        (lambda: x[::2], "no step"),
        (lambda: x.fill(2**31), "cannot hold"),
        (lambda: device.zeros(-1, "u8"), "length cannot be -1"),
        (lambda: device.upload(["a"]), "no type like"),
        (lambda: m.add(gyre.Device("cpu").zeros(1, "u32")), "another device"),
    ]:
        with pytest.raises(gyre.ArgumentError, match=message):
            call()
    with pytest.raises(gyre.OutOfMemory):
        device.zeros(2**50, "u8")
    with pytest.raises(TypeError, match="cannot leave its process"):
        pickle.dumps(x)


def test_the_cpu_device_shares_memory_with_numpy():
    device = gyre.Device("cpu")
    host = np.zeros(3, "u4")
    wrapped = device.wrap(host)
    wrapped.fill(5)
    shared = np.from_dlpack(wrapped)
    assert shared.ctypes.data == host.ctypes.data
    kept = np.from_dlpack(device.upload([1.5]))
    del device, host, wrapped
    gc.collect()
    assert (shared.tolist(), kept.tolist()) == ([5, 5, 5], [1.5])


def test_a_sequence_loops_on_the_device_with_one_wait(m, device):
    x, flag = device.zeros(2, "u32"), device.zeros(1, "u32")
    start, out = np.array([0, 5], "u4"), np.zeros(2, "u4")
    sequence = (
        gyre.Sequence()
        .write(x, start)
        .fill(flag, 0)
        .repeat(100, gyre.Sequence().step(m.add, x, n=2))
        .repeat_until(flag, 50, gyre.Sequence().step(m.add, x).step(m.above, x, 209, flag))
        .read(x, out)
    )
    assert (sequence.run(), out.tolist()) == ([(10, False)], [210, 215])
    start[0] = 3
    device.reset_counters()
    assert sequence.submit().result()[0].iterations == 7
    assert device.counters()["waits"] == 1


@pytest.mark.parametrize(("zero", "outcome"), [(True, (1, False)), (np.True_, (1, False)), (0, (5, True))])
def test_a_sequence_can_loop_until_its_cell_is_zero(device, zero, outcome):
    cell = device.upload([7], "u32")
    assert gyre.Sequence().repeat_until(cell, 5, gyre.Sequence().fill(cell, 0), zero=zero).run() == [outcome]


def test_telemetry_counts_and_times(m, device):
    x = device.zeros(8, "u32")
    m.add(x)
    device.reset_counters()
    with gyre.Probe() as probe:
        m.add(x)
    assert device.counters()["launches"] == 1
    assert "gyre_launches" in device.prometheus()
    assert "add" in probe.table and json.loads(probe.trace)
