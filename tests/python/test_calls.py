"""Entries as functions: their arguments, results and errors."""

import array
import os
import pickle
import threading
from pathlib import Path

import numpy as np
import pytest

import gyre


def u32(*values):
    return np.array(values, np.uint32)


def test_arguments_go_by_position_or_name(m):
    x, y = np.arange(3, dtype="f4"), np.ones(3, "f4")
    assert m.saxpy(2, x, y) is None
    m.saxpy(y=y, a=0.5, x=x)
    assert y.tolist() == [1, 3.5, 6]


def test_several_results_are_a_named_tuple(m):
    results = m.bumped(u32(4, 9))
    y, first = pickle.loads(pickle.dumps(results))
    assert (y.tolist(), y.dtype, first, results.first) == ([5, 10], np.uint32, 5, 5)
    assert y.flags.writeable


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("u64", 2**63 + 5),
        ("u64", 2**64 - 1),
        ("i64", -(2**63)),
        ("f64", 0.1),
        ("bool", True),
        ("i8", -128),
        ("bf16", 1.5),
    ],
)
def test_a_value_comes_back_as_itself(m, kind, value):
    back = m.same(value, T=kind)
    assert (back, type(back)) == (value, type(value))
    assert m.copied([value], T=kind).tolist() == [value]


@pytest.mark.parametrize(
    ("kind", "value"),
    [("u64", 2**64), ("u64", -1), ("u8", 256), ("u32", 1.5), ("u32", "1"), ("f32", None), ("bool", 2), ("f32", 1j)],
)
def test_a_value_that_does_not_fit_is_refused(m, kind, value):
    with pytest.raises(gyre.ArgumentError, match="`x"):
        m.same(value, T=kind)
    with pytest.raises(gyre.ArgumentError, match="`x"):
        m.copied([value], T=kind)


def test_numpy_scalars_and_structs_are_values(m):
    assert m.same(np.uint64(2**63 + 5)) == 2**63 + 5
    assert m.same({"value": 2, "at": 1}, T="Hit").tolist() == (1, 2)
    assert m.same([1, 2], T="[u8; 2]").tolist() == [1, 2]
    with pytest.raises(gyre.ArgumentError, match="not 2"):
        m.same([1], T="[u8; 2]")


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[:0],
        lambda x: x[::2],
        lambda x: x[::-1],
        lambda x: x.reshape(3, 4).T,
        lambda x: np.broadcast_to(x[5], 7),
        lambda x: np.frombuffer(x.tobytes(), x.dtype),
        lambda x: np.frombuffer(b"." + x.tobytes(), x.dtype, offset=1),
        lambda x: x[3:4].reshape(()),
    ],
    ids=["empty", "strided", "reversed", "transposed", "broadcast", "read-only", "misaligned", "no axes"],
)
def test_any_numpy_array_is_read_row_by_row(m, view):
    x = view(np.arange(12, dtype="u8"))
    assert m.copied(x).tolist() == x.ravel().tolist()


def test_bytes_and_lists_are_read(m):
    assert m.copied(b"ab").tolist() == [97, 98]
    assert m.copied(array.array("h", [-1, 2])).tolist() == [-1, 2]
    assert m.bumped(range(2)).y.tolist() == [1, 2]
    assert m.copied([], T="f32").dtype == np.float32


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.zeros(4, "i8"), r"array of int64; convert it with .astype\('uint32'\)"),
        (np.zeros(4, ">u4"), "convert it"),
        (np.zeros(4, "u4")[::2], "not contiguous"),
        (np.broadcast_to(u32(1), 4), "read-only"),
        (np.ma.zeros(4, "u4"), "masked"),
        ([1, 2], "pass an array"),
        (7, "pass an array"),
    ],
)
def test_an_array_that_cannot_be_written_says_what_to_do(m, x, message):
    with pytest.raises(gyre.ArgumentError, match=f"`x: mut .u32.` of `add`.*{message}"):
        m.add(x)


def test_a_list_of_whole_numbers_never_becomes_floats(m):
    assert m.copied([2**63 + 5, 1]).tolist() == [2**63 + 5, 1]
    with pytest.raises(gyre.ArgumentError, match="-1"):
        m.copied([2**63 + 5, -1])


