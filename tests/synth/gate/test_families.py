"""Fresh real families pass, and each fault that only related tables can have is refused."""

from functools import cache

import numpy as np
import pyarrow as pa
import pytest

from synth.fitting.deciding import decide_dataset
from synth.gate import judge
from synth.metrics.scorecard import score_dataset
from synth.release.series.holdout import HoldoutKey
from synth.spec.database import DatabaseSpec
from synth.spec.gate import GatePolicy
from tests.shop import statements

SPEC = DatabaseSpec.parse({"history": {"of": "account", "order": "day"}})
TRAIN, HOLDOUT, FRESH = statements(500), statements(200, seed=1), statements(500, seed=2)


@cache
def decided():
    return decide_dataset({"rows": TRAIN}, SPEC)


def failed(synthetic):
    tables = ({"rows": table} for table in (TRAIN, HOLDOUT, synthetic))
    scores, policy = score_dataset(*tables, decided()), GatePolicy()
    verdict = judge(scores, policy, made_by=SPEC)
    return {finding.check for finding in verdict.failures}


def replaced(table, name, values):
    return table.set_column(table.column_names.index(name), name, pa.array(values))


def shuffled(table, name):
    return replaced(table, name, np.random.default_rng(0).permutation(table[name].to_numpy()))


def test_fresh_families_pass():
    assert failed(FRESH) == set()


def test_real_families_under_new_keys_are_refused():
    assert "copied families" in failed(
        replaced(TRAIN, "account", TRAIN["account"].to_numpy() + 10**6)
    )


@pytest.mark.parametrize(
    ("check", "damage"),
    [
        ("backward steps", lambda rows: rows[::-1]),
        ("broken link", lambda rows: shuffled(rows, "balance")),
        ("broken link", lambda rows: shuffled(rows, "region")),
        ("lost dependence on the row before", lambda rows: shuffled(rows, "mood")),
        (
            "children for each parent",
            lambda rows: rows.filter(rows.to_pandas().groupby("account").cumcount().to_numpy() < 4),
        ),
    ],
)
def test_each_fault_is_refused_by_its_own_check(check, damage):
    assert check in failed(damage(FRESH))


def test_the_split_takes_no_children_from_a_second_parent():
    def cast(seed):
        pairs = np.random.default_rng(seed).integers(0, 1000, (2, 20_000))
        ids = pa.table({"id": range(1000)})
        return {"actors": ids, "films": ids, "roles": pa.table(list(pairs), ["actor", "film"])}

    tables = {name: {"key": "id"} for name in ("actors", "films")}
    tables["roles"] = {"parents": {"actor": "actors", "film": "films"}}
    decisions = decide_dataset(cast(0), DatabaseSpec.parse({"root": "actors", "tables": tables}))
    _, *sides = HoldoutKey(secret="0" * 64).split(cast(0), decisions, 0.2)
    fresh = cast(1)
    # A fifth of the films lose their roles to the others.
    crowded = replaced(fresh["roles"], "film", fresh["roles"]["film"].to_numpy() % 800)
    for tables, passes in ((fresh, True), (fresh | {"roles": crowded}, False)):
        links = score_dataset(*sides, tables, decisions).links
        assert [one.figure.excess <= 0 for one in links if one.kind == "second parent"] == [passes]
