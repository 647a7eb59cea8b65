import numpy as np
import pyarrow as pa
import pytest

from synth.fitting.counted.decimals import find_decimals

PRICES = np.random.default_rng(0).lognormal(3, 1, 1000).round(2)


@pytest.mark.parametrize(
    ("floats", "min_rows", "decimals"),
    [
        ([*PRICES, 100 / 3], 5, 2),
        (np.float32([*PRICES, 100 / 3]), 5, 2),
        ([*PRICES, 100 / 3], 1, None),
        ([*PRICES, *[100 / 3] * 5], 5, None),
        ([*PRICES, *PRICES[:50] / 7], 5, None),
        ([*[0.0] * 10_000, *PRICES[:50] / 7], 5, None),
    ],
    ids=["a stray", "float32", "unprotected", "a common stray", "many strays", "mostly zero"],
)
def test_only_a_few_rare_strays_leave_a_column_rounded(floats, min_rows, decimals):
    assert find_decimals(pa.chunked_array([pa.array(floats)]), min_rows) == decimals
