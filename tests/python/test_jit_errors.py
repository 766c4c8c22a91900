"""What cannot mean what it means in Python is refused, or faults, at its line."""

import inspect
import math
import pickle

import numpy as np
import pytest

import gyre

X = np.arange(1, 9, dtype=np.float32)
TABLE = np.zeros(8)
REFUSED, FAULTING = [], []


def listed(cases):
    def with_words(words, *args):
        def add(function):
            cases.append(pytest.param(function, words, args or (X,), id=function.__name__))
            return function

        return add

    return with_words


refused, faults = listed(REFUSED), listed(FAULTING)


@refused("not a whole array")
def whole_array_arithmetic(x):
    y = x.copy()
    return x + y  # here


@refused("not a whole array")
def whole_array_update(x):
    x[1:] += 1  # here


@refused("not a whole array")
def whole_array_function(x):
    return np.sqrt(x)  # here


@refused("not a whole array")
def whole_array_condition(x):
    if x:  # here
        x[0] = 1


@refused("`.sum`")
def array_method(x):
    return x.sum()  # here


@refused("cannot be read there")
def reduction_is_read(x):
    total = 0.0
    for i in gyre.parallel(len(x)):
        total += x[i]
        x[i] = total  # here


@refused("cannot be assigned there")
def last_value(x):
    last = 0.0
    for i in gyre.parallel(len(x)):
        last = x[i]  # here
    return last


@refused("changed by *=")
def product(x):
    all = 1.0
    for i in gyre.parallel(len(x)):
        all *= x[i]  # here
    return all


@refused("both by add and by max")
def two_reductions(x):
    best = 0.0
    for i in gyre.parallel(len(x)):
        best += x[i]
        best = max(best, x[i])  # here
    return best


@refused("has no value here")
def index_after_the_loop(x):
    for i in gyre.parallel(len(x)):
        x[i] = 0
    return i  # here


@refused("`break` cannot leave")
def parallel_break(x):
    for i in gyre.parallel(len(x)):
        if x[i] > 3:
            break  # here


@refused("`return` cannot leave")
def parallel_return(x):
    for i in gyre.parallel(len(x)):
        return i  # here


@refused("with a step")
def strided_slice(x):
    x[::2] = 0  # here


@refused("must be an integer")
def float_index(x):
    return x[len(x) / 2]  # here


@refused("has 2 indices")
def too_many_indices(x):
    return x[0, 0]  # here


@refused("comprehension")
def comprehension(x):
    return [v for v in x]  # here


@refused("`sorted` cannot be called")
def other_function(x):
    return sorted(x)  # here


@refused("calls itself")
def recursion(x):
    return recursion(x)  # here


@refused("is a constant")
def writes_a_global(x):
    for i in gyre.parallel(8):
        TABLE[i] = x[i]  # here


@refused("on another path")
def array_or_number(x):
    y = 1
    if x[0] > 0:
        y = x  # here
    return y


@refused("is not defined")
def misspelt(x):
    return maht.sqrt(x[0])  # here  # noqa: F821


@refused("needs a constant shape")
def array_in_a_kernel(x):
    for i in gyre.parallel(len(x)):
        x[i] = np.zeros(len(x))[0]  # here


@refused("array of no axes", np.array(3.0))
def no_axes_in_place(x):
    x += 1  # here


@refused("64 bits with its sign", 5)
def unsigned_mask(n):
    return (n * 6364136223846793005 & 0xFFFFFFFFFFFFFFFF) >> 33  # here


@faults("index -1 is out of range")
def computed_negative_index(x):
    out = np.zeros_like(x)
    for i in gyre.parallel(len(x)):
        out[i] = x[i - 1]  # here
    return out


def past_the_end(x, i):
    return x[i + 1]  # here


@faults("index 8 is out of range")
def in_a_called_function(x):
    total = 0.0
    for i in gyre.parallel(len(x)):
        total += past_the_end(x, i)
    return total


@faults("by zero", 0)
def integer_division(n):
    return 5 // n  # here


