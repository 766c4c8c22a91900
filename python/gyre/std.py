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
    return Module(lambda: _native.load(f"std.{name}", None, 1))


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
search_sorted = Entry(_module("search"), "search_sorted")
hash_set = Entry(_module("hash"), "hash_set")
in_set = Entry(_module("hash"), "in_set")
edges_to_csr = Entry(_module("csr"), "edges_to_csr")
transpose = Entry(_module("csr"), "transpose")
bfs = Entry(_module("graph"), "bfs")
bfs_push_pull = Entry(_module("graph"), "bfs_push_pull")
sssp = Entry(_module("graph"), "sssp")
components = Entry(_module("graph"), "components")
pagerank = Entry(_module("graph"), "pagerank")
