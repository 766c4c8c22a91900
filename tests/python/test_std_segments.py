"""Merges, and the primitives on segments, against NumPy."""

import itertools

import numpy as np
import pytest

import gyre
from gyre import std

# Maps v -> a * v + b, whose composition is associative and not commutative.
THEN = "|f, g| [f[0] * g[0], f[1] * g[0] + g[1]]"


def assert_same(got, wanted):
    """Bit for bit, so that the order of -0 and 0 shows whether a sort is stable."""
    np.testing.assert_array_equal(got, wanted, strict=True)
    assert got.tobytes() == wanted.tobytes()


def some_keys(random, dtype, shape):
    """With many ties, and for floats NaN, infinities and both zeros."""
    keys = random.integers(-300, 300, shape).astype(dtype)
    if keys.dtype.kind != "f":
        return keys
    odd = random.choice(np.array([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0], dtype), shape)
    return np.where(random.random(shape) < 0.3, odd, keys)


def some_offsets(random, dtype="i8"):
    """No segments, empty ones, short ones, the first that is not short, one of several tiles, and mixtures."""
    mixed = random.permutation(np.r_[random.integers(0, 3, 600), 9000, 33, 500])
    for lengths in [], [0], [0, 0, 0], [1], [0, 32, 0], [33], random.integers(0, 9, 1200), [9000], mixed:
        yield np.cumsum([0, *lengths]).astype(dtype)


def segments(x, offsets):
    return [x[start:end] for start, end in itertools.pairwise(offsets)]


def joined(parts, like):
    return np.concatenate([like[:0], *parts])


@pytest.mark.parametrize("dtype", ["u1", "i4", "f4", "f8"])
def test_merges_are_stable(device, dtype):
    random = np.random.default_rng(1)
    for lengths in (0, 0), (0, 5), (5, 0), (1, 1), (3840, 3840), (9001, 3), (2, 9001), (5000, 7001):
        a, b = (np.sort(some_keys(random, dtype, length), kind="stable") for length in lengths)
        both = np.concatenate([a, b])
        order = np.argsort(both, kind="stable")
        assert_same(std.merge.using(device=device)(a, b), both[order])
        keys, values = std.merge_pairs.using(device=device)(a, np.arange(len(a)), b, np.arange(len(a), len(both)))
        assert_same(keys, both[order])
        assert_same(values, order)


@pytest.mark.parametrize("words", [3, 300])
def test_merges_take_any_element_and_order(device, words):
    both = np.random.default_rng(2).integers(0, 50, (1500, words), "u4")
    a, b = (part[np.argsort(~part[:, 0], kind="stable")] for part in np.split(both, [900]))
    merged = std.merge.using(device=device)(a, b, T=f"[u32; {words}]", before="|p, q| q[0] < p[0]")
    assert_same(merged, both[np.argsort(~both[:, 0], kind="stable")])


def test_merges_refuse_bad_input(device):
    merge = std.merge.using(device=device)
    rising = np.arange(8000, dtype="i4")
    unsorted = [rising[::-1].copy(), np.random.default_rng(3).permutation(rising)]
    # One pair out of order: at the ends, and around where lanes and tiles meet.
    unsorted += [np.where(rising == at, at - 2, rising) for at in (1, 15, 1920, 3839, 3840, 3841, 7999)]
    for bad, good in itertools.product(unsorted, [rising[:0], rising]):
        for a, b in (bad, good), (good, bad):
            with pytest.raises(gyre.Error, match="must be sorted"):
                merge(a, b)
    with pytest.raises(gyre.Error, match="a value for each key"):
        std.merge_pairs.using(device=device)(rising, np.arange(8001), rising, np.arange(7999))


def test_runs_of_keys_are_reduced(device):
    reduce_by_key = std.reduce_by_key.using(device=device)
    random = np.random.default_rng(4)
    for offsets in some_offsets(random):
        starts = np.unique(offsets)[:-1]
        names = np.resize([np.nan, 0, 1.5], len(starts))
        keys = np.repeat(names, np.diff(np.unique(offsets)))
        values = random.integers(-1000, 1000, len(keys))
        for op, ufunc in ("add", np.add), ("min", np.minimum):
            unique_keys, totals = reduce_by_key(keys, values, op=op)
            assert_same(unique_keys, names)
            assert_same(totals, ufunc.reduceat(values, starts))
    unique_keys, totals = reduce_by_key([11, 12, 25, 13], [1, 2, 4, 8], same="|a, b| a / 10 == b / 10")
    assert (unique_keys.tolist(), totals.tolist()) == ([11, 25, 13], [3, 4, 8])


@pytest.mark.parametrize(("dtype", "offset_type"), [("u1", "i8"), ("i8", "u4"), ("f4", "i2")])
def test_segments_are_reduced_and_scanned(device, dtype, offset_type):
    random = np.random.default_rng(5)
    for offsets in some_offsets(random, offset_type):
        x = random.integers(1, 200, offsets[-1]).astype(dtype)  # Whole, so floats add exactly in any order.
        parts = segments(x, offsets)
        reduce = std.segmented_reduce.using(device=device)
        assert_same(reduce(x, offsets, 0), np.array([part.sum(dtype=dtype) for part in parts], dtype))
        assert_same(reduce(x, offsets, 7, op="min"), np.array([min(part, default=7) for part in parts], dtype))
        sums = joined([part.cumsum(dtype=dtype) for part in parts], x)
        assert_same(std.segmented_inclusive_scan.using(device=device)(x, offsets), sums)
        assert_same(std.segmented_exclusive_scan.using(device=device)(x, offsets, 5), sums - x + 5)


