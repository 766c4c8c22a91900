"""Memory that grows, as Python meets it."""

import pickle

import numpy as np
import pytest

import gyre

APPEND = """
    pipeline append(list: mut [u32], item: u32) { resize(list, len(list) + 1); list[len(list) - 1] = item; }
    pipeline counted(n: u32) -> (out: [u32]) { for i in 0..n { append(out, i); } }
"""


def test_a_pipeline_that_resizes_its_parameter_is_only_for_others_to_call(device, tmp_path):
    module = gyre.compile(APPEND, device=device)
    module.build(tmp_path / "append.gyrem")
    for version in module, gyre.load(tmp_path / "append.gyrem", device=device), pickle.loads(pickle.dumps(module)):
        assert version.counted.using(device=device)(700).tolist() == list(range(700))
        with pytest.raises(gyre.Error, match="`list` is the host's"):
            version["append"]


def test_a_decorated_function_makes_arrays_of_computed_shapes_and_room_in_its_queue(device):
    @gyre.jit
    def leaves(seen):
        work = gyre.Queue([0], 1)
        while len(work) > 0:
            work.reserve(2 * len(work))
            for depth in gyre.parallel(work):
                seen[depth] += 1
                if depth + 1 < len(seen):
                    work.push(depth + 1)
                    work.push(depth + 1)
        return np.ones((seen[-1], 2))

    seen = np.zeros(9, "i8")
    assert leaves.using(device=device)(seen).shape == (256, 2)
    assert seen.tolist() == [2**depth for depth in range(9)]


def test_a_variable_of_a_decorated_function_keeps_one_shape_even_if_that_is_computed(device):
    @gyre.jit
    def last_length(lengths):
        a = np.zeros(1)
        for i in range(len(lengths)):
            a = np.zeros(lengths[i])
        return len(a)

    assert last_length.using(device=device)(np.array([1, 1])) == 1
    with pytest.raises(gyre.Error, match="must keep one shape"):
        last_length.using(device=device)(np.array([1, 4]))
