"""A stored density holds what is true of the population, and not the luck of the sample."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from synth.columns.people import Threshold
from synth.columns.values import ANY, Values
from synth.context.tokens import LEVELS, level_token
from synth.fitting.counted.histograms import fit_histogram, weighted
from synth.fitting.counted.pieces import Pieces, Points, best_edges
from synth.fitting.counted.smoothing import smoothed
from synth.fitting.weights import row_weights
from synth.storage.stored import as_numbers
from tests.synth.quick_fits import fit

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "cents": lambda rng, n: (rng.lognormal(4, 1.5, n) * 100).astype(int),
    "about five each": lambda rng, n: rng.integers(0, n // 5, n),
    "ages": lambda rng, n: rng.gamma(9, 5, n).astype(int),
    "counts": lambda rng, n: rng.geometric(0.03, n),
    "far apart": lambda rng, n: rng.random(n) + 1e9 * (rng.random(n) < 0.3),
    "tiny": lambda rng, n: 10.0 ** rng.uniform(-30, 0, n),
    "huge": lambda rng, n: rng.uniform(-1, 1, n) * 1.7e308,
    "wide": lambda rng, n: as_numbers([10**30 + 7 * int(k) for k in rng.integers(2**62, size=n)]),
}


def counted_of(numbers, people=None):
    return fit_histogram(Values.of(numbers), 5, people, is_continuous=True, nullable=False)


def smooth_of(numbers, people=None, max_spikes=100):
    values = Values.of(numbers)
    weights = np.ones(len(numbers)) if people is None else row_weights(people, 5)
    counted = weighted(counted_of(numbers, people), values, weights)
    return smoothed(counted, values, weights, Threshold(5, people), max_spikes)


def draws(histogram, rows=50_000):
    rng = np.random.default_rng(1)
    cells = rng.choice(len(histogram.counts), rows, p=histogram.counts / histogram.counts.sum())
    return histogram.draw(cells, rng, ANY).numbers


def log_density(histogram, numbers):
    by_cell = np.log(histogram.counts) - histogram.log_widths()
    return by_cell[histogram.nearest_cells(Values.of(numbers))]


def test_a_piece_recovers_a_known_rate_and_a_break_is_found_where_it_is():
    falling = stats.truncexpon(3, scale=1 / 3).ppf((np.arange(4000) + 0.5) / 4000)
    places = np.append(falling, np.linspace(1, 2, 2000, endpoint=False))
    points = Points(places, np.ones(6000), None)
    pieces = Pieces.fit(best_edges(np.linspace(0, 2, 41), points, 5), points)
    assert pieces.edges.tolist() == [0, 1, 2]
    assert pieces.rates == pytest.approx([3, 0], abs=0.01)
    assert pieces.below(np.array([0.5, 1.5])) == pytest.approx([3270.3, 5000], abs=2)


@pytest.mark.parametrize("shape", ["normal", "cents"])
def test_an_outline_still_tells_each_values_rank(shape):
    numbers = SHAPES[shape](np.random.default_rng(0), 3000)
    levels = level_token(Values.of(numbers), counted_of(numbers).outline()).codes
    assert np.abs(levels / LEVELS - stats.rankdata(numbers) / len(numbers)).max() < 0.04


@pytest.mark.parametrize("rows", [40, 3000])
@pytest.mark.parametrize("shape", SHAPES)
def test_it_keeps_the_rows_the_shape_and_the_bounds(shape, rows):
    numbers = SHAPES[shape](np.random.default_rng(0), rows)
    counted, smooth = counted_of(numbers), smooth_of(numbers)
    drawn = draws(smooth, 5000)
    assert smooth.counts.sum() == pytest.approx(rows, rel=1e-3)
    assert counted.supports(Values.of(drawn)).all()
    assert smooth.outline().supports(Values.of(drawn)).all()
    below = np.searchsorted(np.sort(numbers), np.sort(drawn), side="right") / rows
    own = np.searchsorted(np.sort(drawn), np.sort(drawn), side="right") / len(drawn)
    assert np.abs(below - own).max() < 0.02 + 6 / rows + 1 / rows**0.5


@pytest.mark.parametrize("shape", ["normal", "cents", "about five each"])
def test_it_tells_far_less_of_who_was_counted(shape):
    members, reference, outsiders = SHAPES[shape](np.random.default_rng(0), 9000).reshape(3, -1)
    judged, is_member = np.append(members, outsiders), np.repeat([1, 0], 3000)

    def leak(histogram_of):
        ours, theirs = (log_density(histogram_of(rows), judged) for rows in (members, reference))
        return roc_auc_score(is_member, ours - theirs)

    assert leak(counted_of) > 0.55
    assert leak(smooth_of) < 0.53


def test_a_spike_is_kept_and_a_value_that_five_hold_by_chance_is_not():
    numbers = np.append(np.random.default_rng(0).integers(0, 1000, 3000), [500] * 25)
    smooth = smooth_of(numbers)
    assert len(counted_of(numbers).exact) > 100
    assert len(smooth.exact) < 6
    assert smooth.counts[smooth.exact.tolist().index(500)] == (numbers == 500).sum()
    assert smooth_of(numbers, max_spikes=None).exact.tolist() == counted_of(numbers).exact.tolist()


def test_only_the_tallest_of_many_low_spikes_are_kept():
    rng = np.random.default_rng(0)
    heaps = np.repeat([1000, 2000, 3000, 4000, 5000], [6, 7, 8, 30, 40])
    numbers = np.append(rng.integers(0, 10**6, 2000), heaps * 100)
    assert (smooth_of(numbers, max_spikes=3).exact // 100).tolist() == [3000, 4000, 5000]
    assert (smooth_of(numbers, max_spikes=0).exact // 100).tolist() == [4000, 5000]


def test_the_holes_in_clock_times_stay_empty():
    minutes = np.random.default_rng(0).normal(720, 150, 30_000).astype(int)
    assert (draws(smooth_of(minutes // 60 * 100 + minutes % 60)) % 100 >= 60).mean() < 0.01


def test_a_run_of_counts_is_smoothed_unless_it_is_jagged():
    rng = np.random.default_rng(0)
    even = smooth_of(rng.integers(0, 60, 3000)).counts
    assert np.abs(np.diff(even)).max() < 1
    sizes = rng.integers(20, 80, 60)
    assert smooth_of(np.repeat(np.arange(60), sizes)).counts.tolist() == sizes.tolist()


def test_the_many_rows_of_one_person_make_no_bump():
    rng = np.random.default_rng(0)
    people = np.repeat(np.arange(200), 30)
    numbers = rng.random(200)[people] + rng.normal(0, 1e-4, 6000)
    smooth = smooth_of(numbers, people)
    assert np.ptp(log_density(smooth, np.linspace(0.1, 0.9, 500))) < 1
    assert np.ptp(log_density(smooth_of(numbers), np.linspace(0.1, 0.9, 500))) > 3


def test_one_person_with_most_rows_does_not_set_the_shares():
    people = np.append(np.arange(500), [500] * 2000)
    numbers = np.append(np.arange(500) % 2, [1] * 2000)
    assert smooth_of(numbers, people).counts == pytest.approx([250, 251])


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("filled", [1, 0.01])
def test_the_sum_is_kept_but_for_what_is_clipped(filled, seed):
    rng = np.random.default_rng(seed)
    cents = (rng.lognormal(8, 2, 20_000) * (rng.random(20_000) < filled)).astype(int)
    smooth = smooth_of(cents)
    expected = np.clip(cents, None, smooth.ranges.edges[-1]).sum()
    assert smooth.counts @ smooth.centres == pytest.approx(expected, rel=0.01)


def test_a_frequent_float_comes_back_bit_for_bit():
    rng = np.random.default_rng(0)
    table = {"speed": rng.integers(0, 20, 3000) * 1.15078, "load": rng.integers(0, 40, 3000) * 1.1}
    rows = fit(table).sample(2000, seed=0)
    for name, real in table.items():
        assert set(rows[name].to_pylist()) == set(real.tolist())