@pytest.mark.parametrize("count", [-1, 2**64, 1.5])
def test_what_is_no_count_is_refused_by_name(m, count):
    for call, name in [
        (lambda: gyre.Device("cpu", budget=count), "budget"),
        (lambda: gyre.Device("cpu", threads=count), "threads"),
        (lambda: gyre.load("std.sort", iterations=count), "iterations"),
        (lambda: gyre.load("std.sort", grid=(1, count, 1)), "grid"),
        (lambda: m.saxpy.using(iteration_limit=count), "iteration limit"),
        (lambda: gyre.Sequence().repeat(count, gyre.Sequence()), "rounds"),
    ]:
        with pytest.raises(gyre.ArgumentError, match=f"{name} cannot be {count}"):
            call()


def test_an_option_of_the_wrong_type_is_refused_by_name(m):
    ended = m.add.submit(u32(0))
    for call, name in [
        (lambda: m.add.using(device=0), "device"),
        (lambda: gyre.compile("", device=0), "device"),
        (lambda: gyre.Sequence(0), "device"),
        (lambda: gyre.Device(0), "device"),
        (lambda: gyre.Device("cpu", loops=None), "strategy"),
        (lambda: gyre.Device("cpu", cache_folder=False), "folder"),
        (lambda: gyre.Device("cpu").zeros(1, "word"), "dtype"),
        (lambda: m.add.using(timeout="5"), "time-out"),
        (lambda: ended.wait(np.nan), "time-out"),
        (lambda: m.add.ptx("sm_90"), "capability"),
        (lambda: m[0], "name"),
        (lambda: m.build(None), "path"),
        (lambda: gyre.compile(Path("k.gyre")), "text"),
        (lambda: gyre.load(None), "path"),
        (lambda: gyre.load("k\0.gyre"), "path"),
        (lambda: gyre.load("k\ud800.gyre"), "path"),
        (lambda: gyre.load("std.sort", grid=(4,)), "grid"),
        (lambda: gyre.read_graph(None), "path"),
        (lambda: gyre.Sequence().step("add"), "entry"),
        (lambda: gyre.Sequence().repeat(2, [m.add]), "body"),
    ]:
        with pytest.raises(gyre.ArgumentError, match=f"{name} cannot be "):
            call()
    timed = m.bumped.using(timed=1, timeout=np.float32(9)).submit([1])
    assert timed.result().first == 2 and timed.device_time > 0


def test_text_that_was_not_decoded_is_refused_with_its_line(m):
    latin = b"caf\xe9".decode(errors="surrogateescape")
    for call, name, line in [
        (lambda: gyre.compile(f"\n// {latin}"), "text", 2),
        (lambda: m[latin], "entry's name", 1),
        (lambda: m.same(1, T=latin), "generic argument", 1),
        (lambda: m.add(**{latin: 1}), "argument's name", 1),
        (lambda: gyre.Device(latin), "device", 1),
    ]:
        with pytest.raises(gyre.ArgumentError, match=f"{name} has the lone surrogate .* on line {line}"):
            call()


def test_wrong_calls_name_the_parameter(m):
    x = np.zeros(4, "f4")
    for call, message in [
        (lambda: m.saxpy(1, x), "`y`"),
        (lambda: m.saxpy(1, x, x.copy(), 4), "3"),
        (lambda: m.saxpy(1, x, z=x), "`z`"),
        (lambda: m.saxpy(1, x[:3], x[1:]), "overlap"),
        (lambda: m.copied(np.zeros(2, complex)), "`T`"),
    ]:
        with pytest.raises(gyre.ArgumentError, match=message):
            call()
    with pytest.raises(AttributeError, match="saxpi"):
        _ = m.saxpi
    assert "saxpy" in dir(m)


