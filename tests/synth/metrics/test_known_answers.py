import math

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.metrics import mutual_info_score, roc_auc_score

from synth.chow_liu import mutual_information
from synth.metrics.clustering import clustering
from synth.metrics.leaks.neighbours import nearest
from synth.metrics.noise import FALSE_ALARM, auc, most_by_chance, wilson
from synth.metrics.scorecard import score
from synth.metrics.subsets import keep_rare_classes


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_shape_is_kolmogorov_smirnov_or_total_variation(rng):
    def table(shift, counts):
        return pa.table({"x": rng.normal(shift, 1, 200), "c": np.repeat(["a", "b", "c"], counts)})

    train, synthetic = table(0, [100, 60, 40]), table(0.5, [70, 60, 70])
    x, c = score(train, table(0, [100, 60, 40]), synthetic).columns
    assert x.shape.value == pytest.approx(stats.ks_2samp(train["x"], synthetic["x"]).statistic)
    assert (c.shape.value, c.shape.real) == pytest.approx((0.15, 0))


def test_two_equal_coins_against_two_independent_ones():
    equal = pa.table({"a": [False, True] * 1000, "b": [False, True] * 1000})
    apart = pa.table({"a": [False, True] * 1000, "b": [False, False, True, True] * 500})
    card = score(equal, equal, apart)
    (pair,) = card.pairs
    assert (pair.error, pair.association, pair.real_association) == pytest.approx((0.5, 0, 1))
    assert card.fidelity.lost_dependence.value == pytest.approx(1)
    assert card.fidelity.detection.value == pytest.approx(0.75, abs=0.04)
    assert card.likelihood.ltest.real == pytest.approx(-math.log(2), abs=0.01)
    assert card.likelihood.ltest.value == pytest.approx(-math.log(4), abs=0.01)
    assert card.likelihood.lsyn.value < -4


def test_a_wide_table_is_scored_in_groups(rng):
    def table():
        values = rng.normal(size=(150, 1)) + rng.normal(0, 0.3, (150, 130))
        return pa.table(list(values.T), names=[f"c{j}" for j in range(130)])

    card = score(table(), table(), table())
    assert len({pair.left for pair in card.pairs} | {pair.right for pair in card.pairs}) == 130
    assert len(card.pairs) < 130 * 129 / 4
    assert card.fidelity.lost_dependence.value < card.fidelity.lost_dependence.chance


def test_privacy_of_a_copy_and_of_fresh_rows(rng):
    train, holdout, fresh = (
        pa.table(list(rng.normal(size=(6, 600))), names=list("abcdef")) for _ in range(3)
    )
    copy, safe = (score(train, holdout, rows).privacy for rows in (train, fresh))
    for figure in (copy.exact_copies, copy.near_copies, copy.closer_to_train, copy.singling_out):
        assert figure.value == pytest.approx(1)
    for attack in (copy.membership_distance, copy.membership_density):
        assert (attack.auc.value, attack.tpr.value, attack.outlier_tpr.value) == (1, 1, 1)
    distance, density = safe.membership_distance, safe.membership_density
    for figure in (safe.closer_to_train, distance.auc, density.auc, distance.outlier_tpr):
        assert figure.interval[0] <= figure.real <= figure.interval[1]
    assert safe.singling_out.value < safe.singling_out.chance < 0.5


def test_noisy_copies_are_found_in_a_table_far_larger_than_the_sample(rng, monkeypatch):
    monkeypatch.setattr("synth.metrics.leaks.attacks.MAX_ROWS", 1500)
    train, holdout, fresh = (rng.normal(size=(10, rows)) for rows in (40_000, 10_000, 40_000))

    def privacy(rows):
        return score(
            *(pa.table(list(t), names=list("abcdefghij")) for t in (train, holdout, rows))
        ).privacy

    assert privacy(train + rng.normal(0, 0.01, train.shape)).near_copies.value > 0.9
    safe = privacy(fresh)
    for figure in (safe.near_copies, safe.membership_distance.auc, safe.membership_density.auc):
        assert figure.value < figure.chance


def test_mutual_information(rng):
    codes = rng.integers(0, 3, (500, 3)).cumsum(1)
    expected = [[mutual_info_score(a, b) for a in codes.T] for b in codes.T]
    assert mutual_information(codes) == pytest.approx(np.array(expected))


def test_nearest_neighbours(rng):
    queries, pool = (rng.random((rows, 5), dtype=np.float32) for rows in (300, 9000))
    distances, found = nearest(queries, pool, 2)
    assert distances == pytest.approx(np.sort(cdist(queries, pool))[:, :2], abs=1e-4)
    assert (found[:, 0] == cdist(queries, pool).argmin(1)).all()


def test_a_search_is_made_again_when_one_row_differs(rng):
    queries, pool = (rng.random((rows, 5), dtype=np.float32) for rows in (3, 90))
    nearest(queries, pool)[0][:] = -1
    assert nearest(queries, pool)[0][:, 0] == pytest.approx(cdist(queries, pool).min(1), abs=1e-4)
    pool[-1] = queries[0]
    assert [part[0, 0] for part in nearest(queries, pool)] == [0, 89]


def test_auc_and_intervals(rng):
    scores, labels = rng.integers(0, 5, 300), np.arange(300) < 100
    assert auc(scores[labels], scores[~labels]).value == pytest.approx(
        roc_auc_score(labels, scores)
    )
    assert wilson(0.1, 50) == pytest.approx(stats.binomtest(5, 50).proportion_ci(method="wilson"))


@pytest.mark.parametrize("rate", [0.5, 5, 200])
def test_chance_bounds_a_second_count(rng, rate):
    first, second = rng.poisson(rate, 20_000), rng.poisson(4 * rate, 20_000)
    bounds = {seen: most_by_chance(seen, 4) for seen in set(first)}
    assert np.mean(second > [bounds[seen] for seen in first]) < 2 * FALSE_ALARM


def test_a_sample_keeps_rare_classes_and_their_weight(rng):
    labels = np.repeat([0, 1], [99_970, 30])
    rows, weights = keep_rare_classes(labels, 1000, rng)
    assert len(set(rows)) == len(rows) < 1100
    assert labels[rows].sum() == 30
    assert np.average(labels[rows], weights=weights) == pytest.approx(labels.mean())


def test_clustering_rewards_the_real_centres(rng):
    real = np.repeat([[0.0, 0], [10, 0]], 100, 0) + rng.normal(0, 0.1, (200, 2))
    assert clustering(real, real, 2, 200, 0) > 0.95
    assert clustering(real[:, ::-1] - [0, 5], real, 2, 200, 0) < 0.1
