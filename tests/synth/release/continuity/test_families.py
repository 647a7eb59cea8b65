"""Histories and databases that grow in time."""

import datetime as dt
import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from synth.dataset.folding import ROWS
from synth.dataset.keys import key_checks
from synth.fitting.deciding import decide_dataset
from synth.release.continuity import Growth, continued
from synth.spec.database import DatabaseSpec
from synth.synthesizer.engine import Engine
from tests.shop import QUICK, SCHEMA, shop, statements

START = dt.date(2022, 1, 1)


def following(spec, before, today, people=1000, **growth):
    """The first release, the next one and the notes."""
    engines = [Engine(DatabaseSpec(**spec | QUICK)).fit(tables) for tables in (before, today)]
    live = engines[0].sample(engines[0].decisions.roots, seed=1)
    sizes = {name: len(table) for name, table in before.items()}
    growth = Growth(engines[1].decisions.roots, people, rows_before=sizes, **growth)
    return live, continued(engines[1], live, growth, source=today, seed=2).tables


def lines(table):
    return set(map(repr, table.to_pylist()))


def kept(live, rows):
    return len(lines(live) & lines(rows)) / len(lines(live))


def until(table, column, day):
    return table.filter(pc.less_equal(table[column], START + dt.timedelta(day)))


def shop_until(day):
    """A customer's `spent` is the sum of their orders, and `seen` the day of the last."""
    whole = decide_dataset(tables := shop(), DatabaseSpec(**SCHEMA)).dataset(tables)
    times = {"customers": "joined", "orders": "placed"}
    last = START + dt.timedelta(day)
    masks = {n: pc.less_equal(whole.tables[n][c], last).to_numpy() for n, c in times.items()}
    tables = dict(whole.kept(masks).tables)
    orders = tables["orders"].to_pandas().groupby("customer_id")
    ids = tables["customers"]["customer_id"].to_pylist()
    spent, seen = (
        orders["total"].sum().reindex(ids, fill_value=0),
        orders["placed"].last().reindex(ids),
    )
    customers = tables["customers"].append_column("spent", pa.array(spent))
    return tables | {"customers": customers.append_column("seen", pa.array(seen, from_pandas=True))}


@pytest.fixture(scope="module")
def accounts():
    spec = {"history": {"of": "account", "order": "day"}}
    before, today = ({ROWS: until(statements(), "day", day)} for day in (150, 170))
    live, rows = following(spec, before, today, replaced=0.15)
    return live[ROWS], rows[ROWS], today[ROWS]


def test_living_histories_grow_and_new_ones_arrive(accounts):
    live, rows, today = accounts
    late, real = (t.filter(pc.greater(t["day"], START + dt.timedelta(150))) for t in (rows, today))
    is_carried = pc.is_in(late["account"], live["account"])
    assert kept(live, rows) > 0.85
    assert len(rows["account"].unique()) == len(today["account"].unique())
    assert len(late) / len(real) == pytest.approx(1, abs=0.25)
    assert 0.2 < pc.mean(is_carried).as_py() < 0.8


def test_new_steps_go_on_from_the_carried_ones(accounts):
    histories = accounts[1].to_pandas().groupby("account")
    assert histories["day"].is_monotonic_increasing.all()
    assert (histories["amount"].cumsum() == accounts[1]["balance"].to_numpy()).all()
    assert histories["region"].nunique().max() == 1


@pytest.fixture(scope="module")
def shops():
    return *following(SCHEMA, shop_until(330), shop_until(370), replaced=0.13), shop_until(370)


@pytest.mark.slow
def test_a_database_keeps_its_keys_and_totals(shops):
    _, tables, _ = shops
    checks = key_checks(DatabaseSpec(**SCHEMA), tables, 0)
    assert not [one.words for one in checks if one.is_broken.any()]
    customers, orders, items = (tables[n].to_pandas() for n in ("customers", "orders", "lines"))
    totals = items.groupby("order_id")["amount"].sum()
    assert (orders["total"] == orders["order_id"].map(totals)).all()
    spent = orders.groupby("customer_id")["total"].sum()
    assert (customers["spent"] == customers["customer_id"].map(spent).fillna(0)).all()
    seen = customers["customer_id"].map(orders.groupby("customer_id")["placed"].max())
    assert (customers["seen"] == seen)[customers["seen"].notna() & seen.notna()].all()


