import numpy as np
import pyarrow as pa
import pytest

from synth.columns.values import Values
from synth.sampling.repair import repaired
from tests.synth.quick_fits import fit


def test_a_number_is_swapped_for_a_near_one():
    """Pairs come in even sizes only. A far size would no longer suit the rest of its row."""
    rng = np.random.default_rng(0)
    sizes, is_pair = rng.integers(0, 30, 20_000), rng.random(20_000) < 0.3
    real = pa.table({"size": sizes - is_pair * (sizes % 2), "is_pair": is_pair})
    transformer = fit(real, "independent", columns={"size": "number"})._engine.sampler.transformer
    drawn = transformer.read(real)
    before = drawn["size"].numbers.copy()
    before[np.flatnonzero(is_pair)[:500]] += 1

    frame, is_valid = repaired(
        transformer, drawn | {"size": Values.of(before)}, np.ones(20_000, bool), rng
    )

    after = frame["size"].numbers
    assert is_valid.all()
    assert not (after[frame["is_pair"].numbers == drawn["is_pair"].numbers[is_pair][0]] % 2).any()
    assert sorted(after) == sorted(before)
    assert (after != before).sum() > 800
    assert abs(after - before)[after != before].mean() < 2


@pytest.mark.parametrize("rules", [[], [{"order": ["low", "high"]}]])
def test_an_ordering_is_kept_without_thinning_out_a_tail(rules):
    """Drawn apart, a high `low` is nearly always above `high`, so redrawing would lose it."""
    rng = np.random.default_rng(0)
    low, high = np.sort(rng.random((2, 4000)), 0)
    made = fit({"low": low, "high": high}, rules=rules).sample(8000, seed=1).to_pandas()
    assert (made.low <= made.high).all()
    assert (made.low > np.quantile(low, 0.9)).mean() == pytest.approx(0.1, abs=0.02)
    assert (made.high < np.quantile(high, 0.1)).mean() == pytest.approx(0.1, abs=0.02)


def test_mending_an_ordering_keeps_the_conditions():
    low, high = np.sort(np.random.default_rng(0).random((2, 2000)), 0)
    made = fit({"low": low, "high": high}).sample(500, where="high<0.4", seed=1).to_pandas()
    assert ((made.low <= made.high) & (made.high < 0.4)).all()
