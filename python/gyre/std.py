"""The pipelines of the standard modules. Each is compiled at its first call, for the types that it is given."""

import functools

from gyre import _native
from gyre._random import normal as normal
from gyre._random import normals as normals
from gyre._random import random_bits as random_bits
from gyre._random import uniform as uniform
from gyre._random import uniforms as uniforms
from gyre.program import Entry, Module


@functools.cache
def _module(name: str) -> Module:
    module = Module(lambda: _native.load(f"std.{name}", None, 1))
    module._standard_name = f"std.{name}"
    return module


reduce = Entry(_module("reduce"), "reduce")
sum = Entry(_module("reduce"), "sum")
minimum = Entry(_module("reduce"), "minimum")
maximum = Entry(_module("reduce"), "maximum")
inclusive_scan = Entry(_module("scan"), "inclusive_scan")
exclusive_scan = Entry(_module("scan"), "exclusive_scan")
select_if = Entry(_module("select"), "select_if")
unique = Entry(_module("select"), "unique")
histogram = Entry(_module("histogram"), "histogram")
histogram_even = Entry(_module("histogram"), "histogram_even")
sort = Entry(_module("sort"), "sort")
sort_pairs = Entry(_module("sort"), "sort_pairs")
argsort = Entry(_module("sort"), "argsort")
search_sorted = Entry(_module("search"), "search_sorted")
merge = Entry(_module("merge"), "merge")
merge_pairs = Entry(_module("merge"), "merge_pairs")
reduce_by_key = Entry(_module("segments"), "reduce_by_key")
segmented_reduce = Entry(_module("segments"), "segmented_reduce")
segmented_inclusive_scan = Entry(_module("segments"), "segmented_inclusive_scan")
segmented_exclusive_scan = Entry(_module("segments"), "segmented_exclusive_scan")
segmented_sort = Entry(_module("segments"), "segmented_sort")
segmented_sort_pairs = Entry(_module("segments"), "segmented_sort_pairs")
sort_along = Entry(_module("segments"), "sort_along")
argsort_along = Entry(_module("segments"), "argsort_along")
hash_set = Entry(_module("hash"), "hash_set")
in_set = Entry(_module("hash"), "in_set")
group_by = Entry(_module("table"), "group_by")
join = Entry(_module("table"), "join")
edges_to_csr = Entry(_module("csr"), "edges_to_csr")
transpose = Entry(_module("csr"), "transpose")
bfs = Entry(_module("graph"), "bfs")
bfs_push_pull = Entry(_module("graph"), "bfs_push_pull")
sssp = Entry(_module("graph"), "sssp")
components = Entry(_module("graph"), "components")
pagerank = Entry(_module("graph"), "pagerank")
bfs_tree = Entry(_module("graph"), "bfs_tree")
bfs_many = Entry(_module("graph"), "bfs_many")
bfs_nearest = Entry(_module("graph"), "bfs_nearest")
shortest_paths = Entry(_module("graph"), "shortest_paths")
shortest_paths_many = Entry(_module("graph"), "shortest_paths_many")
shortest_paths_nearest = Entry(_module("graph"), "shortest_paths_nearest")
integer_paths = Entry(_module("graph"), "integer_paths")
integer_paths_many = Entry(_module("graph"), "integer_paths_many")
integer_paths_nearest = Entry(_module("graph"), "integer_paths_nearest")
strong_components = Entry(_module("graph"), "strong_components")
topological_levels = Entry(_module("graph"), "topological_levels")
topological_order = Entry(_module("graph"), "topological_order")
core_numbers = Entry(_module("graph"), "core_numbers")
triangles = Entry(_module("graph"), "triangles")
