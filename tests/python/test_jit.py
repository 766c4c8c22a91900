"""Decorated functions mean what they mean in plain Python."""

import math
from collections import namedtuple

import numpy as np
import pytest
from plain import agrees

import gyre

RANDOM = np.random.default_rng(7)
FLOATS = RANDOM.normal(size=37).astype(np.float32)
GRID = RANDOM.random((9, 7)).astype(np.float32)
WHOLE = RANDOM.integers(-50, 50, 41).astype(np.int32)
KEYS = RANDOM.integers(0, 6, 200)
OFFSETS, TARGETS = np.array([0, 2, 3, 4, 6, 7, 7, 7], np.uint32), np.array([1, 2, 2, 3, 4, 0, 5], np.uint32)
STEPS = ((0, 1), (1, 0), (0, -1), (-1, 0))
WEIGHTS = np.array([0.25, 0.5, 0.25], np.float32)
Physics = namedtuple("Physics", "gravity dt")
CASES = []


def case(*args, rtol=0.0, **kwargs):
    def add(function):
        jitted = function if isinstance(function, gyre.Jitted) else gyre.jit(function)
        CASES.append(pytest.param(jitted, args, kwargs, rtol, id=f"{jitted.name}-{len(CASES)}"))
        return jitted

    return add


@gyre.jit
def mean_of_neighbours(a, y, x):
    return (a[y - 1, x] + a[y + 1, x] + a[y, x - 1] + a[y, x + 1]) / 4


@case(GRID)
@case(GRID.astype(np.float64).T, tolerance=1e-2)
def settle(start, tolerance=1e-3):
    h, w = start.shape
    heat, spare = start.copy(), start.copy()
    rounds, moved = 0, math.inf
    while moved > tolerance:
        moved = 0.0
        for y, x in gyre.parallel(range(1, h - 1), range(1, w - 1)):
            v = mean_of_neighbours(heat, y, x)
            moved = max(moved, abs(v - heat[y, x]))
            spare[y, x] = v
        heat, spare = spare, heat
        rounds += 1
    return heat, rounds


@case(2.5, FLOATS, FLOATS * 2)
@case(np.float64(0.1), FLOATS, FLOATS * 2)
@case(3, WHOLE, WHOLE[::-1])
@case(3, WHOLE[:0], WHOLE[:0])
def saxpy(a, x, y):
    for i in gyre.parallel(len(y)):
        y[i] += a * x[i]


@case(GRID, np.zeros_like(GRID), 3)
@case(GRID, np.zeros_like(GRID), 0)
def arguments_change_places(a, b, steps):
    for _ in range(steps):
        for y, x in gyre.parallel(*a.shape):
            b[y, x] = a[y, x] * 0.5 + a[(y + 1) % a.shape[0], (x - 1) % a.shape[1]]
        a, b = b, a
    return a


@case(RANDOM.random((60, 3)).astype(np.float32), 4, rtol=1e-4)
def k_means(points, k):
    n, d = points.shape
    centres = points[:k].copy()
    labels = np.full(n, -1, np.int32)
    changed = 1
    while changed:
        changed = 0
        sums, counts = np.zeros((k, d), np.float32), np.zeros(k, np.int32)
        for i in gyre.parallel(n):
            best, least = 0, math.inf
            for c in range(k):
                distance = 0.0
                for j in range(d):
                    distance += (points[i, j] - centres[c, j]) ** 2
                if distance < least:
                    best, least = c, distance
            if labels[i] != best:
                changed += 1
                labels[i] = best
            counts[best] += 1
            for j in range(d):
                sums[best, j] += points[i, j]
        for c, j in gyre.parallel(k, d):
            if counts[c] > 0:
                centres[c, j] = sums[c, j] / counts[c]
    return centres, labels


@case(OFFSETS, TARGETS, 0)
@case(OFFSETS.astype(np.int64), TARGETS.astype(np.int32), 3)
def search(offsets, targets, source):
    depth = np.full(len(offsets) - 1, -1, np.int32)
    depth[source] = 0
    frontier = gyre.Queue([source], len(depth))
    level = 0
    while len(frontier) > 0:
        level += 1
        for v in gyre.parallel(frontier):
            for e in gyre.parallel(range(offsets[v], offsets[v + 1])):
                if gyre.atomic_cas(depth, targets[e], -1, level) == -1:
                    frontier.push(targets[e])
    return depth, level


