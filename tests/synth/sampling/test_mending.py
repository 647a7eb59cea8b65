import numpy as np
import pyarrow as pa

from synth.columns.values import Values
from synth.sampling.mending import mended
from tests.synth.fitted import fit


def test_a_number_is_swapped_for_a_near_one():
    """Pairs come in even sizes only. A far size would no longer suit the rest of its row."""
    rng = np.random.default_rng(0)
    sizes, is_pair = rng.integers(0, 30, 20_000), rng.random(20_000) < 0.3
    real = pa.table({"size": sizes - is_pair * (sizes % 2), "is_pair": is_pair})
    transformer = fit(real, "independent", columns={"size": "number"})._fitted
    drawn = transformer.read(real)
    before = drawn["size"].numbers.copy()
    before[np.flatnonzero(is_pair)[:500]] += 1

    frame, is_valid = mended(
        transformer, drawn | {"size": Values.of(before)}, np.ones(20_000, bool), rng
    )

    after = frame["size"].numbers
    assert is_valid.all()
    assert not (after[frame["is_pair"].numbers == drawn["is_pair"].numbers[is_pair][0]] % 2).any()
    assert sorted(after) == sorted(before)
    assert (after != before).sum() > 800
    assert abs(after - before)[after != before].mean() < 2
