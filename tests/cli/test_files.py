from itertools import pairwise

import numpy as np
import pytest

PROGRAM = """
struct Hit { kind: u8, at: [u64; 2], value: f32 }
kernel keep<T>(x: mut [T]) for i in 0 {}
kernel graph(offsets: mut [u32], targets: mut [u64], weights: mut [f32], in_offsets: mut [u32], sources: mut [u32])
for i in 0 {}
"""
TYPES = {
    "bool": "?",
    "u8": "u1",
    "i16": "i2",
    "u32": "u4",
    "i64": "i8",
    "u64": "u8",
    "f16": "f2",
    "f32": "f4",
    "f64": "f8",
}


@pytest.fixture(autouse=True)
def program(gyre):
    gyre.write("p.gyre", PROGRAM)


def read(gyre, name, element="f64"):
    return gyre.json("p.gyre", f"keep<{element}>", f"x={name}")["x"]


def refusal(gyre, name, element="f64"):
    return gyre.error("run", "p.gyre", f"keep<{element}>", f"x={name}", "--device", "cpu")


@pytest.mark.parametrize(("element", "dtype"), TYPES.items())
def test_every_format_keeps_every_bit_of_a_number(gyre, element, dtype):
    random = np.random.default_rng(2)
    x = random.integers(0, 2 if dtype == "?" else 256, 800, np.uint8).view(dtype)
    x = x[x == x]
    np.save(gyre.folder / "0.npy", x)
    names = ["0.npy", "1.txt", "2.CSV", "3.bin", "4.npy"]
    for source, target in pairwise(names):
        gyre("run", "p.gyre", f"keep<{element}>", f"x={source}", "--out", f"x={target}", "--device", "cpu")
    back = np.load(gyre.folder / "4.npy")
    assert back.dtype == x.dtype and back.tobytes() == x.tobytes()


@pytest.mark.parametrize("element", ["f16", "f32", "f64"])
def test_text_spells_all_nans_alike_and_binary_formats_keep_their_bits(gyre, element):
    x = np.array([np.nan, -np.nan, np.nan], TYPES[element])
    x.view(f"u{x.itemsize}")[2] += 1
    np.save(gyre.folder / "x.npy", x)
    for target in ["y.csv", "y.bin", "y.npy"]:
        gyre("run", "p.gyre", f"keep<{element}>", "x=x.npy", "--out", f"x={target}", "--device", "cpu")
    assert (gyre.folder / "y.csv").read_text() == "nan\n" * 3
    assert (gyre.folder / "y.bin").read_bytes() == np.load(gyre.folder / "y.npy").tobytes() == x.tobytes()


def test_npy_of_any_order_shape_or_fitting_type(gyre):
    x = np.arange(24).reshape(2, 3, 4)
    for variant in [x, np.asfortranarray(x), x.astype(">i2"), x.astype("f4")]:
        np.save(gyre.folder / "x.npy", variant)
        assert read(gyre, "x.npy", "u32") == list(range(24))
    np.save(gyre.folder / "x.npy", np.array([1, -1]))
    assert "element 1 of `x.npy` is -1, which does not fit in u32" in refusal(gyre, "x.npy", "u32")
    np.save(gyre.folder / "x.npy", np.array([1j]))
    assert "dtype" in refusal(gyre, "x.npy")


def test_structs_are_numpy_records(gyre):
    dtype = np.dtype([("kind", "u1"), ("at", "u8", (2,)), ("value", "f4")], align=True)
    np.save(gyre.folder / "x.npy", np.array([(1, [2, 3], 0.5)], dtype))
    assert gyre.json("p.gyre", "keep<Hit>", "x=x.npy", "--out", "x=y.npy") == {
        "x": [{"kind": 1, "at": [2, 3], "value": 0.5}]
    }
    assert np.load(gyre.folder / "y.npy")["at"].tolist() == [[2, 3]]


def test_a_cut_or_damaged_npy_is_refused(gyre):
    np.save(gyre.folder / "x.npy", np.arange(4.0))
    whole = (gyre.folder / "x.npy").read_bytes()
    for damaged in [whole[:n] for n in (0, 7, 40, len(whole) - 1)] + [whole.replace(b"(4,)", b"(x,)"), whole + b"0"]:
        assert "`bad.npy`" in refusal(gyre, gyre.write("bad.npy", damaged))


