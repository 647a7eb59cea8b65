"""Small tables, which are made up and not learned, from one release to the next."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from synth.dataset.keys import key_checks
from synth.fitting.deciding import decide_dataset
from synth.release.continuity import Growth, Remade, continued, originals
from synth.release.series.census import Census
from synth.release.series.holdout import HoldoutKey
from synth.release.series.people import Population
from synth.spec.database import DatabaseSpec
from synth.synthesizer.engine import Engine
from tests.shop import QUICK, SCHEMA, shop

KEY, SPEC = HoldoutKey(secret="0" * 64), DatabaseSpec(**SCHEMA)


def first(people):
    whole = shop(95)
    dataset = decide_dataset(whole, SPEC).dataset(whole)
    tables = whole | {"customers": whole["customers"][:people]}
    for name, parent in (("cards", "customers"), ("orders", "customers"), ("lines", "orders")):
        key = dataset.graph.tables[parent].key[0]
        tables[name] = whole[name].filter(pc.is_in(whole[name][key], tables[parent][key]))
    return tables


def following(spec, before, today, people):
    old, new = (Engine(spec).fit(tables) for tables in (before, today))
    live = old.sample(old.decisions.roots, seed=1)
    then, now = (originals(t, e.decisions, KEY.digests) for t, e in ((before, old), (today, new)))
    remade = Remade(new, live, today, then, now, np.random.default_rng(0))
    growth = Growth(new.decisions.roots, people, replaced=0.1)
    tables = continued(new, live, growth, source=today, seed=2, remade=remade).tables
    assert not [one.words for one in key_checks(spec, tables, 0) if one.is_broken.any()]
    return live, tables


def kept(live, rows):
    old, new = (set(map(repr, table.to_pylist())) for table in (live, rows))
    return len(old & new) / len(old)


def test_a_small_shop_keeps_every_row_and_gains_as_many_as_its_source():
    live, tables = following(SPEC, first(85), today := first(95), people=50)
    assert {name: kept(live[name], tables[name]) for name in live} == dict.fromkeys(live, 1)
    assert {n: len(t) for n, t in tables.items()} == {n: len(t) for n, t in today.items()}


def test_a_small_shop_waits_for_enough_people_but_not_to_erase():
    before, today = first(91), first(93)
    decided = decide_dataset(today, SPEC)
    then, now = (Census.of(Population.of_small(t, decided), KEY) for t in (before, today))
    assert (now.since(then).joined, now.since(then).people < 5) == (2, True)
    tiers = np.where(np.arange(91) < 9, "royal", before["customers"]["tier"].to_numpy())
    before["customers"] = before["customers"].set_column(2, "tier", pa.array(tiers))
    live, tables = following(SPEC, before, today, people=11)
    assert ["royal" in t["customers"]["tier"].to_pylist() for t in (live, tables)] == [True, False]
    assert tables["customers"]["customer_id"] == live["customers"]["customer_id"]
    assert kept(live["customers"], tables["customers"]) > 0.6
    assert (tables["orders"], tables["lines"]) == (live["orders"], live["lines"])


@pytest.mark.slow
def test_carried_rows_still_point_at_the_same_store_when_another_opens():
    def chain(stores):
        rng = np.random.default_rng(0)
        own = rng.integers(6, size=600)
        spend = (100 * own + rng.normal(100, 5, 600)).round(2)
        return {
            "stores": pa.table(
                {"id": range(stores), "name": [f"Store {n}" for n in range(stores)]}
            ),
            "customers": pa.table({"id": range(600), "store": own, "spend": spend}),
        }

    tables = {"stores": {"key": "id"}, "customers": {"key": "id", "parents": {"store": "stores"}}}
    spec = DatabaseSpec(root="customers", tables=tables, **QUICK)
    live, tables = following(spec, chain(6), chain(7), people=50)
    assert (kept(live["stores"], tables["stores"]), len(tables["stores"])) == (1, 7)
    assert kept(live["customers"], tables["customers"]) > 0.95
