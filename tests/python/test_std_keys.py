"""Sorts, searches, sets and tables with keys of every kind, against NumPy and plain Python."""

import numpy as np
import pytest

import gyre

TYPES = """
    struct Mixed { flag: bool, level: f32, id: i64, tag: u8 }
    struct Pair { a: i16, b: i32 }
    struct Nested { pair: Pair, rest: [f16; 3] }
"""
PAIR = np.dtype([("a", "i2"), ("b", "i4")], align=True)
KINDS = {
    "bool": np.dtype(bool),
    "u32": np.dtype("u4"),
    "i64": np.dtype("i8"),
    "f64": np.dtype("f8"),
    "[u8; 5]": np.dtype(("u1", 5)),
    "[i32; 3]": np.dtype(("i4", 3)),
    "[u64; 2]": np.dtype(("u8", 2)),
    "Pair": PAIR,
    "Mixed": np.dtype([("flag", "?"), ("level", "f4"), ("id", "i8"), ("tag", "u1")], align=True),
    "Nested": np.dtype([("pair", PAIR), ("rest", "f2", 3)], align=True),
}
# Empty, within a warp, what one group sorts, just past that, and several tiles.
LENGTHS = [0, 1, 30, 1000, 2049, 20_001]
by_kind = pytest.mark.parametrize("kind", KINDS)


def columns(keys):
    """A view of each scalar of the keys, in their order."""
    if keys.dtype.names:
        return [column for name in keys.dtype.names for column in columns(keys[name])]
    return [keys] if keys.ndim == 1 else [column for i in range(keys.shape[1]) for column in columns(keys[:, i])]


def random_keys(kind, length, seed=0):
    """Few values for each scalar, the ends among them, so that keys often tie and often differ only late."""
    random = np.random.default_rng([seed, length])
    keys = np.zeros(length, KINDS[kind])
    many = 600 if len(columns(keys)) == 1 else 1
    for column in columns(keys):
        if column.dtype.kind == "f":
            values = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, *random.standard_normal(many)]
        elif column.dtype.kind == "b":
            values = [False, True]
        else:
            ends = np.iinfo(column.dtype)
            values = [ends.min, ends.max, 0, *random.integers(ends.min, ends.max, many, column.dtype).tolist()]
        column[:] = random.choice(np.array(values, column.dtype), length)
    return keys


def plain(keys):
    """Tuples that Python compares as Gyre should compare the keys."""
    parts = [[(v != v, 0 if v != v else v) for v in column.tolist()] for column in columns(keys)]
    return list(zip(*parts, strict=True))


def compiled(device, kind, text):
    uses = "".join(f"use std.{name};" for name in ("hash", "merge", "search", "select", "sort", "table"))
    return gyre.compile(f"{uses} {TYPES} type K = {kind}; {text}", device=device).p


@by_kind
def test_keys_are_sorted_searched_and_merged_in_the_order_of_their_fields(device, kind):
    run = compiled(
        device,
        kind,
        """pipeline p(x: [K], y: [K]) -> (ordered: [K], order: [i64], once: [K], places: [u64], both: [K]) {
             ordered = sort(x);
             order = argsort(x);
             once = unique(ordered);
             places = search_sorted(once, y);
             both = merge(ordered, sort(y));
           }""",
    )
    for length in LENGTHS:
        x, y = random_keys(kind, length), random_keys(kind, 50, 1)
        got = run(x, y)
        keys = plain(x)
        assert got.order.tolist() == sorted(range(length), key=keys.__getitem__)
        for ordered, original in zip(columns(got.ordered), columns(x[got.order]), strict=True):
            assert ordered.tobytes() == original.tobytes()
        assert plain(got.once) == sorted(set(keys))
        assert got.places.tolist() == [sum(key < value for key in plain(got.once)) for value in plain(y)]
        assert plain(got.both) == sorted(keys + plain(y))