@case(RANDOM.random((12, 3)), RANDOM.random(12), Physics(1.0, 0.01), rtol=1e-12)
def attract(position, mass, physics):
    pull = np.empty_like(position)
    for i in gyre.parallel(len(mass)):
        total = np.zeros(3)
        x, y, z = position[i]
        for j in range(len(mass)):
            dx, dy, dz = position[j, 0] - x, position[j, 1] - y, position[j, 2] - z
            strength = physics.gravity * mass[j] / math.sqrt(dx * dx + dy * dy + dz * dz + 1e-3) ** 3
            total[0] += dx * strength
            total[1] += dy * strength
            total[2] += dz * strength
        pull[i] = total
    return pull


@case(GRID, rtol=1e-5)
def softmax(a):
    out = np.empty_like(a)
    for row in gyre.parallel(a.shape[0]):
        top, total = -math.inf, 0.0
        for j in gyre.parallel(a.shape[1]):
            top = max(top, a[row, j])
        for j in gyre.parallel(a.shape[1]):
            total += np.exp(a[row, j] - top)
        for j in gyre.parallel(a.shape[1]):
            out[row, j] = np.exp(a[row, j] - top) / total
    return out


@case(WHOLE)
@case(WHOLE.astype(np.int8))
@case(WHOLE.astype(np.uint64))
def every_reduction(x):
    total, less, either, both, odd, low, high, found = 5, 0, 0, 127, 0, 100, 0, False
    for i in gyre.parallel(x.size):
        total += x[i]
        less -= int(x[i] % 100)
        either |= x[i]
        both &= x[i] | 3
        odd ^= x[i]
        low = min(low, x[i])
        high = max(x[i], high)
        found |= x[i] == 7
    return total, less, either, both, odd, low, high, found


@case(KEYS, np.uint8)
@case(KEYS, np.int64)
@case(KEYS, np.float32)
@case(KEYS, np.float16)
def shared_elements(keys, dtype):
    counts, last = np.zeros(6, dtype), np.zeros(6, dtype)
    for i in gyre.parallel(len(keys)):
        counts[keys[i]] += 1
        last[keys[i]] = max(last[keys[i]], i)
    return counts, last


@case(GRID, rtol=1e-5)
def sums_along_axes(a):
    rows, columns, total = np.zeros(a.shape[0], a.dtype), np.zeros(a.shape[1]), np.zeros(1)
    for y, x in gyre.parallel(a.shape):
        rows[y] += a[y, x]
        columns[x] = columns[x] + a[y, x]
        total[0] -= a[y, x]
    return rows, columns, total


@case(WHOLE, 7)
@case(WHOLE, -7)
@case(FLOATS, -0.3)
@case(WHOLE.astype(np.uint8), np.int8(-3))
def division(x, by):
    floors, rests, exact = np.zeros(len(x)), np.zeros(len(x)), np.zeros(len(x))
    for i in gyre.parallel(len(x)):
        floors[i], rests[i], exact[i] = x[i] // by, x[i] % by, x[i] / by
    return floors, rests, exact


@case(GRID, 2, 100)
@case(GRID, -3, -1)
@case(GRID, 5, 2)
def slices(a, start, stop):
    part = a[start:stop, 1:-1]
    total = 0
    for _ in gyre.parallel(part.size):
        total += 1
    a[0] = 3
    a[1:, -1] = a[:-1, 0]
    a.T[2, :] = a[-2, -1]
    return part.copy(), total, a.T.copy(), a[-1], len(part)


@gyre.jit
def escape(c_re, c_im, limit=30):
    re = im = 0.0
    for step in range(limit):
        re, im = re * re - im * im + c_re, 2 * re * im + c_im
        if re * re + im * im > 4:
            return step
    return -1


@case(8, 11)
def mandelbrot(h, w):
    picture = np.zeros((h, w), dtype=np.int16)
    for y, x in gyre.parallel(h, w):
        picture[y, x] = escape(c_im=2 * y / h - 1, c_re=3 * x / w - 2)
    return picture


