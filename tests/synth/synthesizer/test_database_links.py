"""Second parents, rows with no owner, and totals on which other columns depend."""

import numpy as np
import pandas as pd
import pytest

from synth import DatabaseSynthesizer
from synth.models.autoregressive.ensemble import Ensemble
from tests.shop import QUICK

PEOPLE = 300
ORDERS = {"key": "order", "parents": {"buyer": "people"}}
TRANSFERS = {"key": "order", "parents": {"buyer": "people", "to": "people"}}


def people_and_orders():
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"id": np.arange(PEOPLE), "age": rng.integers(18, 80, PEOPLE)})
    buyers = np.repeat(people.id, rng.poisson(4, PEOPLE)).to_numpy()
    return people, pd.DataFrame({"order": np.arange(len(buyers)), "buyer": buyers}), rng


def drawn(tables, **about):
    model = DatabaseSynthesizer(root="people", tables={"people": {"key": "id"}, **about}, **QUICK)
    made = model.fit(tables).sample(PEOPLE, seed=1)
    return {name: table.to_pandas() for name, table in made.items()}


def words(rng, count):
    return np.array(["".join(rng.choice(list("abcdefgh"), 9)) for _ in range(count)])


def test_a_payees_values_are_those_of_the_synthetic_payee():
    people, orders, rng = people_and_orders()
    people["surname"], people["savings"] = words(rng, PEOPLE), rng.integers(0, 10**7, PEOPLE)
    to = rng.integers(0, 40, len(orders))
    orders = orders.assign(to=to, a=people.surname[to].values, b=people.savings[to].values)
    made = drawn({"people": people, "orders": orders}, orders=TRANSFERS)
    payees = made["people"].set_index("id").loc[made["orders"].to]
    assert made["orders"].a.tolist() == payees.surname.tolist()
    assert made["orders"].b.tolist() == payees.savings.tolist()
    assert not made["orders"].a.isin(people.surname).any()


def test_a_column_that_the_spec_blanks_is_not_copied_from_its_parent():
    people, orders, rng = people_and_orders()
    people["faith"] = rng.choice(["a", "b", "c"], PEOPLE)
    orders["faith"] = people.faith[orders.buyer].values
    about = ORDERS | {"columns": {"faith": "blank"}}
    assert set(drawn({"people": people, "orders": orders}, orders=about)["orders"].faith) == {""}


@pytest.mark.parametrize("table", ["orders", "lines"])
def test_what_tells_of_a_payee_in_some_rows_is_not_kept(table, caplog):
    people, orders, rng = people_and_orders()
    to, secrets = rng.integers(0, 30, len(orders)), words(rng, 30)
    is_cash = rng.random(len(orders)) < 0.5
    tables = {"people": people, "orders": orders.assign(to=to), "lines": orders[["order"]]}
    tables[table] = tables[table].assign(
        memo=np.where(is_cash, "cash", secrets[to]),
        fee=np.where(is_cash, 0, rng.integers(10**6, 10**7, 30)[to]),
        channel=rng.choice(["web", "desk"], len(orders)),
    )
    made = drawn(tables, orders=TRANSFERS, lines={"parents": {"order": "orders"}})[table]
    assert not made.memo.isin(secrets).any()
    assert made.fee[made.fee > 0].isin(tables[table].fee).mean() < 0.01
    assert set(made.channel) == {"web", "desk"}
    assert "'memo' tells of someone" in caplog.text
    assert "'channel'" not in caplog.text


def test_a_transfer_is_not_older_than_its_payee():
    people, orders, rng = people_and_orders()
    since = rng.integers(0, 700, PEOPLE)
    to = rng.integers(0, PEOPLE, len(orders))
    days = np.maximum(since[orders.buyer], since[to]) + rng.integers(0, 200, len(orders))
    people["since"] = pd.to_datetime(since, unit="D")
    orders = orders.assign(to=to, day=pd.to_datetime(days, unit="D"))
    made = drawn({"people": people, "orders": orders}, orders=TRANSFERS)
    opened = made["people"].set_index("id").since[made["orders"].to]
    assert (made["orders"].day.to_numpy() >= opened.to_numpy()).all()