@pytest.mark.parametrize("width", [1, 4, 5, 40])
@pytest.mark.parametrize("length", [700, 9000])
def test_values_of_any_size_follow_the_lowest_bytes_of_their_keys(device, width, length):
    random = np.random.default_rng(width)
    keys = random.integers(1 << 64, size=length, dtype="u8")
    values = random.integers(1 << 32, size=(length, width), dtype="u4")
    for count in 0, 1, 2, 5, 8, 9:
        got = gyre.std.sort_pairs.using(device=device)(keys, values, count, V=f"[u32; {width}]")
        order = np.argsort(keys & np.uint64((1 << 8 * min(count, 8)) - 1), kind="stable")
        np.testing.assert_array_equal(got.sorted_keys, keys[order])
        np.testing.assert_array_equal(got.sorted_values, values[order])


@by_kind
def test_sets_and_maps_know_their_keys_as_they_grow(device, kind):
    run = compiled(
        device,
        kind,
        """kernel add(x: [K], set: mut [SetSlot<K>], map: mut [MapSlot<K, u64>], firsts: mut [MapSlot<K, K>])
               for i in len(x) -> (new: u64 by add) {
             new += u64(insert(set, x[i]));
             map_insert(firsts, x[i], x[i]);
             let (at, is_new) = map_slot(map, x[i]);
             atomic_add(map[at].value, 1);
           }
           kernel look(y: [K], set: [SetSlot<K>], map: [MapSlot<K, u64>], counts: mut [u64]) for i in len(y) {
             let at = map_find(map, y[i]);
             assert(contains(set, y[i]) == (at != NO_SLOT));
             if at != NO_SLOT { counts[i] = map[at].value; }
           }
           pipeline p(x: [K], y: [K])
               -> (new: u64, keys: [K], counts: [u64; len(y)], kept: [K], fixed_count: u64, found: [bool]) {
             var set: [SetSlot<K>; 0];
             var map: [MapSlot<K, u64>; 0];
             var firsts: [MapSlot<K, K>; 0];
             var done: u64 = 0;
             while done < len(x) {
               let part = x[done..min(len(x), 2 * done + 1)];
               make_room(set, new + len(part));
               make_room(map, new + len(part));
               make_room(firsts, new + len(part));
               new += add(part, set, map, firsts);
               done += len(part);
             }
             look(y, set, map, counts);
             keys = set_keys(set);
             let (same_keys, values) = map_items(firsts);
             kept = values;
             let (fixed, count) = hash_set(x);
             fixed_count = count;
             found = in_set(fixed, y);
           }""",
    )
    for length in 0, 1, 30, 5000:
        x, y = random_keys(kind, length), np.concatenate([random_keys(kind, 99, 1), np.zeros(1, KINDS[kind])])
        got = run(x, y.astype(x.dtype))
        keys = plain(x)
        assert got.new == got.fixed_count == len(set(keys))
        assert plain(got.keys) == plain(got.kept) == sorted(set(keys))
        assert got.counts.tolist() == [keys.count(key) for key in plain(y)]
        assert got.found.tolist() == [key in keys for key in plain(y)]


@by_kind
def test_rows_are_grouped_and_joined(device, kind):
    run = compiled(
        device,
        kind,
        """pipeline p(x: [K], values: [i64], y: [K]) -> (keys: [K], sums: [i64], left: [i64], right: [i64]) {
             let (unique_keys, totals) = group_by(x, values);
             let (left_rows, right_rows) = join(x, y);
             keys = unique_keys; sums = totals; left = left_rows; right = right_rows;
           }""",
    )
    for length, others in (0, 0), (0, 5), (5, 0), (1, 1), (3000, 200), (40, 3000):
        x, y = random_keys(kind, length), random_keys(kind, others)
        values = np.random.default_rng(3).integers(-1000, 1000, length)
        got = run(x, values, y)
        sums, rows = {}, {}
        for key, value in zip(plain(x), values.tolist(), strict=True):
            sums[key] = sums.get(key, 0) + value
        for row, key in enumerate(plain(y)):
            rows.setdefault(key, []).append(row)
        assert list(zip(plain(got.keys), got.sums.tolist(), strict=True)) == sorted(sums.items())
        pairs = [(left, right) for left, key in enumerate(plain(x)) for right in rows.get(key, [])]
        assert list(zip(got.left.tolist(), got.right.tolist(), strict=True)) == pairs


