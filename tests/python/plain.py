"""Comparing a decorated function with itself as plain Python, which is its specification."""

import copy
import warnings

import numpy as np


def assert_same(got, expected, rtol=0.0):
    if isinstance(expected, tuple):
        assert isinstance(got, tuple) and len(got) == len(expected), (got, expected)
        for pair in zip(got, expected, strict=True):
            assert_same(*pair, rtol)
    elif isinstance(expected, np.ndarray):
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
        if expected.dtype.kind == "f" and rtol:
            np.testing.assert_allclose(got, expected, rtol=rtol, atol=rtol)
        else:
            np.testing.assert_array_equal(got, expected)
    elif isinstance(expected, float | np.floating):
        np.testing.assert_allclose(float(got), float(expected), rtol=rtol, atol=rtol)
    else:
        assert got == expected


def agrees(function, device, *args, rtol=0.0, **kwargs):
    """In what it gives, and in what it leaves in its arguments. Gives both results."""
    theirs, ours = copy.deepcopy(args), copy.deepcopy(args)
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = function.python(*theirs, **kwargs)
    got = function.using(device=device)(*ours, **kwargs)
    assert_same(got, expected, rtol)
    for after, wanted in zip(ours, theirs, strict=True):
        if isinstance(wanted, np.ndarray):
            assert_same(after, wanted, rtol)
    return got, expected