def test_rows_and_structs_have_numpys_layout(m):
    sums = np.zeros(2, "f4")
    m.row_sums(np.arange(6, dtype="f4").reshape(2, 3), sums)
    assert sums.tolist() == [3, 12]
    with pytest.raises(gyre.ArgumentError, match=r"ends in \(3,\)"):
        m.row_sums(np.zeros((3, 2), "f4"), sums)
    hits = m.find([0, 2, 0], gyre.Queue([(9, 9)], 1))
    assert hits.dtype == m.find.dtypes["hits"]
    assert hits.tolist() == m.copied(hits, T="Hit").tolist() == [(9, 9), (1, 2)]


def test_errors_have_a_place_a_cause_and_a_remedy(m):
    with pytest.raises(gyre.CompileError) as caught:
        gyre.compile("kernel k(x: [u32]) for i in 1 {\n  x[i] = 1;\n}", name="k.gyre")
    assert caught.value.location[:2] == ("k.gyre", 2)
    assert str(caught.value).endswith(f"{caught.value.problem}; {caught.value.remedy}")
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    with pytest.raises(gyre.Fault, match="index 0 is out of range"):
        m.bumped([])
    with pytest.raises(gyre.FileError, match=r"missing\.gyre"):
        gyre.load("missing.gyre")
    with pytest.raises(gyre.DeviceError):
        gyre.Device("cuda:99")
    assert m.bumped([1]).first == 2


def test_limits_stop_an_endless_loop(m):
    for entry in m.endless.using(timeout=0.02), m.endless.using(iteration_limit=100):
        with pytest.raises(gyre.Timeout):
            entry(u32(0))


def test_a_batch_keeps_its_items_apart(m):
    items = [([1],), {"x": []}, (u32(7, 8),)]
    one, fault, two = m.bumped.batch(items, return_errors=True)
    assert (one.first, type(fault), two.y.tolist()) == (2, gyre.Fault, [8, 9])
    with pytest.raises(gyre.Fault):
        m.bumped.batch(items)
    assert m.bumped.batch([]) == []


def test_a_run_can_be_watched_and_cancelled(m):
    run = m.endless.submit(u32(0))
    assert not run.wait(0.05) and not run.done()
    run.cancel()
    with pytest.raises(gyre.Cancelled):
        run.result()
    timed = m.bumped.using(timed=True).submit([3])
    assert timed.result().first == 4 and 0 < timed.device_time < 5


def test_a_dropped_run_keeps_its_arguments_and_finishes(m, device):
    x = u32(0)
    m.count_to.submit(x, 1000)
    for _ in range(200):
        m.add.submit(np.zeros(10_000, "u4"))
    device.synchronize()
    assert x[0] == 1000


def test_other_threads_run_while_a_call_waits(m):
    run = m.endless.using(timeout=30).submit(u32(0))
    threading.Timer(0.05, run.cancel).start()
    with pytest.raises(gyre.Cancelled):
        run.result()


def test_threads_share_an_entry(m):
    arrays = [u32(k) for k in range(4)]
    threads = [threading.Thread(target=lambda x=x: [m.add(x, 10) for _ in range(100)]) for x in arrays]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [x[0] for x in arrays] == [1000, 1001, 1002, 1003]


def test_print_goes_to_pythons_output(m, capsys):
    m.greet(3)
    assert capsys.readouterr().out == "n is 3\n"


def test_a_module_is_printed_built_and_explained(m, device, tmp_path):
    m.build(tmp_path / "m.gyrem")
    for again in gyre.load(tmp_path / "m.gyrem", device="cpu"), gyre.compile(m.text(), device="cpu"):
        assert again.bumped([1]).first == 2
    assert ".target sm_80" in m.saxpy.ptx(80)
    assert len(m.count_to.explain()) == device.is_gpu


def test_a_path_need_not_be_utf8(tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    folder.mkdir()
    (folder / "edges.txt").write_text("0 1")
    (folder / "one.gyre").write_text("pipeline one() -> (y: u32) { y = 1; }")
    gyre.compile('use "one.gyre";', name=folder / "all.gyre", device="cpu").build(folder / "all.gyrem")
    assert gyre.load(folder / "all.gyrem", device=gyre.Device("cpu", cache_folder=folder)).one() == 1
    assert gyre.read_graph(folder / "edges.txt").targets.tolist() == [1]
