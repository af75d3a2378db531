import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import arrays
from numba import njit

from zslab.runtime import simd


@njit
def every_operation(rows, out):
    a, b = simd.load(rows, 0, np.int16), simd.load(rows, simd.WIDTH, np.int16)
    for row, vector in enumerate(
        (
            (a + b) - 3,
            (a & b) | (a >> 2),
            simd.where(a < b, a, 7),
            simd.maximum(a, b),
            simd.saturating_add(a, b),
            simd.running_max(a),
            simd.shifted(a, b),
            simd.last(a),
        )
    ):
        simd.store(out, row * simd.WIDTH, vector)
    return simd.total(a), simd.highest(simd.convert(a, np.int32))


@given(arrays(np.int16, (2, simd.WIDTH)))
def test_vectors_compute_as_numpy_does(rows):
    (a, b), out = rows, np.empty((8, simd.WIDTH), np.int16)
    assert every_operation(rows, out) == (a.sum(), a.max())
    expected = (
        a + b - 3,
        a & b | a >> 2,
        np.where(a < b, a, 7),
        np.maximum(a, b),
        np.clip(a.astype(int) + b, -(2**15), 2**15 - 1),
        np.maximum.accumulate(a),
        np.r_[b[-1], a[:-1]],
        np.full_like(a, a[-1]),
    )
    assert np.array_equal(out, expected)
