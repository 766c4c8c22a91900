import gzip
import os
import pickle
import random

import numpy as np
import pytest
from random_rules import RandomProgram

import gyre

CLOSURE = """
.decl edge, path(a: number, b: number)
.input edge
.output path
path(x, y) :- edge(x, y).
"""
LINEAR = CLOSURE + "path(x, z) :- path(x, y), edge(y, z)."


@pytest.fixture
def device(device):
    """Compiling each of these for a GPU would take seconds, so they are interpreted, as a new program is."""
    if device.is_gpu:
        device.warm()
    return device


@pytest.mark.parametrize("seed", range(int(os.environ.get("GYRE_TEST_RULES", "40"))))
def test_random_programs_agree_with_a_naive_evaluator(device, seed):
    made = RandomProgram(random.Random(seed))
    text = made.text()
    found = gyre.datalog(text, device=device).run(made.facts)
    assert {name: found[name].tolist() for name in found} == made.evaluate(), text


@pytest.mark.parametrize("scale", [1, -10_007], ids=["bits", "slots"])
@pytest.mark.parametrize("body", ["path(x, y), edge(y, z)", "path(x, y), path(y, z)"], ids=["linear", "squared"])
def test_closures_that_grow_agree_with_scipy(device, body, scale):
    sparse = pytest.importorskip("scipy.sparse")
    rng = np.random.default_rng(1)
    edges = np.concatenate([np.sort(rng.integers(700, size=(2500, 2))), [(3, v) for v in range(300, 700)]])
    edges = edges[edges[:, 0] != edges[:, 1]]
    hops = sparse.csgraph.shortest_path(sparse.csr_array((np.ones(len(edges)), edges.T), shape=(700, 700)))
    wanted = np.unique(np.argwhere(np.isfinite(hops) & (hops > 0)) * scale, axis=0)
    text = f"{CLOSURE}path(x, z) :- {body}."
    assert len(wanted) > 10_000
    assert np.array_equal(gyre.datalog(text, device=device).run(edge=edges * scale).path, wanted)
    counted = gyre.datalog(text.replace(".output", ".printsize"), device=device)
    assert len(counted.run(edge=edges * scale).path) == len(wanted)


def test_wide_rows_grow(device):
    columns = "abcdefghijkl"
    program = gyre.datalog(
        f".decl digit(x: number) .input digit .decl word({', '.join(f'{c}: number' for c in columns)}) .output word\n"
        f"word({', '.join(columns)}) :- {', '.join(f'digit({c})' for c in columns)}.",
        device=device,
    )
    bits = np.arange(4096)[:, None] >> np.arange(12)[::-1] & 1
    assert np.array_equal(program.run(digit=[0, -1]).word, bits - 1)


def test_the_order_of_atoms_changes_nothing_in_the_plan():
    head = ".decl edge, sg(a: number, b: number) .input edge .printsize sg sg(x, y) :- "
    bodies = ["edge(a, x), sg(a, b), edge(b, y).", "edge(b, y), edge(a, x), sg(a, b)."]
    plans = {gyre.datalog(head + body).explain() for body in bodies}
    assert len(plans) == 1
    assert "sg#1(b, x) :- edge(a, x), sg(a, b)." in plans.pop()


def test_plans_that_would_be_quadratic_are_not(device):
    text = """.decl n, chain, others(x: number) .decl cube(a: number, b: number, c: number)
    .input n .output chain, others
    chain(0). chain(x) :- n(x), chain(x - 1), chain(_), x < 300.
    others(x) :- n(x), n(y), x != y."""
    program = gyre.datalog(text, device=device)
    assert "let x = value + 1" in program.explain()
    found = program.run(n=np.arange(300_000))
    assert (len(found.chain), len(found.others)) == (300, 300_000)
    cubes = gyre.datalog(text + " .output cube cube(a, b, c) :- n(a), n(b), n(c).", device=small(device))
    with pytest.raises(gyre.OutOfMemory, match="`cube`"):
        cubes.run(n=np.arange(20_000))


def small(device):
    return gyre.Device(device.name, budget=256 << 20 if device.is_gpu else 32 << 20)


def one(device, kind, body, facts="n(0). n(2). n(5)."):
    text = f".decl n(x: number) .decl out(x: {kind}) .output out {facts}\nout(r) :- {body}."
    return [row[0] for row in gyre.datalog(text, device=device).run().out]