@case(30)
def collatz(n):
    steps = np.zeros(n, int)
    for i in gyre.parallel(range(n - 1, 0, -2)):
        v = i
        while True:
            if v == 1:
                break
            steps[i] += 1
            if v % 2 == 0:
                v >>= 1
                continue
            v = 3 * v + 1
    return steps


@case(GRID > 0.5, 3)
def life(cells, generations):
    h, w = cells.shape
    for _ in range(generations):
        following = np.zeros_like(cells)
        for y, x in gyre.parallel(h, w):
            around = 0
            for dy, dx in STEPS:
                if 0 <= y + dy < h and 0 <= x + dx < w and cells[y + dy, x + dx]:
                    around += 1
            following[y, x] = around == 1 or (cells[y, x] and around in (2, 3))
        cells = following
    return cells


@case(FLOATS)
def constant_arrays(x):
    out = np.zeros(len(x) - 2, x.dtype)
    for i in gyre.parallel(len(out)):
        for k, weight in enumerate(WEIGHTS):
            out[i] += weight * x[i + k]
    return out


@case(FLOATS, 0.5)
@case(FLOATS, 9)
def first_above(x, limit):
    for i in range(len(x)):
        if x[i] > limit:
            return i, True
    return -1, False


@case(FLOATS, None)
@case(FLOATS, FLOATS)
def optional_argument(x, bias):
    for i in gyre.parallel(len(x)):
        x[i] = x[i] if bias is None else x[i] + bias[i]
    return x


@case(np.abs(FLOATS) / 4 + 0.01, rtol=1e-6)
def maths(x):
    out = np.zeros((len(x), 12))
    for i in gyre.parallel(len(x)):
        v = x[i]
        out[i, :6] = math.sin(v), math.log(v, 3), math.hypot(v, 2), math.floor(v * 9), math.gamma(v), math.erfc(v * 9)
        out[i, 6:] = np.tanh(v), np.arctan2(v, -1), np.log10(v), np.ceil(v), v**0.3, round(v * 10)
    return out


@case(WHOLE)
def standard_pipelines(x):
    ordered = gyre.std.sort(x)
    sums = gyre.std.inclusive_scan(ordered)
    return gyre.std.unique(ordered), sums, gyre.std.sum(x) + 1


@case(20, rtol=1e-6)
def random_numbers(n):
    out = np.zeros((n, 2), np.float32)
    for i in gyre.parallel(n):
        out[i, 0], out[i, 1] = gyre.std.uniform(1, i), gyre.std.normal(2, i)
    return out


TEXT = gyre.compile("""
  struct Pair { a: f32, b: f32 }
  fn twice(p: Pair) -> f32 { return p.a + p.b; }
  kernel double(x: mut [f32]) for i in len(x) { x[i] = twice(Pair { a: x[i], b: x[i] }); }
  pipeline turned<T>(a: [T; h, w]) -> (b: [T; w, h], corner: T) { copy(b, transposed(a)); corner = a[0, 0]; }""")


@case(FLOATS, GRID)
def entries_from_text(x, a):
    for _ in range(2):
        TEXT.double(x)
    b, corner = TEXT.turned(a)
    return b, corner, TEXT.turned(b).b


@case(KEYS)
def atomics(keys):
    counts, places, low = np.zeros(6, np.int32), np.zeros((6, len(keys)), np.int32), np.full(1, 99.0)
    for i in gyre.parallel(len(keys)):
        places[keys[i], gyre.atomic_add(counts, keys[i], 1)] = 1
        gyre.atomic_min(low, 0, keys[i] + 0.5)
    return counts, places, low, gyre.atomic_exchange(counts, 0, -1)


@case(RANDOM.integers(0, 4, (6, 5)), RANDOM.integers(0, 4, (5, 3)))
def product(a, b):
    assert a.shape[1] == b.shape[0], "the shapes do not match"
    c = np.zeros((a.shape[0], b.shape[1]), a.dtype)
    for i, j in gyre.parallel(c.shape):
        for left, right in zip(a[i], b[:, j], strict=True):
            c[i, j] += left * right
    return c


