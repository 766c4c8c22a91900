"""Columns, graphs, the CUDA Array Interface, and DLPack's options."""

import gc

import networkx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse as sparse
from test_jit import search
from test_jit_entries import total
from test_libraries import imported

import gyre

UNREACHED = 2**32 - 1


COLUMNS = {
    "series": pd.Series([3, 1, 2]),
    "strided series": pd.Series([3, 9, 1, 9, 2])[::2],
    "nullable series": pd.Series([3, 1, 2], dtype="Int32"),
    "series held by Arrow": pd.Series([3, 1, 2], dtype="int16[pyarrow]"),
    "index": pd.Index([3, 1, 2]),
    "array": pa.array([9, 3, 1, 2], pa.uint8())[1:],
    "chunks": pa.chunked_array([[3], [], [1, 2]], pa.float32()),
}


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_a_column_is_an_array(device, column):
    assert gyre.std.sort.using(device=device)(column).tolist() == [1, 2, 3]
    assert total.using(device=device)(column) == 6
    assert device.upload(column).numpy().tolist() == [3, 1, 2]


@pytest.mark.parametrize(
    "column, remedy, parts",
    [
        (pd.Series([4, None], dtype="Int64"), r"\.fillna\(0\) and \.notna\(\)", lambda c: (c.fillna(0), c.notna())),
        (pa.array([4, None]), r"\.fill_null\(0\) and \.is_valid\(\)", lambda c: (c.fill_null(0), c.is_valid())),
        (pa.chunked_array([[4], [None]], pa.int64()), "1 null", lambda c: (c.fill_null(0), c.is_valid())),
    ],
)
def test_nulls_are_refused_with_a_remedy_that_works(m, column, remedy, parts):
    with pytest.raises(gyre.ArgumentError, match=remedy):
        m.copied(column)
    assert [m.copied(part).tolist() for part in parts(column)] == [[4, 0], [True, False]]


@pytest.mark.parametrize(
    "odd",
    [
        pd.DataFrame({"a": [1]}),
        pd.Series(["a"]),
        pd.Series(["a"], dtype="category"),
        pd.Series(pd.to_datetime(["2020-01-01"])),
        pa.array(["a"]),
        pa.array([[1]]),
        pa.table({"a": [1]}),
        sparse.eye_array(2),
        object(),
    ],
    ids=lambda odd: type(odd).__name__,
)
def test_what_is_no_array_of_numbers_gets_a_remedy(m, device, odd):
    for take in m.copied, m.add, total, device.upload, device.wrap:
        with pytest.raises(gyre.ArgumentError) as caught:
            take(odd)
        assert caught.value.remedy


EDGES = [(0, 1, 2.0), (1, 2, 0.5), (0, 2, 4.0), (3, 0, 1.0)]


def in_networkx(kind, name=lambda vertex: vertex):
    made = kind()
    made.add_weighted_edges_from((name(a), name(b), weight) for a, b, weight in EDGES)
    return made


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", networkx.DiGraph, networkx.MultiDiGraph])
def test_a_matrix_or_a_networkx_graph_stands_for_a_graphs_arrays(device, form):
    rows, columns, weights = zip(*EDGES, strict=True)
    matrix = sparse.coo_array((weights, (rows, columns)), shape=(4, 4))
    graph = matrix.asformat(form) if isinstance(form, str) else in_networkx(form)
    assert gyre.std.bfs.using(device=device)(graph, 0).tolist() == [0, 1, 1, UNREACHED]
    assert search.using(device=device)(graph, 0)[0].tolist() == [0, 1, 1, -1]
    assert gyre.std.sssp.using(device=device)(graph, source=3).tolist() == [1, 3, 3.5, 0]


def test_an_undirected_graph_has_both_directions_and_keeps_its_names(device):
    graph = gyre.as_graph(in_networkx(networkx.Graph, "abcd".__getitem__))
    depth = gyre.std.bfs.using(device=device)(graph, graph.vertex_names.index("c"))
    assert dict(zip(graph.vertex_names, depth.tolist(), strict=True)) == {"a": 1, "b": 1, "c": 0, "d": 2}


def test_rows_mean_the_same_after_upload_and_wrap(m, device):
    rows, sums = np.arange(6, dtype="f4").reshape(2, 3), device.zeros(2, "f32")
    lent = imported("cupy").array(rows) if device.is_gpu else rows
    for given in rows, device.upload(rows), device.wrap(lent):
        for _ in range(2):
            sums.fill(0)
            m.row_sums(given, sums)
            assert sums.numpy().tolist() == [3, 12]


def test_dlpack_copies_or_moves_when_asked(device):
    buffer = device.upload(np.arange(6, dtype="i4")).reshape(2, 3)
    copy = np.from_dlpack(buffer, device="cpu", copy=True)
    buffer.fill(7)
    assert copy.tolist() == [[0, 1, 2], [3, 4, 5]]
    assert np.from_dlpack(buffer, device="cpu").tolist() == [[7] * 3] * 2
    if device.is_gpu:
        with pytest.raises(BufferError, match="by a copy"):
            np.from_dlpack(buffer, device="cpu", copy=False)
    else:
        assert np.from_dlpack(buffer, copy=False).ctypes.data == buffer.address


def test_cupy_shares_a_buffer_that_outlives_its_handle(gpu):
    buffer = gpu.upload(np.arange(6, dtype="f4")).reshape(2, 3)
    shared = imported("cupy").asarray(buffer)
    assert shared.data.ptr == buffer.address
    del buffer
    gc.collect()
    gpu.zeros(6, "f32").fill(-1)
    assert shared.tolist() == [[0, 1, 2], [3, 4, 5]]


def test_numbas_arrays_go_both_ways(gpu):
    cuda = imported("numba.cuda")
    module = gyre.compile("kernel k(a: mut [i32; h, w]) for (y, x) in (0..h, 0..w) { a[y, x] += i32(y); }", device=gpu)
    theirs = cuda.to_device(np.zeros((2, 4), "i4"))
    module.k(theirs[:, ::2])
    assert theirs.copy_to_host().tolist() == [[0, 0, 0, 0], [1, 0, 1, 0]]
    assert total.using(device=gpu)(theirs[1]) == 2
    assert cuda.as_cuda_array(gpu.upload(np.arange(3))).copy_to_host().tolist() == [0, 1, 2]


def test_the_interface_alone_is_enough_and_its_stream_is_followed(gpu):
    cupy = imported("cupy")
    stream = cupy.cuda.Stream(non_blocking=True)
    with stream:
        x = cupy.zeros(1 << 25, "i8")
        for _ in range(50):
            x += 1
        only = type("Only", (), {"__cuda_array_interface__": x.__cuda_array_interface__})()
    assert gyre.std.sum.using(device=gpu)(only) == 50 << 25


def test_a_buffer_on_the_cpu_has_no_cuda_interface():
    assert not hasattr(gyre.Device("cpu").zeros(1, "u8"), "__cuda_array_interface__")


def test_jaxs_transformations_get_a_remedy(m):
    jax = imported("jax")
    x = jax.numpy.ones((2, 2), "f4")
    for transformed in jax.jit(m.copied), jax.vmap(m.copied), jax.jit(total), jax.grad(lambda x: m.copied(x)[0]):
        with pytest.raises(gyre.ArgumentError, match="pure_callback"):
            transformed(x)