def test_op_need_not_be_commutative(device):
    def then(f, g):
        return [f[0] * g[0] % 2**32, (f[1] * g[0] + g[1]) % 2**32]

    offsets = np.array([0, 3, 5000, 5001, 9000])
    x = np.random.default_rng(6).integers(0, 2**32, (9000, 2), "u4") | 1
    parts = segments(x.tolist(), offsets)
    through = [f for part in parts for f in itertools.accumulate(part, then)]
    before = [f for part in parts for f in itertools.accumulate(part[:-1], then, initial=[3, 4])]
    totals = [through[end - 1] for end in offsets[1:]]
    maps = {"T": "[u32; 2]", "op": THEN}
    assert std.segmented_inclusive_scan.using(device=device)(x, offsets, **maps).tolist() == through
    assert std.segmented_exclusive_scan.using(device=device)(x, offsets, [3, 4], **maps).tolist() == before
    assert std.segmented_reduce.using(device=device)(x, offsets, [1, 0], **maps).tolist() == totals
    keys = np.repeat(np.arange(4), np.diff(offsets))
    assert std.reduce_by_key.using(device=device)(keys, x, V="[u32; 2]", op=THEN)[1].tolist() == totals


def test_floats_have_the_same_bits_on_both_devices(device):
    x = np.random.default_rng(7).standard_normal(50_000, "f4")
    offsets = np.array([0, 7, 40_000, 50_000])
    scan = std.segmented_inclusive_scan
    assert_same(scan.using(device=device)(x, offsets), scan.using(device="cpu")(x, offsets))


@pytest.mark.parametrize(("dtype", "offset_type"), [("i1", "u4"), ("f4", "i8")])
def test_segments_are_sorted(device, dtype, offset_type):
    random = np.random.default_rng(8)
    for offsets in some_offsets(random, offset_type):
        keys = some_keys(random, dtype, offsets[-1])
        places = np.arange(len(keys))
        order = joined([part[np.argsort(keys[part], kind="stable")] for part in segments(places, offsets)], places)
        assert_same(std.segmented_sort.using(device=device)(keys, offsets), keys[order])
        sorted_keys, moved = std.segmented_sort_pairs.using(device=device)(keys, places, offsets)
        assert_same(sorted_keys, keys[order])
        assert_same(moved, order)


@pytest.mark.parametrize("segment_count", [256, 257, 65_537])
def test_every_byte_of_a_segments_number_counts(device, segment_count):
    offsets = np.r_[0, np.full(segment_count - 1, 40), 80]
    keys = np.arange(80, 0, -1, "i1")
    assert_same(std.segmented_sort.using(device=device)(keys, offsets), np.r_[keys[39::-1], keys[:39:-1]])


@pytest.mark.parametrize("offsets", [[], [0], [1, 3], [0, 2], [0, 4], [0, 2, 1, 3], [0, -1, 3], [-1, 3], [0, 9, 3]])
def test_bad_offsets_are_faults(device, offsets):
    x, offsets = np.ones(3, "f4"), np.array(offsets, "i8")
    for entry, arguments in [
        (std.segmented_reduce, (x, offsets, 0)),
        (std.segmented_inclusive_scan, (x, offsets)),
        (std.segmented_exclusive_scan, (x, offsets)),
        (std.segmented_sort, (x, offsets)),
        (std.segmented_sort_pairs, (x, np.arange(3), offsets)),
    ]:
        with pytest.raises(gyre.Error, match="offsets must"):
            entry.using(device=device)(*arguments)


def test_each_key_needs_a_value(device):
    with pytest.raises(gyre.Error, match="a value for each key"):
        std.reduce_by_key.using(device=device)(np.ones(3), np.arange(4))
    with pytest.raises(gyre.Error, match="a value for each key"):
        std.segmented_sort_pairs.using(device=device)(np.ones(3, "f4"), np.arange(4), np.array([0, 3]))


@pytest.mark.parametrize("dtype", ["i2", "f4"])
def test_rows_and_columns_are_sorted(device, dtype):
    sort_along, argsort_along = std.sort_along.using(device=device), std.argsort_along.using(device=device)
    random = np.random.default_rng(9)
    for shape in (0, 0), (0, 40), (3, 0), (1, 1), (32, 33), (257, 40), (2, 4500):
        a = some_keys(random, dtype, shape)
        for view, axis in (a, 0), (a, 1), (a.T, -1), (a[::-1, ::2], -2), (np.broadcast_to(a[:1], shape), -1):
            assert_same(sort_along(view, axis), np.sort(view, axis, kind="stable"))
            assert_same(argsort_along(view, axis), np.argsort(view, axis, kind="stable"))
    assert_same(sort_along(a), np.sort(a, kind="stable"))
    for axis in 2, -3:
        with pytest.raises(gyre.Error, match="the axis must be"):
            sort_along(a, axis)


def test_bools_are_counted(device):
    for length in 0, 1, 9001:
        x = np.random.default_rng(10).random(length) < 0.5
        assert std.sum.using(device=device)(x) == x.sum()
