import numpy as np
import pyarrow as pa
import pytest

from synth.columns.values import Allowed
from synth.fitting.counted.ranges import fit_ranges
from tests.synth.quick_fits import fit


def ranges_of(numbers):
    return fit_ranges(*np.unique(numbers, return_counts=True), min_rows=5)


@pytest.mark.parametrize(("strays", "step"), [(0, 100), (1, 100), (30, 100), (200, 1)])
@pytest.mark.parametrize("kind", [np.int64, object])
def test_a_few_values_off_the_grid_do_not_make_it_finer(strays, step, kind):
    rng = np.random.default_rng(strays)
    cents = rng.integers(-500, 5000, 1000) * 100 + 99
    cents[:strays] += rng.integers(1, 100, strays)
    ranges = ranges_of(cents.astype(kind))
    assert ranges.step == step
    assert ranges.edges[0] % step == 99 % step


@pytest.mark.parametrize("seed", range(20))
def test_draws_avoid_exact_values_and_five_rows_lie_beyond_each_end(seed):
    rng = np.random.default_rng(seed)
    numbers = rng.geometric(0.01, 600) * 10
    numbers[:8] += rng.integers(1, 10, 8)
    numbers[8:20] = 555
    ranges = ranges_of(numbers)
    drawn = ranges.draw(rng.integers(len(ranges), size=5000), rng, Allowed())
    distinct, counts = np.unique(numbers, return_counts=True)
    assert ranges.contain(drawn).all()
    assert not (drawn % 10).any()
    assert not np.isin(drawn, distinct[counts >= 5]).any()
    assert min((numbers < drawn.min()).sum(), (numbers > drawn.max()).sum()) >= 5


def test_a_rebuilt_column_is_not_held_to_a_grid_that_its_source_lacks():
    rng = np.random.default_rng(0)
    start = rng.integers(0, 10**12, 1000)
    end = (start // 10**6 + rng.integers(1, 50, 1000)) * 10**6
    end[:10] += 1
    fitted = fit({"start": start, "end": end}, rules=[{"order": ["start", "end"]}])
    assert len(fitted.sample(2000, seed=0)) == 2000


def test_a_declared_sum_is_solved_for_a_column_on_the_finest_grid():
    rng = np.random.default_rng(0)
    gross = rng.integers(10, 5000, 1000) * 10**5
    tax = rng.integers(10**5, 10**6, 1000)
    table = pa.table({"net": gross - tax, "tax": tax, "gross": gross})
    rows = fit(table, rules=[{"sum": ["net", "tax"], "equals": "gross"}]).sample(500, seed=0)
    assert not (rows["gross"].to_numpy() % 10**5).any()
