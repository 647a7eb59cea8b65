"""Conditions on the root of a database."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from synth import DatabaseSynthesizer, InputError
from synth.columns.values import Allowed
from synth.sampling.related.families import FamilyDraw
from tests.shop import QUICK


@cache
def sampler():
    """The old have three times the orders, and `spent` is the sum of a person's."""
    rng = np.random.default_rng(0)
    age = rng.integers(20, 80, 500)
    buyer = np.repeat(np.arange(500), np.where(age >= 60, 6, 2))
    orders = pd.DataFrame({"buyer": buyer, "price": rng.integers(1, 100, len(buyer))})
    people = pd.DataFrame({"id": range(500), "age": age})
    people["spent"] = orders.groupby("buyer").price.sum()
    about = {"people": {"key": "id"}, "orders": {"parents": {"buyer": "people"}}}
    model = DatabaseSynthesizer(root="people", tables=about, **QUICK)
    return model.fit({"people": people, "orders": orders})._sampler()


def drawn(**conditions):
    fitted_database, networks = sampler().fitted_database, sampler().networks
    taken = {
        name: fitted.transformer.plan.taken_combinations(0, 1)
        for name, fitted in fitted_database.fitted_tables.items()
    }
    return FamilyDraw(fitted_database, networks, taken, np.random.default_rng(0), conditions).block(
        300
    )


def test_roots_meet_a_condition_and_have_the_children_of_such_roots():
    rows = drawn(age=Allowed(low=70))
    assert (len(rows["people"].owners), rows["people"].frame["age"].numbers.min()) == (300, 70)
    assert len(rows["orders"].owners) / 300 > 5  # Of all roots, 3.3.


def test_a_condition_on_a_total_holds_for_the_sum_of_the_children():
    rows = drawn(spent=Allowed(high=80))
    sums = np.bincount(rows["orders"].owners, rows["orders"].frame["price"].numbers, 300)
    assert (len(sums), sums.max() <= 80) == (300, True)


@pytest.mark.parametrize("column", ["age", "spent"])
def test_a_condition_that_no_root_meets_is_refused_by_name(column):
    with pytest.raises(InputError, match=f"met the conditions on '{column}'"):
        drawn(**{column: Allowed(low=10**6)})