@pytest.mark.parametrize(
    "kind, body, wanted",
    [
        ("number", "r = 2147483647 + 1", [-(2**31)]),
        ("number", "r = -2147483648 / -1", [-(2**31)]),
        ("number", "r = -2 ^ 2 + 2 ^ 3 ^ 2 + 2 ^ -1", [508]),
        ("number", "r = -7 / 2 * 10 + -7 % 2", [-31]),
        ("number", "r = 1 bor 2 bxor 7 band 12 bshr 1", [5]),
        ("number", "r = (-8 bshr 1) + (-8 bshru 28) + bnot 0 + lnot 5 + (2 lxor 0) + (2 land 4)", [12]),
        ("number", "r = max(0xF, 0b11, 9) - min(4, -1)", [16]),
        ("unsigned", "r = 0 - 1, r > 5", [2**32 - 1]),
        ("float", "r = 1 / 4 + 2.0 ^ 3", [8.25]),
        ("float", "r = max 0.0 / 0.0 : n(_)", []),
        ("number", "n(r), n(y), y = r + 3", [2]),
        ("number", "n(y), n(r), y = 7 - r, r != y", [2, 5]),
        ("symbol", 'r = max("b", "ab"), "B" < r', ["b"]),
        ("number", "n(r), !(r = 0; r > 2), true", [2]),
        ("number", "n(r), false", []),
        ("number", "r = sum x : { n(x), x > 9 }", [0]),
        ("number", "r = min x : { n(x), x > 9 }", []),
        ("number", "n(x), x = 2, r = sum x : n(x)", [7]),
        ("number", "n(r), r = count : { n(y), y < r }", [0]),
        ("number", "n(count : { n(y), y > 0 }), r = 1", [1]),
        ("number", "r = 10 / x, n(x), x != 0", [2, 5]),
        ("number", "n(x), r = 10 / x, n(y), y < x", [2, 5]),
        ("number", "n(r), 10 % r = 0, 10 / (r + 1) < 5", [2, 5]),
        ("number", "n(x), r = sum 10 / y : { n(y), y != 0 }", [7]),
    ],
)
def test_what_terms_and_literals_mean(device, kind, body, wanted):
    assert one(device, kind, body) == wanted


@pytest.mark.parametrize(
    "body",
    ["n(x), r = 10 / x, r > 100", "n(r), n(10 % r)", "r = min 10 / y : n(y)", "n(x), r = count : { n(y), y < 1 / x }"],
)
def test_a_division_by_zero_is_a_fault_at_its_rule(device, body):
    with pytest.raises(gyre.Fault, match="divides by zero") as fault:
        one(device, "number", body)
    assert fault.value.location == ("<datalog>", 2, 1)


