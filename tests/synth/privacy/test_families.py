"""The score's sensitivity, and the noise of PrivBayes's two mechanisms."""

import math
from itertools import product

import numpy as np
import pytest

from synth.privacy.families import Family, PrivateFamilies, dependence
from synth.privacy.noise import SCORE_SENSITIVITY, PaidNoise, SeededNoise
from tests.synth.privacy.test_curator import curator


def moves(tables):
    """How far each table's score moves with one more row in each cell."""
    for table in tables:
        for row in np.eye(table.size, dtype=int):
            yield abs(dependence(table + row.reshape(table.shape)) - dependence(table))


def test_dependence_is_the_l1_distance_from_independence():
    assert dependence(np.array([[10, 30], [20, 60]])) == dependence(np.zeros((2, 2), int)) == 0
    assert dependence(50 * np.eye(2, dtype=int)) == 100
    assert dependence(10**8 * np.eye(2, dtype=int)) == 2 * 10**8


@pytest.mark.parametrize(("shape", "most"), [((2, 2), 6), ((2, 3), 3), ((3, 3), 1)])
def test_one_more_row_moves_no_small_tables_score_past_the_sensitivity(shape, most):
    tables = product(range(most + 1), repeat=math.prod(shape))
    assert max(moves(np.reshape(cells, shape) for cells in tables)) <= SCORE_SENSITIVITY


def test_large_tables_reach_the_sensitivity_and_do_not_pass_it():
    rng = np.random.default_rng(0)
    sparse = (rng.integers(10**6, size=(4, 3)) * (rng.random((4, 3)) < 0.3) for _ in range(200))
    assert max(moves(sparse)) == SCORE_SENSITIVITY


def test_a_table_is_counted_by_its_parents_groups():
    codes = np.array([[0, 0, 1], [1, 0, 1], [2, 1, 0], [3, 1, 1]])
    groups = [[np.arange(4), np.arange(4) // 2], [np.arange(2)], [np.arange(2)]]
    private = PrivateFamilies(codes, groups, SeededNoise(3, np.random.default_rng(0), 1e9))
    counts = private.measure(Family(1, ((0, 1), (2, 0))))
    assert counts.round().tolist() == [[0, 0], [2, 0], [0, 1], [0, 1]]


@pytest.mark.parametrize("rows", [1, 3])
def test_paid_noise_is_laplace_and_takes_half_the_budget_for_each_purpose(rows):
    asked = curator(rows=rows)
    noise, rho = PaidNoise(asked, 3), asked.budget.rho
    assert noise.scale == pytest.approx(rows / math.sqrt(2 * rho / 6))
    assert [noise.best(np.array([0, 10**6, 0])) for _ in range(2)] == [1, 1]
    drawn = np.array([noise.counts(np.zeros(2000, int)) for _ in range(3)])
    assert np.abs(drawn).mean() == pytest.approx(noise.scale, rel=0.08)
    assert drawn.std() == pytest.approx(math.sqrt(2) * noise.scale, rel=0.1)
    assert [charge.rho for charge in asked.charges()] == pytest.approx([rho / 2] * 2)


def test_seeded_noise_is_the_published_benchmarks():
    noise = SeededNoise(15, np.random.default_rng(0))
    assert np.abs(noise.counts(np.zeros(10_000))).mean() == pytest.approx(4 * 15 / 10, rel=0.05)
    # Each of 14 choices has epsilon 5 / 14, so this lead makes the odds e to 1.
    scores = np.array([0, 2 * 6 * 14 / 5])
    share = np.mean([noise.best(scores) for _ in range(4000)])
    assert share == pytest.approx(math.e / (1 + math.e), abs=0.03)