@pytest.mark.parametrize(("op", "ufunc"), [("add", np.add), ("min", np.minimum), ("xor", np.bitwise_xor)])
def test_groups_are_combined_past_the_first_part_of_the_rows(device, op, ufunc):
    random = np.random.default_rng(5)
    keys = np.sort(random.integers(1 << 40, size=3000))[
        np.arange(2_200_000) // 1000 + random.integers(9, size=2_200_000)
    ]
    values = random.integers(-1000, 1000, len(keys), "i4")
    got = gyre.std.group_by.using(device=device)(keys, values, op=op)
    order = np.argsort(keys)
    distinct, starts = np.unique(keys[order], return_index=True)
    np.testing.assert_array_equal(got.unique_keys, distinct)
    np.testing.assert_array_equal(got.totals, ufunc.reduceat(values[order], starts))


def test_bools_are_counted_by_group(device):
    got = gyre.std.group_by.using(device=device)(np.array([-0.0, 5, 0.0, 0.0]), np.array([True, False, True, False]))
    assert (got.unique_keys.tobytes(), got.totals.tolist()) == (np.array([0.0, 5]).tobytes(), [2, 0])


def test_a_table_with_no_room_is_a_fault_that_names_the_remedy(device):
    run = compiled(
        device,
        "u32",
        """kernel add(set: mut [SetSlot<K>], n: u32) for i in 0..n { insert(set, i); }
           pipeline p(room: u64, n: u32) { var set: [SetSlot<K>; 0]; make_room(set, room); add(set, n); }""",
    )
    for room, n in (0, 1), (0, 2), (10, 100):
        with pytest.raises(gyre.Error, match="the table is full: call make_room"):
            run(room, n)


def test_a_fixed_set_refuses_a_value_of_another_type(device):
    run = compiled(
        device,
        "Pair",
        "pipeline p(x: [K], y: [[u32; 3]]) { let (set, count) = hash_set(x); let found = in_set(set, y); }",
    )
    with pytest.raises(gyre.Error, match="another type"):
        run(random_keys("Pair", 9), np.zeros((1, 3), "u4"))


def test_narrow_values_are_totalled_in_a_wider_type(device):
    group_by = gyre.std.group_by.using(device=device)
    for dtype, wide in ("i1", "i8"), ("u2", "u8"), ("f2", "f4"):
        totals = group_by(np.zeros(3000, "u1"), np.full(3000, 101, dtype)).totals
        np.testing.assert_array_equal(totals, np.array([303_000], wide), strict=True)


@pytest.mark.parametrize("kind", ["Mixed", "Nested"])
def test_a_record_array_is_a_key_for_the_standard_pipelines(device, kind):
    keys = random_keys(kind, 300)
    assert plain(gyre.std.sort.using(device=device)(keys)) == sorted(plain(keys))
    got = gyre.std.group_by.using(device=device)(keys, np.ones(300, bool))
    assert got.unique_keys.dtype == keys.dtype
    assert got.totals.tolist() == [plain(keys).count(key) for key in sorted(set(plain(keys)))]


def test_records_that_are_no_structs_are_refused(device):
    sort = gyre.std.sort.using(device=device)
    for dtype, problem in [
        ([("a } b", "u4")], "a field named 'a } b'"),
        ([("when", "M8[s]")], "no type like the field type datetime64"),
        ([("a", "u1"), ("b", "u4")], "align=True"),
    ]:
        with pytest.raises(gyre.Error, match=problem):
            sort(np.zeros(2, dtype))