@pytest.mark.parametrize(
    "text, column, words",
    [
        ("a(y) :- a(x).", 3, "nothing binds `y`"),
        ("a(1) :- !a(x).", 12, "nothing binds `x`"),
        ("a(y) :- x = min z : b(z, y).", 26, "no witness"),
        ("a(x) :- b(x).", 9, "has 2 columns, and is given 1"),
        ("a(y) :- b(_, y).", 3, "`y` is of type symbol, but column `x` of `a` is of type number"),
        ("a(3000000000).", 3, "no value of type number"),
        ("a(x) :- A(x).", 9, "did you mean `a`"),
        ('a(x) :- b(x, _). b(1, "s") :- !a(1).', 32, "negated within a cycle: b -> a -> b"),
        ("a(x) :- x = count : a(_).", 21, "aggregated within a cycle: a -> a"),
        ("a([1, 2]).", 3, "records"),
        (".comp C {}", 1, "components"),
        ('a(strlen("s")).', 3, "string functions"),
        (".decl c(x: number) choice-domain x", 20, "choice"),
        ("a(x) <= a(y) :- x < y.", 6, "subsumption"),
        (".decl c(x: number, y: number) eqrel", 31, "eqrel"),
        ('#include "more.dl"', 1, "preprocessor"),
        ("a(1) a(2).", 6, "expected `.`"),
        (f"a({'(' * 200}1{')' * 200}).", 102, "more than 100 levels"),
        ("a(1) :- " + ", ".join(["(a(1); a(2))"] * 11) + ".", 1, "more than 1024 rules"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_program_is_refused_at_its_place(text, column, words):
    with pytest.raises(gyre.CompileError) as refusal:
        gyre.datalog(".decl a(x: number) .decl b(x: number, y: symbol)\n" + text)
    assert words in str(refusal.value)
    assert refusal.value.location[1:] == (2, column)


def test_names_and_symbols_stay_text(device):
    text = r"""
    .decl for, board, add_row(in: symbol, ?x: symbol)
    .output board
    for("\"\n//at x", "é").
    add_row(u32, round) :- for(u32, round).
    board(entry, ranks) :- add_row(entry, ranks), for(entry, _), entry < ranks.
    """
    assert gyre.datalog(text, device=device).run().board.tolist() == [('"\n//at x', "é")]


def test_every_kind_of_facts_gives_the_same(device, tmp_path):
    pandas, pyarrow = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    program, pairs = gyre.datalog(LINEAR, device=device), [(-1, 2), (2, 3)]
    (tmp_path / "edges").write_text("-1\t2\n2\t3\n")
    for given in [
        set(pairs),
        dict.fromkeys(pairs).keys(),
        np.array(pairs),
        pandas.DataFrame(pairs),
        pandas.DataFrame({"b": [2, 3], "more": ["x", "y"], "a": [-1, 2]}),
        pyarrow.table({"from": [-1, 2], "to": [2, 3]}),
        device.upload(np.array(pairs, "i4")),
        tmp_path / "edges",
        program.run(edge=pairs).path,
    ]:
        assert program.run(edge=given).path.tolist() == [(-1, 2), (-1, 3), (2, 3)], type(given)
    assert sorted(program.run(edge=pairs).path.buffer.numpy().tolist()) == [[-1, 2], [-1, 3], [2, 3]]
    assert list(dict(program.run(edge=pairs))) == ["path"]
    assert program.run(edge=[]).path.numpy().shape == (0, 2)
    with_fact = gyre.datalog(LINEAR + "edge(3, 4).", device=device)
    assert len(with_fact.run(edge=device.upload(np.array(pairs, "i4"))).path) == 6


def test_mixed_columns_come_back_sorted_and_typed(device):
    pytest.importorskip("pandas")
    program = gyre.datalog(".decl t(s: symbol, f: float, u: unsigned) .input t .output t", device=device)
    rows = [("", 0.5, 2**31), ("b", -2.0, 7), ("b", -1.0, 1), ("b", -1.0, 2**32 - 1), ("\udcff", 0.0, 0)]
    found = program.run(t=rows[::-1] * 2).t
    assert found.tolist() == rows
    assert program.run(t=found.to_pandas()).t.tolist() == rows


def test_bad_facts_are_refused():
    program = gyre.datalog(LINEAR, device="cpu")
    for facts, words in [
        ({}, "missing"),
        ({"edge": [], "path": []}, "no input"),
        ({"edge": [(1, 2), (3,)]}, "row 1"),
        ({"edge": [(1, 2**31)]}, "2147483648 for `b`"),
        ({"edge": [(1, "2")]}, "'2' for `b`"),
        ({"edge": np.ones((2, 2))}, "1.0 for `a`"),
        ({"edge": np.ones((2, 3), "i4")}, "shape"),
        ({"edge": "edge.facts"}, "pathlib.Path"),
        ({"edge": gyre.default_device().zeros(4, np.int64)}, "int64"),
    ]:
        with pytest.raises(gyre.ArgumentError, match=words):
            program.run(facts)


def test_a_program_pickles():
    assert len(pickle.loads(pickle.dumps(gyre.datalog(LINEAR, device="cpu"))).run(edge=[(1, 2), (2, 3)]).path) == 3


def test_a_relation_that_has_no_end_is_named(device):
    text = ".decl n(x: number) .output n n(1).\nn(2 * x), n(2 * x + 1) :- n(x)."
    with pytest.raises(gyre.OutOfMemory, match=r"`n` could not grow past \d{5,} tuples") as error:
        gyre.datalog(text, device=small(device)).run()
    assert error.value.location.line == 2
    with pytest.raises(gyre.Timeout, match="`n`, had"):
        gyre.datalog(".decl n(x: number) .output n n(0). n(x + 1) :- n(x).", device=device, timeout=0.2).run()


def test_packed_facts_are_read_and_damaged_ones_refused(device, tmp_path):
    program, file = gyre.datalog(LINEAR, device=device), tmp_path / "edge.facts.gz"
    packed = gzip.compress(b"1\t2\n2\t3\n")
    file.write_bytes(packed)
    assert list(program.run(edge=file).path) == [(1, 2), (1, 3), (2, 3)]
    file.write_bytes(packed[:-5])
    with pytest.raises(gyre.FileError, match=r"cannot unpack .*edge\.facts\.gz"):
        program.run(edge=file)
