"""A decorated function is an entry like any other."""

import linecache
import pickle

import numpy as np
import pytest

import gyre

FACTOR = 2


@gyre.jit
def scale(x, by=1):
    """Multiplies in place."""
    for i in gyre.parallel(len(x)):
        x[i] *= by * FACTOR


@gyre.jit
def total(x):
    sum = 0
    for i in gyre.parallel(len(x)):
        sum += x[i]
    return sum


def test_submit_batch_and_sequences(device):
    x = device.upload(np.array([1, 2, 3], np.int32))
    scale.submit(x, by=5)
    assert total.submit(x).result() == 60
    assert total.using(device=device).batch([(np.arange(4),), {"x": np.arange(5)}]) == [6, 10]
    gyre.Sequence().repeat(3, gyre.Sequence().step(scale, x)).run()
    assert x.numpy().tolist() == [80, 160, 240]


def test_options_reach_the_run(device):
    @gyre.jit
    def endless(x):
        while x[0] >= 0:
            scale(x, 0)

    with pytest.raises(gyre.Timeout, match="while x"):
        endless.using(device=device, iteration_limit=50)(np.ones(2))


def test_it_shows_its_text_ptx_and_loops():
    x = np.ones(3, np.float32)
    [entry] = [name for name in dir(gyre.compile(scale.text(x, 3))) if name.endswith("_in_python")]
    gyre.compile(scale.text(x, 3), device="cpu")[entry](x, 3)
    assert x.tolist() == [6, 6, 6]
    assert "mul.rn.f32" in scale.ptx(x) and isinstance(scale.using(device="cpu").explain(x), list)
    assert (scale.__name__, scale.__doc__) == ("scale", "Multiplies in place.")
    assert "fast kernel" in gyre.jit(scale, fast=True).text(x) and "fast kernel" not in scale.text(x)


def test_each_combination_of_types_compiles_once():
    counted = gyre.jit(total, device="cpu")
    with gyre.Probe() as probe:
        for length in range(1, 5):
            assert counted(np.ones(length, np.int8)) == counted(np.ones(length)) == length
    assert len(counted._function._kept) == 2 and probe.table


def test_a_changed_constant_compiles_anew(device, monkeypatch):
    offset = 1

    @gyre.jit
    def shift(x):
        scale(x)
        x[0] += offset

    x = device.upload(np.array([1], np.int64))
    for _ in range(2):
        shift(x)
    monkeypatch.setitem(globals(), "FACTOR", 10)
    shift(x)
    offset = 5
    shift(x)
    assert x.numpy().tolist() == [715]


def test_a_helpers_changed_defaults_or_code_compile_anew(device):
    def digits(units=1, *, tens=2):
        return 10 * tens + units

    def reloaded(units=1, *, tens=2):
        return 100 * tens + units

    @gyre.jit
    def store(x):
        x[0] = digits()

    x = device.zeros(1, "i64")

    def stored():
        store(x)
        return x.numpy()[0]

    assert [stored(), stored()] == [21, 21]
    digits.__defaults__ = (3,)
    assert stored() == 23
    digits.__kwdefaults__["tens"] = 4
    assert stored() == 43
    digits.__code__ = reloaded.__code__
    assert stored() == 403
    digits.__defaults__ = None
    with pytest.raises(gyre.CompileError, match="missing a required argument: 'units'"):
        stored()


def test_an_entrys_changed_defaults_hold_however_it_is_called(device):
    def digits(hundreds, tens=2, *, units=3):
        return 100 * hundreds + 10 * tens + units

    entry = gyre.jit(digits, device=device)
    assert [entry(1), entry(hundreds=1)] == [123, 123]
    digits.__defaults__, digits.__kwdefaults__ = (4, 5), {"units": 6}
    assert [entry(1), entry(hundreds=1), entry()] == [156, 156, 456]


def test_buffers_of_other_types_and_shapes_take_no_wrong_shortcut(device):
    @gyre.jit
    def describe(x, n):
        return x.ndim, len(x), n + 1

    flat = np.zeros(6, np.float32)
    for array, n in (flat, 1), (flat, 1.5), (flat.reshape(2, 3), 1), (flat.reshape(1, 2, 3), 1), (flat, np.int8(127)):
        for _ in range(2):
            with np.errstate(over="ignore"):
                assert describe(device.upload(array), n) == describe.python(array, n)


def test_it_pickles_by_value_with_what_it_calls(script, tmp_path):
    (tmp_path / "maker.py").write_text(
        "import gyre, math, pickle\n"
        "BASE = 3\n"
        "def root(v): return math.sqrt(v) + BASE\n"
        "@gyre.jit\n"
        "def last(x, back=1):\n"
        "    return root(x[len(x) - back])\n"
        f"open({str(tmp_path / 'saved')!r}, 'wb').write(pickle.dumps(last.using(device='cpu')))\n"
    )
    script(f"import runpy; runpy.run_path({str(tmp_path / 'maker.py')!r}, run_name='__main__')")
    (tmp_path / "maker.py").unlink()
    last = pickle.loads((tmp_path / "saved").read_bytes())
    assert last(np.array([4.0, 16.0])) == last.python([16]) == 7
    with pytest.raises(gyre.Fault, match=r"maker.py:6:.*\n    return root"):
        last(np.zeros(0))


def test_it_works_in_a_notebooks_cell(monkeypatch):
    cell = "import gyre\n@gyre.jit(device='cpu')\ndef third(x):\n    return x[2]\n"
    monkeypatch.setitem(linecache.cache, "<cell 1>", (len(cell), None, cell.splitlines(True), "<cell 1>"))
    made = {"__name__": "__main__"}
    exec(compile(cell, "<cell 1>", "exec"), made)
    assert made["third"](np.arange(5)) == 2


def test_names_and_words_of_any_kind_stay_text(device, capsys):
    @gyre.jit
    def kernel(größe, let, fill):  # "}; //at x:1:1:
        for copy in gyre.parallel(len(größe)):
            größe[copy] = max(let, fill)
        print('"); }\\ é')

    x = np.zeros(2)
    kernel.using(device=device)(x, 1, 2)
    assert x.tolist() == [2, 2] and capsys.readouterr().out == '"); }\\ é\n'
