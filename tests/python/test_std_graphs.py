"""The trees, paths and structure of std.graph against SciPy and NetworkX."""

import functools

import numpy as np
import pytest

import gyre

networkx = pytest.importorskip("networkx")
sparse = pytest.importorskip("scipy.sparse")
csgraph = pytest.importorskip("scipy.sparse.csgraph")

NONE = 2**32 - 1
FAR = 2**64 - 1
STRUCTURE = ["strong_components", "topological_levels", "topological_order", "core_numbers", "triangles"]


@pytest.fixture
def run(device):
    def call(name, *arguments, iteration_limit=None, **named):
        return getattr(gyre.std, name).using(device=device, iteration_limit=iteration_limit)(*arguments, **named)

    return call


def graph_of(vertices, tails, heads, weights=None):
    """Keeps loops and repeated edges."""
    tails, heads = np.asarray(tails, "u4"), np.asarray(heads, "u4")
    weights = np.ones(len(tails)) if weights is None else np.asarray(weights)
    order = np.argsort(tails, kind="stable")
    return gyre.Graph(np.searchsorted(tails[order], np.arange(vertices + 1)).astype("u4"), heads[order], weights[order])


def size_of(graph):
    return len(graph.offsets) - 1


def tails_of(graph):
    return np.repeat(np.arange(size_of(graph)), np.diff(graph.offsets))


def as_networkx(graph, kind):
    made = kind()
    made.add_nodes_from(range(size_of(graph)))
    edges = zip(tails_of(graph).tolist(), graph.targets.tolist(), graph.weights.tolist(), strict=True)
    made.add_weighted_edges_from(edges)
    return made