@pytest.mark.slow
def test_a_database_grows_as_its_source_did_and_reuses_no_key(shops):
    live, tables, today = shops
    old, new = (t["orders"].to_pandas().set_index("order_id") for t in (live, tables))
    both = old.index.intersection(new.index)
    assert len(both) > 0.8 * len(old)
    assert old.loc[both].equals(new.loc[both])
    assert new.drop(both)["customer_id"].isin(old["customer_id"]).any()
    real = len(today["orders"]) / len(shop_until(330)["orders"])
    assert len(new) / len(old) == pytest.approx(real, abs=0.08)
    assert len(tables["customers"]) == len(today["customers"])
    assert tables["products"] == today["products"]


@pytest.mark.parametrize(("share", "stays"), [(0.004, True), (0.03, False)])
def test_long_histories_stay_if_very_few_of_their_rows_break_a_new_relation(share, stays):
    def fitted(ways):
        ids, days = np.divmod(np.arange(len(kinds)), 12)
        source = {ROWS: pa.table({"account": ids, "day": days, "kind": kinds, "way": ways})}
        return Engine(DatabaseSpec(history={"of": "account", "order": "day"}, **QUICK)).fit(source)

    rng = np.random.default_rng(0)
    kinds, ways = rng.choice(["fee", "wage", "rent"], 3600), rng.choice(["a", "b", "cash"], 3600)
    engine = fitted(np.where((kinds == "fee") & (ways == "cash"), "a", ways))
    live = engine.sample(300, seed=1)[ROWS]
    is_odd = (live["kind"].to_numpy() == "fee") & (rng.random(len(live)) < 3 * share)
    live = live.set_column(3, "way", pa.array(np.where(is_odd, "cash", live["way"])))
    growth = Growth(300, 1000, rows_before={ROWS: 3600}, replaced=0)
    rows = continued(engine, {ROWS: live}, growth, source={}, seed=2).tables[ROWS]
    assert bool(lines(live.filter(is_odd)) & lines(rows)) == stays
    assert (kept(live, rows) > 0.95) == stays


def test_a_first_date_may_follow_both_the_row_and_its_children():
    def stays(count):
        booked = np.arange(count) * 2
        arrived = booked + np.random.default_rng(0).integers(1, 6, count)
        ids = np.arange(count).repeat(3)
        days = arrived[ids] + np.tile([0, 1, 30], count)
        booked, arrived, days = (np.datetime64(START) + own for own in (booked, arrived, days))
        charges = pa.table({"id": ids, "day": days})
        return {
            "stays": pa.table({"id": range(count), "booked": booked, "arrived": arrived}),
            "charges": until(charges, "day", 2 * count + 5),
        }

    tables = {"stays": {"key": "id"}, "charges": {"parents": {"id": "stays"}, "order": "day"}}
    _, made = following({"root": "stays", "tables": tables}, stays(300), stays(340), replaced=0.12)
    first = made["charges"].to_pandas().groupby("id")["day"].min()
    assert first.to_dict() == made["stays"].to_pandas().set_index("id")["arrived"].to_dict()


@pytest.mark.slow
def test_rows_that_point_at_a_public_row_that_is_gone_are_retired():
    before, items = shop(), shop()["lines"]
    is_rare = (items["product_id"].to_numpy() == 12) * 1
    today = before | {
        "products": before["products"][:11],
        "lines": items.set_column(2, "product_id", pc.subtract(items["product_id"], is_rare)),
    }
    live, tables = following(SCHEMA, before, today, people=20)
    assert pc.max(live["lines"]["product_id"]).as_py() == 12
    assert pc.max(tables["lines"]["product_id"]).as_py() == 11
    assert kept(live["customers"], tables["customers"]) > 0.7


