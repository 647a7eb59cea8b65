import numpy as np
import pyarrow as pa

from synth.fitting.clipping import Clipped, clipped
from synth.inference.decisions import decide
from synth.spec.fitting import FitSpec


def test_it_tells_the_bounds_and_the_share_of_the_sum_beyond_them():
    amounts = np.append(np.arange(1, 1000), 500_500) / 100
    table = pa.table({"amount": amounts, "stars": np.arange(1000) % 30, "town": ["a", "b"] * 500})
    found = clipped(table, decide(table, FitSpec()))
    assert found == {"amount": Clipped(low=0.07, high=9.94, rows=12, sum_share=0.5)}
