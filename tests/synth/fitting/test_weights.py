import numpy as np
import pytest

from synth.fitting.weights import limited_rows, row_weights


@pytest.mark.parametrize(
    ("sizes", "min_rows", "most"),
    [
        ([900, 8, 7, 6, 5, 4, 3], 5, 5),
        ([900, 8, 7, 6, 5, 4, 3], 1, 900),
        ([100] * 5 + [1] * 495, 5, 19),
        ([9, 4], 5, 4),
    ],
)
def test_nobody_outweighs_the_limit(sizes, min_rows, most):
    rng = np.random.default_rng(0)
    people = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    expected = np.minimum(sizes, most).tolist()
    assert np.bincount(people, limited_rows(people, min_rows, rng)).tolist() == expected
    assert np.bincount(people, row_weights(people, min_rows)) == pytest.approx(expected)