@pytest.mark.slow
def test_a_window_of_time_moves_on():
    def window(start):
        rng, days = np.random.default_rng(0), np.arange(start, start + 20)
        levels = rng.normal(100, 30, 150).repeat(20)
        columns = {
            "meter": np.repeat([f"M-{n}" for n in rng.choice(9000, 150, replace=False) + 1000], 20),
            "day": [START + dt.timedelta(int(day)) for day in np.tile(days, 150)],
            "usage": (levels + np.random.default_rng(start).normal(0, 3, 3000)).round(1),
        }
        return {ROWS: pa.table(columns)}

    spec = {"history": {"of": "meter", "order": "day"}}
    live, tables = following(spec, window(0), window(2), replaced=0.1)
    rows = tables[ROWS].to_pandas()
    assert rows["day"].agg(["min", "max"]).tolist() == [START + dt.timedelta(n) for n in (2, 21)]
    assert rows["meter"].isin(live[ROWS]["meter"].to_pylist()).mean() > 0.7
    assert len(rows) == pytest.approx(3000, rel=0.03)
    levels = rows.groupby("meter")["usage"].agg(["first", "last"])
    assert levels.corr().iloc[0, 1] > 0.7


@pytest.mark.slow
def test_children_with_no_time_grow_in_number():
    def library(share):
        rng = np.random.default_rng(0)
        readers = rng.integers(300, size=2400)[: int(2400 * share)]
        return {
            "readers": pa.table({"id": np.arange(300), "age": rng.integers(18, 80, 300)}),
            "loans": pa.table(
                {
                    "loan_id": np.arange(len(readers)) + 10_000,
                    "reader": readers,
                    "pages": rng.integers(50, 900, 2400)[: len(readers)],
                }
            ),
        }

    loans = {"key": "loan_id", "parents": {"reader": "readers"}, "order": "loan_id"}
    spec = {"root": "readers", "tables": {"readers": {"key": "id"}, "loans": loans}}
    live, tables = following(spec, library(0.85), library(1), replaced=0.14)
    assert kept(live["loans"], tables["loans"]) > 0.9
    assert len(tables["loans"]) / len(live["loans"]) == pytest.approx(1 / 0.85, abs=0.04)
    assert tables["loans"].to_pandas().groupby("reader")["loan_id"].is_monotonic_increasing.all()


@pytest.mark.slow
def test_lists_and_documents_are_carried_unchanged():
    rng = np.random.default_rng(0)
    tags = [rng.choice(["a", "b", "c"], size).tolist() for size in rng.integers(0, 4, 660)]
    cells = [
        json.dumps({"size": int(n), "tags": own})
        for n, own in zip(rng.integers(9, size=660), tags, strict=True)
    ]
    today = pa.table({"tags": tags[::-1], "payload": cells, "score": rng.normal(size=660)})
    spec = {"columns": {"payload": "json"}}
    live, tables = following(spec, {ROWS: today[:600]}, {ROWS: today})
    assert len(tables[ROWS]) == 660
    assert kept(live[ROWS], tables[ROWS]) > 0.9


@pytest.mark.slow
def test_links_that_close_a_cycle_stay_and_new_rows_get_their_own():
    def with_favourites(tables):
        orders = tables["orders"].to_pandas().groupby("customer_id")["order_id"].first()
        own = orders.astype("Int32").reindex(tables["customers"]["customer_id"].to_pylist())
        customers = tables["customers"].drop_columns(["spent", "seen"])
        customers = customers.append_column("favourite", pa.array(own))
        return tables | {"customers": customers}

    parents = {"staff_id": "staff", "favourite": "orders"}
    about = SCHEMA["tables"] | {"customers": {"key": "customer_id", "parents": parents}}
    spec = SCHEMA | {"tables": about}
    live, tables = following(spec, *(with_favourites(shop_until(day)) for day in (330, 370)))
    assert kept(live["customers"], tables["customers"]) > 0.8

    def is_own(made):
        customers, orders = (made[name].to_pandas() for name in ("customers", "orders"))
        linked = customers.dropna(subset="favourite")
        owners = linked["favourite"].map(orders.set_index("order_id")["customer_id"])
        assert owners.notna().all()
        return (owners == linked["customer_id"]).mean()

    assert is_own(tables) > is_own(live) - 0.05