@pytest.mark.parametrize(
    "text",
    [
        "1,2.5\n-3,400\n",
        "\ufeff1,2.5\r\n-3,400",
        "1;2.5\r-3;4E2\r",
        "1\t2.5\n\n\t\n-3\t+400\n",
        '# note\n"1", "2.5"\n,\n-3 , 400,\n',
        "Readings for 2026\n\nleft,right\n1,2.5\n-3,400\n",
        "1 2.5 -3\n400 # last\n",
    ],
)
def test_text_as_people_save_it(gyre, text):
    assert read(gyre, gyre.write("x.csv", text)) == [1, 2.5, -3, 400]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1\n2\nthree\n", "x.csv:3:1: error: `three` is not a number"),
        ("1O\n2\n", "x.csv:1:1: error: `1O` is not a number"),
        ("a,b\nabout 1,2\n3,4\n", "`about 1` is not a number"),
        ("1\n#DIV/0!\n", "`#DIV/0!` is not a number"),
        ("N/A\n1\n", "`N/A` is not a number"),
        ("1,,3\n", "this field is empty"),
        ("1,5;2,5\n", "write a decimal point"),
        ("value\n1,5\n2,5\n", "write decimal points"),
        ("1,300\n", "`300` does not fit in u8"),
        ("1.5\n", "`1.5` does not fit in u8"),
        ("just\nwords\n", "no row of numbers"),
        ("1\n".encode("utf-16"), "UTF-16"),
    ],
)
def test_text_that_is_wrong_or_ambiguous_is_refused(gyre, content, message):
    assert message in refusal(gyre, gyre.write("x.csv", content), "u8")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.txt", "0 2 0.5\n2 1 3\n0 1 1\n"),
        ("g.txt", "\ufeff# From\tTo\r\n0\t2\t0.5\r\n\r\n2\t1\t3\r\n0\t1\t1"),
        ("g.csv", "Roads\nWeight;Target;Source\n0.5;2;0\n3;1;2\n1;1.0;0\n"),
        ("g.mtx", "%%MatrixMarket matrix coordinate real general\n% note\n3 3 3\n1 3 .5\n3 2 3\n1 2 1\n"),
    ],
)
def test_graphs_bind_their_arrays_and_the_transpose(gyre, name, text):
    assert gyre.json("p.gyre", "graph", "--graph", gyre.write(name, text)) == {
        "offsets": [0, 2, 2, 3],
        "targets": [2, 1, 1],
        "weights": [0.5, 1, 3],
        "in_offsets": [0, 0, 2, 3],
        "sources": [0, 2, 0],
    }


def test_undirected_and_symmetric_graphs_get_each_edge_both_ways_and_a_loop_once(gyre):
    gyre.write("g.mtx", "%%MATRIXMARKET MATRIX COORDINATE PATTERN SYMMETRIC\r\n2 2 2\r\n2 1\r\n2 2\r\n")
    for words in [["g.mtx"], ["g.mtx", "--undirected"], [gyre.write("g.txt", "1 0\n1 1\n"), "--undirected"]]:
        graph = gyre.json("p.gyre", "graph", "--graph", *words)
        assert (graph["offsets"], graph["targets"], graph["weights"]) == ([0, 1, 3], [1, 0, 1], [1, 1, 1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 1\n2\n", "g.txt:2: error: this row has 1 field"),
        ("", "no edges"),
        ("0 1\n1 -2\n", "`-2` does not fit"),
        ("0 4000000000\n", "without large gaps"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 2 2\n1 2\n", "1 entries where it announces 2"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 2 1\n0 1\n", "counts from 1"),
        ("%%MatrixMarket matrix array real general\n1 1\n1\n", "coordinate format"),
    ],
)
def test_a_bad_graph_is_refused(gyre, text, message):
    assert message in gyre.error("run", "p.gyre", "graph", "--graph", gyre.write("g.txt", text), "--device", "cpu")
