from collections import Counter
from functools import cache

import numpy as np
import pyarrow as pa
import pytest

from synth import InputError
from tests.synth.quick_fits import fit


@cache
def fitted():
    rng = np.random.default_rng(0)
    return fit(
        {
            "flag": rng.random(600) < 0.1,
            "word": pa.array(rng.choice(["NULL", "a", "b"], 600), mask=rng.random(600) < 0.2),
            "at": pa.array(rng.integers(0, 10**7, 600), pa.timestamp("s")),
        }
    )


def test_named_values_get_their_shares_and_the_others_split_the_rest():
    rows = fitted().sample(1000, seed=0, shares={"word": {"NULL": 0.5, None: 0.1}})
    counts = Counter(rows["word"].to_pylist())
    assert (counts["NULL"], counts[None], counts["a"] + counts["b"]) == (500, 100, 400)


@pytest.mark.parametrize(("where", "value"), [("word=NULL", "NULL"), ("word=null", None)])
def test_a_category_spelt_like_null_is_told_from_null(where, value):
    assert set(fitted().sample(20, where=where)["word"].to_pylist()) == {value}


def test_none_is_no_condition():
    assert fitted().sample(5, seed=0, where=None) == fitted().sample(5, seed=0)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"where": {"word": "a"}}, "conditions as text"),
        ({"where": [3]}, "conditions as text"),
        ({"shares": {"flag": 0.5}}, "by column and then by value"),
        ({"shares": {"flag": {True: "0.5"}}}, "by column and then by value"),
        ({"shares": {"flag": {True: 0.3, "yes": 0.3}}}, "twice"),
        ({"shares": {"flag": {True: 0.5, False: 0.3}}}, "the 20% that the shares leave"),
        ({"shares": {"at": {"1970-02-01": 0.5}}}, "a whole day"),
        ({"seed": 1.5}, "seed must be a whole number"),
    ],
)
def test_a_malformed_request_is_refused_with_its_cause(keys, message):
    with pytest.raises(InputError, match=message):
        fitted().sample(10, **keys)


def test_a_condition_too_narrow_for_a_rebuilt_column_says_so():
    net, tax = np.random.default_rng(0).integers(0, 10**7, (2, 600))
    with pytest.raises(InputError, match="'gross' is worked out from other columns"):
        fit({"net": net, "tax": tax, "gross": net + tax}).sample(5, where="gross=10000000")