@faults("too large", np.zeros(1, np.uint8), 300)
def weak_int_does_not_fit(x, n):
    return x[0] + n  # here


@faults("too few")
def assertion(x):
    assert len(x) > 8, "too few"  # here


@faults("read before it is assigned")
def unassigned(x):
    if x[0] > 5:
        y = 1
    return y  # here


def assert_is_at_the_marked_line(error, function):
    marked = past_the_end if function is in_a_called_function else function
    lines, first = inspect.getsourcelines(marked)
    [at] = [at for at, line in enumerate(lines) if "# here" in line]
    assert error.location[:2] == (__file__, first + at)
    assert lines[at].strip() in str(error)


@pytest.mark.parametrize("function, words, args", REFUSED)
def test_a_refusal_names_its_line(function, words, args):
    with pytest.raises(gyre.CompileError) as caught:
        gyre.jit(function, device="cpu")(*args)
    assert words in caught.value.problem
    assert_is_at_the_marked_line(caught.value, function)


@pytest.mark.parametrize("function, words, args", FAULTING)
def test_a_fault_names_its_line_even_after_pickling(device, function, words, args):
    for jitted in gyre.jit(function), pickle.loads(pickle.dumps(gyre.jit(function))):
        with pytest.raises(gyre.Fault) as caught:
            jitted.using(device=device)(*args)
        assert words in caught.value.problem
        assert_is_at_the_marked_line(pickle.loads(pickle.dumps(caught.value)), function)


def test_a_race_names_its_line():
    def racing(x):
        for i in gyre.parallel(len(x)):
            x[i // 2] = i  # here

    with pytest.raises(gyre.Fault, match="race") as caught:
        gyre.jit(racing, device=gyre.Device("cpu", check_races=True))(X.copy())
    assert_is_at_the_marked_line(caught.value, racing)


def test_all_mistakes_are_reported_together():
    @gyre.jit
    def careless(x):
        y = x * 2
        x[0] = y[0]
        x[1] = math.sqrt(x)

    with pytest.raises(gyre.CompileError) as caught:
        careless(X)
    assert [error.source_line.strip() for error in (caught.value, *caught.value.others)] == [
        "y = x * 2",
        "x[1] = math.sqrt(x)",
    ]


def test_text_names_the_python_line_that_it_came_from():
    line = inspect.currentframe().f_lineno
    module = gyre.compile("""
        kernel fine(x: mut [f32]) for i in len(x) { x[i] = 1; }
        kernel past(x: mut [f32]) for i in len(x) { x[i + 1] = 1; }""")
    with pytest.raises(gyre.Fault) as caught:
        pickle.loads(pickle.dumps(module)).past.using(device="cpu")(X.copy())
    assert caught.value.location[:2] == ("<text>", 3)
    assert f"{__file__}:{line + 3}" in str(caught.value)


@pytest.mark.parametrize(
    "misuse, words",
    [
        (lambda: gyre.jit(5), "what `gyre.jit` decorates"),
        (lambda: gyre.jit(lambda x: x)(1), "plain `def`"),
        (lambda: gyre.jit(assertion)(), "missing a required argument"),
        (lambda: gyre.jit(assertion)({1: 2}), "`x` was given a dict"),
        (lambda: gyre.jit(assertion)(np.zeros(2, complex)), "complex128"),
        (lambda: gyre.jit(assertion).ptx(), "has no types until"),
        (lambda: gyre.jit(integer_division)(2**70), "`n`"),
        (lambda: gyre.jit(index_after_the_loop)([1.0]), "pass an array"),
    ],
)
def test_misuse_gets_an_error_of_gyres(misuse, words):
    with pytest.raises(gyre.Error, match=words):
        misuse()


def test_a_function_with_no_source_says_so():
    made = {}
    exec("def f(x):\n    return x", made)
    with pytest.raises(gyre.CompileError, match="cannot find the source of `f`"):
        gyre.jit(made["f"])(1)