def test_guest_orders_keep_their_share_and_their_lines():
    people, orders, rng = people_and_orders()
    orders["buyer"] = orders.buyer.astype("Int64").mask(rng.random(len(orders)) < 0.2)
    lines = pd.DataFrame({"order": np.repeat(orders.order, 2), "n": 1})
    made = drawn(
        {"people": people, "orders": orders, "lines": lines},
        orders=ORDERS,
        lines={"parents": {"order": "orders"}},
    )
    assert made["orders"].buyer.isna().mean() == pytest.approx(0.2, abs=0.05)
    assert set(made["lines"].order) == set(made["orders"].order)


def test_a_total_holds_beside_a_gross_a_balance_and_a_copy():
    people, orders, rng = people_and_orders()
    lines = pd.DataFrame({"order": np.repeat(orders.order, rng.integers(1, 4, len(orders)))})
    lines["price"] = rng.integers(100, 5000, len(lines))
    orders["net"] = lines.groupby("order").price.sum().to_numpy()
    orders["postage"] = rng.choice([0, 495, 995], len(orders))
    orders["gross"] = orders.net + orders.postage
    orders["spent"] = orders.groupby("buyer").net.cumsum()
    payments = orders[["order"]].assign(paid=orders.net)
    made = drawn(
        {"people": people, "orders": orders, "lines": lines, "payments": payments},
        orders=ORDERS,
        lines={"parents": {"order": "orders"}},
        payments={"key": "order", "parents": {"order": "orders"}},
    )
    own = made["orders"].set_index("order")
    assert (own.net == made["lines"].groupby("order").price.sum()[own.index]).all()
    assert (own.gross == own.net + own.postage).all()
    assert (own.spent == own.groupby("buyer").net.cumsum()).all()
    assert (own.net == made["payments"].set_index("order").paid[own.index]).all()


def test_a_child_holds_no_pair_that_the_source_never_has_however_little_it_trained():
    people, orders, rng = people_and_orders()
    kind = rng.integers(0, 4, len(orders))
    size = (kind + rng.integers(1, 4, len(orders))) % 4
    tables = {"people": people, "orders": orders.assign(kind=kind, size=size)}
    about = {"people": {"key": "id"}, "orders": ORDERS}
    model = DatabaseSynthesizer(root="people", tables=about, options={"steps": 1}).fit(tables)
    made = model.sample(PEOPLE, seed=1)["orders"].to_pandas()
    assert len(made) > 1000
    assert not (made.kind == made["size"]).any()


def test_best_quality_averages_several_networks_for_each_table(tmp_path):
    people, orders, rng = people_and_orders()
    tables = {"people": people, "orders": orders.assign(size=rng.integers(0, 4, len(orders)))}
    about = {"people": {"key": "id"}, "orders": ORDERS}
    model = DatabaseSynthesizer(root="people", tables=about, quality="best", options={"steps": 5})
    model.fit(tables).save(tmp_path)
    loaded = DatabaseSynthesizer.load(tmp_path)
    assert {
        len(one.members)
        for one in map(Ensemble.from_tensors, loaded._engine.fitted.weights.values())
    } == {4}
    assert loaded.sample(50, seed=1) == model.sample(50, seed=1)


def test_a_copy_of_a_parents_time_outlasts_one_stray_family():
    people, orders, rng = people_and_orders()
    orders["at"] = pd.to_datetime(rng.integers(10**9, 2 * 10**9, len(orders)), unit="s")
    lines = orders[["order", "at"]].copy()
    lines.loc[0, "at"] += pd.Timedelta(days=1)
    tables = {"people": people, "orders": orders, "lines": lines}
    made = drawn(tables, orders=ORDERS, lines={"parents": {"order": "orders"}})
    assert len(made["lines"].merge(made["orders"], on=["order", "at"])) == len(made["orders"])


def test_a_value_that_only_a_rare_kind_of_parent_allows_is_not_lost():
    people, _, rng = people_and_orders()
    orders = pd.DataFrame({"order": range(4000), "buyer": rng.integers(0, PEOPLE, 4000)})
    orders["is_void"] = rng.random(4000) < 0.02
    fees = np.where(orders.is_void & (rng.random(4000) < 0.4), 0, rng.choice([0.99, 2.99], 4000))
    tables = {"people": people, "orders": orders, "fees": orders[["order"]].assign(fee=fees)}
    made = drawn(tables, orders=ORDERS, fees={"parents": {"order": "orders"}})
    joined = made["fees"].merge(made["orders"])
    assert (joined.fee == 0).groupby(joined.is_void).mean().tolist() == pytest.approx(
        [0, 0.4], abs=0.25
    )