@functools.cache
def samples():
    """From empty to dense, with loops, repeats, lone vertices and weights of 0. Every other one has a hub."""
    random = np.random.default_rng(5)
    sizes = [(0, 0), (1, 0), (1, 3), (2, 1), (9, 0), (30, 900), (400, 700), (700, 1500)]
    sizes += [(n, int(n * random.uniform(0.5, 4))) for n in random.integers(2, 70, 24).tolist()]
    graphs = []
    for number, (vertices, edges) in enumerate(sizes):
        tails, heads = random.integers(max(vertices, 1), size=(2, edges))
        tails[: number % 2 * edges // 3] = vertices // 2
        graphs.append(graph_of(vertices, tails, heads, random.integers(4, size=edges).astype("f8")))
    return graphs


def starts_in(graph):
    """With a repeat."""
    return np.random.default_rng(1).integers(size_of(graph), size=3)[[0, 1, 2, 0]].tolist() if size_of(graph) else []


def plain_tree(graph, starts, follows=None):
    """The depths and the smallest parents, over the edges that `follows` marks."""
    tails, heads = tails_of(graph), graph.targets
    if follows is not None:
        tails, heads = tails[follows], heads[follows]
    depth, parent = np.full((2, size_of(graph)), NONE)
    if starts:
        matrix = sparse.csr_matrix((np.ones(len(tails)), (tails, heads)), (size_of(graph),) * 2)
        hops = csgraph.dijkstra(matrix, indices=starts, unweighted=True, min_only=True)
        depth = np.where(np.isfinite(hops), hops, NONE).astype("i8")
    descends = depth[tails] + 1 == depth[heads]
    np.minimum.at(parent, heads[descends], tails[descends])
    parent[starts] = starts
    return depth.tolist(), parent.tolist()


def plain_paths(graph, starts, unreached):
    """NetworkX adds Python's numbers, so whole weights stay exact."""
    found = (
        networkx.multi_source_dijkstra_path_length(as_networkx(graph, networkx.MultiDiGraph), starts) if starts else {}
    )
    edges = zip(tails_of(graph).tolist(), graph.targets.tolist(), graph.weights.tolist(), strict=True)
    is_tight = np.array([u in found and found[u] + weight == found[v] < np.inf for u, v, weight in edges], bool)
    return [found.get(v, unreached) for v in range(size_of(graph))], plain_tree(graph, starts, is_tight)[1]


def root_of(parent, v):
    while v != NONE and parent[v] != v:
        v = parent[v]
    return v


def check_each_form(one, many, nearest, plain, graph):
    starts = starts_in(graph)
    lengths, parents = many(starts)
    assert lengths.shape == parents.shape == (len(starts), size_of(graph))
    for row, start in enumerate(starts):
        assert (lengths[row].tolist(), parents[row].tolist()) == plain([start])
    if starts:
        np.testing.assert_equal(tuple(one(starts[1])), (lengths[1], parents[1]))
    assert many([]).parent.shape == (0, size_of(graph))
    for some in starts, []:
        length, parent, roots = (part.tolist() for part in nearest(some))
        assert (length, parent) == plain(some)
        assert roots == [root_of(parent, v) for v in range(size_of(graph))]


def test_breadth_first_trees(run):
    for graph in samples():
        forms = (functools.partial(run, name, graph) for name in ("bfs_tree", "bfs_many", "bfs_nearest"))
        check_each_form(*forms, functools.partial(plain_tree, graph), graph)


WEIGHTS = {
    "ties": ("shortest_paths", lambda random, count: random.integers(3, size=count) / 10),
    "lost in rounding": ("shortest_paths", lambda random, count: 10.0 ** random.uniform(-40, 40, count)),
    "infinite": ("shortest_paths", lambda random, count: random.choice([-0.0, 5e-324, 1, np.inf], count)),
    "small": ("integer_paths", lambda random, count: random.integers(3, size=count, dtype="u1")),
    "beyond f64": ("integer_paths", lambda random, count: 2**55 + random.integers(9, size=count)),
    "uneven": ("integer_paths", lambda random, count: 1 << random.integers(56, size=count)),
}


@pytest.mark.parametrize("kind", WEIGHTS)
def test_shortest_paths(run, kind):
    name, draw = WEIGHTS[kind]
    random = np.random.default_rng(2)
    for sample in samples():
        graph = gyre.Graph(sample.offsets, sample.targets, draw(random, len(sample.targets)))
        arrays = graph.offsets, graph.targets, graph.weights
        forms = (functools.partial(run, name + form, *arrays) for form in ("", "_many", "_nearest"))
        unreached = FAR if name == "integer_paths" else np.inf
        check_each_form(*forms, functools.partial(plain_paths, graph, unreached=unreached), graph)


def test_whole_weights_are_exact_from_any_kind_of_graph(run):
    graph = graph_of(4, [0, 1, 2], [1, 2, 3], [16777216.0, 1, 1])
    matrix = sparse.csr_matrix((graph.weights.astype("i8"), graph.targets, graph.offsets), (4, 4))
    for given in graph, matrix, as_networkx(graph, networkx.DiGraph):
        for name in "integer_paths", "shortest_paths":
            assert run(name, given, 0).distance.tolist() == [0, 16777216, 16777217, 16777218]


@pytest.mark.parametrize(
    ("name", "weights", "problem"),
    [
        ("shortest_paths", [1, -1.0], "negative or not a number"),
        ("shortest_paths", [1, np.nan], "negative or not a number"),
        ("shortest_paths", [1e308, 1e308], "too large for 64 bits"),
        ("shortest_paths", [2**53, 1], "use `integer_paths`"),
        ("shortest_paths", [1.0], "one weight for each edge"),
        ("integer_paths", [1, -1], "negative or not a number"),
        ("integer_paths", [1, 0.5], "not a whole number"),
        ("integer_paths", [1, np.inf], "not a whole number"),
        ("integer_paths", [2**63, 2**63], "too large for 64 bits"),
    ],
)
def test_weights_that_cannot_be_summed_are_faults(run, name, weights, problem):
    with pytest.raises(gyre.Fault, match=problem):
        run(name, [0, 1, 2, 2], [1, 2], np.array(weights), 0)


def test_only_a_shortest_path_has_to_fit(run):
    for name, huge in ("integer_paths", np.uint64(FAR - 2)), ("shortest_paths", 1e308):
        distance, parent = run(name, [0, 2, 3, 3], [1, 2, 2], np.full(3, huge), 0)
        assert (distance.tolist(), parent.tolist()) == ([0, huge, huge], [0, 0, 0])


def test_strong_components(run):
    for graph in samples():
        wanted = np.zeros(size_of(graph), "u4")
        for component in networkx.strongly_connected_components(as_networkx(graph, networkx.DiGraph)):
            wanted[list(component)] = min(component)
        np.testing.assert_array_equal(run("strong_components", graph), wanted, strict=True)


def test_topological_order(run):
    for sample in samples():
        rank = np.random.default_rng(3).permutation(size_of(sample))
        forward = rank[tails_of(sample)] < rank[sample.targets]
        graph = graph_of(size_of(sample), tails_of(sample)[forward], sample.targets[forward])
        levels = [sorted(level) for level in networkx.topological_generations(as_networkx(graph, networkx.DiGraph))]
        order = run("topological_order", graph)
        assert order.tolist() == [v for level in levels for v in level]
        assert run("topological_levels", graph)[order].tolist() == [i for i, level in enumerate(levels) for _ in level]


@pytest.mark.parametrize(
    ("heads", "levels"), [([1, 2, 1, 3], [0, NONE, NONE, NONE]), ([1, 2, 3, 2], [0, 1, NONE, NONE])]
)
def test_a_cycle_has_no_order(run, heads, levels):
    graph = graph_of(4, [0, 1, 2, 2], heads)
    assert run("topological_levels", graph).tolist() == levels
    with pytest.raises(gyre.Fault, match="has a cycle"):
        run("topological_order", graph)


def test_cores_and_triangles(run):
    for graph in samples():
        simple = as_networkx(graph, networkx.Graph)
        simple.remove_edges_from(list(networkx.selfloop_edges(simple)))
        assert dict(enumerate(run("core_numbers", graph))) == networkx.core_number(simple)
        counts, total = run("triangles", graph)
        assert dict(enumerate(counts)) == networkx.triangles(simple)
        assert 3 * total == counts.sum()


@pytest.mark.parametrize("name", [*STRUCTURE, "bfs_many", "integer_paths_many"])
def test_malformed_graphs_are_faults(run, name):
    rest = {"bfs_many": [[0]], "integer_paths_many": [np.ones(2, "u1"), [0]]}.get(name, [])
    for offsets, targets, problem in ([0, 1, 2], [1, 2], "not below"), ([0, 2, 1], [1, 0], "offsets must rise"):
        with pytest.raises(gyre.Fault, match=problem):
            run(name, offsets, targets, *rest)


@pytest.mark.parametrize("name", ["bfs_many", "bfs_nearest", "shortest_paths_many", "shortest_paths_nearest"])
def test_a_start_must_be_a_vertex(run, name):
    for vertices in 0, 2:
        with pytest.raises(gyre.Fault, match="does not have"):
            run(name, graph_of(vertices, [], []), [0, 2])


# Quadratic work on these would be a billion visits.
LONG = 50_000


def numbered(numbering):
    rising = np.arange(LONG)
    return {"rising": rising, "falling": rising[::-1], "random": np.random.default_rng(4).permutation(LONG)}[numbering]


@pytest.mark.parametrize("numbering", ["rising", "falling", "random"])
def test_a_long_path(run, numbering):
    path = numbered(numbering)
    graph = graph_of(LONG, path[:-1], path[1:])
    assert (run("bfs_nearest", graph, [path[0]]).nearest == path[0]).all()
    assert (run("shortest_paths", graph, path[0]).parent[path[1:]] == path[:-1]).all()
    assert (run("topological_order", graph) == path).all()
    assert (run("strong_components", graph) == np.arange(LONG)).all()
    assert (run("core_numbers", graph) == 1).all()
    assert run("triangles", graph).total == 0


@pytest.mark.parametrize(("numbering", "length"), [("rising", 2), ("falling", 2), ("random", 5), ("random", LONG)])
def test_a_long_chain_of_cycles(run, numbering, length):
    cycles = numbered(numbering).reshape(-1, length)
    tails = np.concatenate([cycles.ravel(), cycles[:-1, -1]])
    heads = np.concatenate([np.roll(cycles, -1, 1).ravel(), cycles[1:, 0]])
    assert (run("strong_components", graph_of(LONG, tails, heads))[cycles] == cycles.min(1, keepdims=True)).all()


def test_a_hub(run):
    """Its neighbours are in cycles of two, and its edges have weights of every size."""
    rim = np.arange(1, LONG + 1)
    spokes = 2.0 ** np.linspace(-100, 100, LONG)
    tails, heads = np.concatenate([rim * 0, rim]), np.concatenate([rim, (rim - 1 ^ 1) + 1])
    graph = graph_of(LONG + 1, tails, heads, np.concatenate([spokes, np.full(LONG, 2.0**-200)]))
    assert (run("shortest_paths", graph, 0, iteration_limit=1000).distance[1:] == spokes[::2].repeat(2)).all()
    assert (run("strong_components", graph)[1:] == rim[::2].repeat(2)).all()
    assert (run("core_numbers", graph) == 2).all()
    assert run("triangles", graph).counts[0] == LONG // 2


def test_many_searches_share_their_steps(run):
    ring = np.arange(300, dtype="u4")
    depth, _ = run("bfs_many", graph_of(300, ring, np.roll(ring, -1)), ring, iteration_limit=301)
    assert (depth == (300 + ring - ring[:, None]) % 300).all()