@case(b"12345", b"9")
@case(b"7", b"65536")
def bytes_give_ints(first, second):
    if len(first) < len(second):
        first, second = second, first
    number, total = 0, 0
    for place, digit in enumerate(first, 1):
        number = number * 10 + (digit - ord("0")) * place
    for i in gyre.parallel(len(first)):
        total += first[i] * second[0]
    return number, total


@case(FLOATS, 3)
def counted_arrays(x, n):
    return np.arange(len(x)), np.arange(n, -9, -2, dtype=np.float32), np.round(x[0] * 9), x[1].item() / 3


@pytest.mark.parametrize("function, args, kwargs, rtol", CASES)
def test_a_function_agrees_with_plain_python(device, function, args, kwargs, rtol):
    agrees(function, device, *args, rtol=rtol, **kwargs)


@pytest.mark.parametrize("function, args, kwargs, rtol", CASES)
def test_a_function_has_no_race(function, args, kwargs, rtol):
    agrees(function, gyre.Device("cpu", check_races=True), *args, rtol=rtol, **kwargs)


@gyre.jit
def mixed(a, b):
    return a + b, a * 2, a / b, a * 0.5, a < b, -(a // b)


NUMBERS = [3, 2.5, *(kind(3) for kind in (np.int8, np.uint8, np.int32, np.uint64, np.float16, np.float32, np.float64))]


@pytest.mark.parametrize("a", NUMBERS, ids=lambda number: type(number).__name__)
def test_results_have_numpys_types(device, a):
    for b in NUMBERS:
        got, expected = agrees(mixed, device, a, b)
        assert list(map(type, got)) == list(map(type, expected))


def test_a_variable_has_its_final_type_from_the_start(device):
    @gyre.jit
    def total(x):
        sum = 0
        for i in range(len(x)):
            sum += x[i]
        return sum

    assert repr(total.using(device=device)(FLOATS[:0])) == "np.float32(0.0)"


def test_an_int_wraps_and_a_float_error_is_a_value(device):
    @gyre.jit
    def extremes(n, x):
        return n * n * n, 1 / x, math.sqrt(x - 1), math.log(x)

    cube, inverse, root, logarithm = extremes.using(device=device)(2**21, 0.0)
    assert (cube, inverse, math.isnan(root), logarithm) == (-(2**63), math.inf, True, -math.inf)


def test_an_atomic_keeps_what_its_operand_did_to_the_element(device):
    def bump(a):
        a[0] += 1
        return 10

    @gyre.jit(device=device)
    def count(a):
        for _ in gyre.parallel(3):
            a[0] += bump(a)

    a = np.zeros(1, np.int32)
    count(a)
    assert a[0] == 33


def test_a_bytearray_is_written_with_ints_that_fit(device):
    @gyre.jit
    def halve_or_not(data, by):
        for i in gyre.parallel(len(data)):
            data[i] = data[i] * 2 // by

    data = bytearray([200, 9])
    halve_or_not.using(device=device)(data, 4)
    assert list(data) == [100, 4]
    with pytest.raises(gyre.Fault, match="too large"):
        halve_or_not.using(device=device)(bytearray([200]), 1)


def test_print_writes_what_python_writes(device, capsys):
    @gyre.jit
    def talk(x):
        for i in range(2):
            print("item", i, x[i] > 0, x[i] / 2)
        print(f"all {len(x)} {{done}}")

    talk.python(WHOLE)
    expected = capsys.readouterr().out
    talk.using(device=device)(WHOLE)
    assert capsys.readouterr().out == expected


def test_a_queue_that_is_passed_in_is_changed(device):
    @gyre.jit
    def odd_ones(x, found):
        for i in gyre.parallel(len(x)):
            if x[i] % 2:
                gyre.push(found, x[i])
        return len(found)

    queues = [gyre.Queue(np.array([1000], np.int32), 99) for _ in range(2)]
    assert odd_ones.python(WHOLE, queues[0]) == odd_ones.using(device=device)(WHOLE, queues[1])
    assert sorted(queues[0].waiting) == sorted(queues[1].waiting)
