import math
import sys

import numpy as np
import pytest

from synth.errors import InputError
from synth.privacy.curator import Curator
from synth.privacy.marginals import PrivateMarginals
from synth.privacy.mechanisms import epsilon_of, gaussian_threshold
from synth.privacy.spending import Budget
from synth.spec.privacy import Guarantee

opendp = pytest.importorskip("opendp")


def curator(epsilon=1.0, rows=None):
    return Curator(Budget.of(Guarantee(epsilon=epsilon, rows_per_person=rows)))


@pytest.mark.parametrize("epsilon", [0.01, 1, 100])
def test_a_budget_comes_to_its_epsilon(epsilon):
    budget = curator(epsilon).budget
    assert epsilon * 0.9999 < epsilon_of(budget.rho, budget.threshold_delta, 1e-6) <= epsilon
    # Bun and Steinke's conversion is looser, so it bounds the tight one from above.
    assert budget.rho + 2 * math.sqrt(budget.rho * math.log(1e6)) > epsilon


@pytest.mark.parametrize("rows", [1, 3])
def test_noise_is_as_wide_as_its_cost_says_and_never_the_same(rows):
    asked = curator(rows=rows)
    first, second = (asked.counts("test", np.zeros(4000, int), 0.005) for _ in range(2))
    assert first.deviation == pytest.approx(10 * rows)
    assert first.counts.std() == pytest.approx(10 * rows, rel=0.08)
    assert abs(np.corrcoef(first.counts, second.counts)[0, 1]) < 0.1
    [charge] = asked.charges()
    assert (charge.queries, charge.rho) == (2, pytest.approx(0.01))


def test_only_frequent_keys_pass_a_threshold():
    asked = curator()
    counts = {f"lone {at}": 1 for at in range(2000)} | {"common": 1000}
    assert list(asked.frequent("test", counts, 0.01, 1e-9).counts) == ["common"]
    assert 0.4e-9 < asked.charges()[0].threshold_delta <= 1e-9


@pytest.mark.parametrize(("rho", "rows"), [(0.02, 1), (0.5, 1), (4, 1), (0.5, 3)])
def test_a_lone_key_comes_out_no_more_often_than_the_stated_delta(rho, rows):
    mechanism, keys = gaussian_threshold(rho, 0.05, rows), 4000
    told = mechanism.measurement({str(key): rows for key in range(keys)})
    expected = keys * mechanism.cost[1] / rows  # The delta is for `rows` such keys.
    assert len(told) <= expected + 5 * math.sqrt(expected) + 3


def test_nothing_is_answered_past_the_budget():
    asked = curator()
    with pytest.raises(RuntimeError, match="overspend"):
        asked.frequent("test", {}, 0.001, 10 * asked.budget.threshold_delta)
    asked.counts("test", np.zeros(1, int), asked.rho_left)
    with pytest.raises(RuntimeError, match="overspend"):
        asked.best("test", np.arange(3), 1, 1e-6)


def test_the_marginal_that_is_most_wrong_is_chosen():
    codes = np.random.default_rng(0).integers(2, size=(8000, 3))
    codes[:, 2] = codes[:, 0]
    private = PrivateMarginals(codes, [2, 2, 2], curator())
    estimates = dict.fromkeys([(0, 1), (0, 2), (1, 2)], np.full((2, 2), 2000))
    assert private.worst(estimates, np.zeros(3), np.ones(3), 0.01) == (0, 2)
    assert private.measure((0, 2), 0.01).counts == pytest.approx(4000 * np.eye(2), abs=200)


def test_no_feature_flag_is_left_on(monkeypatch):
    monkeypatch.setattr(opendp.mod, "GLOBAL_FEATURES", set())
    curator().counts("test", np.zeros(1, int), 0.01)
    assert not opendp.mod.GLOBAL_FEATURES


def test_without_opendp_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "opendp.combinators", None)
    with pytest.raises(InputError, match=r"prefect-synth\[private\]"):
        curator(0.123)
