"""Seeded functions agree with plain Python, or are refused at the right line."""

import os
import runpy

import numpy as np
import pytest
from plain import agrees
from random_functions import Function

import gyre


@pytest.mark.parametrize("seed", range(int(os.environ.get("GYRE_TEST_FUNCTIONS", "200"))))
def test_a_random_function(device, tmp_path, seed):
    made = Function(seed)
    (path := tmp_path / "generated.py").write_text("\n".join(made.lines) + "\n")
    function = gyre.jit(runpy.run_path(str(path), {"np": np, "gyre": gyre})["generated"])
    args = *made.arrays.values(), *made.numbers.values()
    if made.mistake_line is None:
        got, expected = agrees(function, device, *args)
        assert list(map(type, got)) == list(map(type, expected))
        return
    with pytest.raises(gyre.CompileError) as caught:
        function.using(device=device)(*args)
    assert caught.value.location[:2] == (str(path), made.mistake_line)
