"""A trained model is reused only under the spec that it was trained for."""

import pytest

from prefect_synth.tasks.runtime.identity import release_key, training_key
from synth import Spec
from tests.shop import SCHEMA

SHOP = SCHEMA | {"source": "shop"}
VISITS = {"source": "visits.csv"}


def with_customers(**keys):
    return {"tables": SCHEMA["tables"] | {"customers": SCHEMA["tables"]["customers"] | keys}}


def changed_keys(spec, change):
    before, after = Spec.parse(spec), Spec.parse(spec | change)
    return {key for key in (release_key, training_key) if key(before, "") != key(after, "")}


@pytest.mark.parametrize(
    ("spec", "change"),
    [
        (SHOP, {"public": []}),
        (SHOP, {"root": "orders"}),
        (SHOP, {"max_children": 3}),
        (SHOP, {"max_orphans": 0.5}),
        (SHOP, with_customers(columns={"tier": "drop"})),
        (VISITS, {"history": {"of": "patient", "order": "day"}}),
        (VISITS, {"protection": {"min_rows": 20}}),
        (VISITS, {"holdout": 0.3}),
    ],
)
def test_a_change_to_what_is_learned_trains_again(spec, change):
    assert changed_keys(spec, change) == {release_key, training_key}


@pytest.mark.parametrize(
    "change",
    [{"rows": 9}, {"gate": {"min_rows": 9}}, {"audit": True}, {"shares": {"ward": {"a": 0.5}}}],
)
def test_a_change_that_follows_training_keeps_the_model(change):
    assert changed_keys(VISITS, change) == {release_key}
