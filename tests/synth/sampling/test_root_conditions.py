"""Conditions on the root of a database."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from synth import DatabaseSynthesizer, InputError
from tests.shop import QUICK


@cache
def fitted():
    """The old have three times the orders, and `spent` is the sum of a person's."""
    rng = np.random.default_rng(0)
    age = rng.integers(20, 80, 500)
    buyer = np.repeat(np.arange(500), np.where(age >= 60, 6, 2))
    orders = pd.DataFrame({"buyer": buyer, "price": rng.integers(1, 100, len(buyer))})
    people = pd.DataFrame({"id": range(500), "age": age})
    people["spent"] = orders.groupby("buyer").price.sum()
    about = {"people": {"key": "id"}, "orders": {"parents": {"buyer": "people"}}}
    model = DatabaseSynthesizer(root="people", tables=about, **QUICK)
    return model.fit({"people": people, "orders": orders})


def drawn(where):
    made = fitted().sample(300, seed=0, where=where)
    return made["people"].to_pandas(), made["orders"].to_pandas()


def test_roots_meet_a_condition_and_have_the_children_of_such_roots():
    people, orders = drawn("age>=70")
    assert (len(people), people.age.min()) == (300, 70)
    assert len(orders) / 300 > 5  # Of all roots, 3.3.


def test_a_condition_on_a_total_holds_for_the_sum_of_the_children():
    people, orders = drawn("spent<=80")
    assert len(people) == 300
    assert orders.groupby("buyer").price.sum().max() <= 80


def test_a_condition_that_no_total_meets_is_refused_by_name():
    with pytest.raises(InputError, match="met the conditions on 'spent'"):
        drawn("spent>1000000")
