"""Sibling tables keep step and share totals, and the gate refuses those that do not."""

from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from synth.gate import judge
from synth.metrics.scorecard import score_dataset
from synth.spec.database import DatabaseSpec
from synth.spec.gate import GatePolicy
from synth.synthesizer.engine import Engine

CHILD = {"parents": {"id": "people"}}


def engine(tables, steps=1):
    spec = {"root": "people", "tables": {"people": {"key": "id"}} | tables}
    return Engine(DatabaseSpec.parse(spec | {"options": {"steps": steps}}))


def in_arrow(tables):
    return {name: pa.Table.from_pandas(own, preserve_index=False) for name, own in tables.items()}


def drawn(model, count=400):
    return {name: table.to_pandas() for name, table in model.sample(count, seed=1).items()}


def careers(seed, people=300):
    """Wages are paid in some of the seasons played, and mostly by that season's club."""
    rng = np.random.default_rng(seed)
    ids = np.repeat(np.arange(people), rng.integers(0, 7, people))
    seasons = pd.DataFrame({"id": ids, "year": rng.integers(1, 4, len(ids))})
    seasons["year"] = seasons.groupby("id").year.cumsum() + rng.integers(1990, 2000, people)[ids]
    seasons["club"] = rng.choice(list("ABCDEFGH"), len(ids))
    seasons["games"] = rng.integers(1, 60, len(ids))
    paid = seasons.loc[seasons.index.repeat(rng.integers(0, 3, len(ids)))]
    payer = np.where(rng.random(len(paid)) < 0.8, paid.club, "league")
    wage = paid.games * 50 + rng.integers(0, 300, len(paid))
    wages = pd.DataFrame({"id": paid.id, "season": paid.year, "payer": payer, "wage": wage})
    roots = pd.DataFrame({"id": range(people), "age": rng.integers(18, 40, people)})
    return {"people": roots, "seasons": seasons, "wages": wages.reset_index(drop=True)}


def bills(seed, people=300):
    """Payments add up to the lines and the parent's postage."""
    rng = np.random.default_rng(seed)
    ids = np.repeat(np.arange(people), rng.integers(1, 4, people))
    lines = pd.DataFrame({"id": ids, "cents": rng.integers(100, 9000, len(ids))})
    lines["pieces"] = rng.integers(1, 5, len(ids))
    roots = pd.DataFrame({"id": range(people), "postage": rng.integers(100, 900, people)})
    due = roots.postage + (lines.cents * lines.pieces).groupby(ids).sum()
    deposit = (due * rng.uniform(0.1, 0.5, people)).astype(int) * (rng.random(people) < 0.5)
    paid = pd.concat([deposit[deposit > 0], due - deposit]).sort_index(kind="stable")
    payments = pd.DataFrame({"id": paid.index, "paid": paid.to_numpy()})
    return {"people": roots, "lines": lines, "payments": payments}


@cache
def fitted_careers():
    tables = {"seasons": CHILD | {"order": "year"}, "wages": CHILD | {"order": "season"}}
    return engine(tables, steps=150).fit(in_arrow(careers(0)))


@cache
def fitted_bills(*order):
    return engine(dict.fromkeys(order, CHILD)).fit(in_arrow(bills(0)))


def refused(model, make, synthetic):
    sides = map(in_arrow, (make(0), make(1), synthetic))
    verdict = judge(score_dataset(*sides, model.decisions), GatePolicy(), made_by=model.spec)
    return {finding.check for finding in verdict.failures}


def test_a_history_takes_its_siblings_periods_and_sees_their_rows(tmp_path):
    made = drawn(fitted_careers())
    both = made["wages"].merge(made["seasons"], left_on=["id", "season"], right_on=["id", "year"])
    assert len(both) == len(made["wages"]) == pytest.approx(len(made["seasons"]), rel=0.15)
    assert (both.payer == both.club).mean() == pytest.approx(0.8, abs=0.06)
    assert both.wage.corr(both.games) > 0.7
    assert "wages: 'season' keeps step with that of seasons" in fitted_careers().relations
    fitted_careers().save(tmp_path)
    assert drawn(Engine.load(tmp_path))["wages"].equals(made["wages"])


def test_the_gate_refuses_histories_that_are_out_of_step():
    fresh = careers(2)
    assert refused(fitted_careers(), careers, fresh) == set()
    wages = fresh["wages"]
    late = wages.assign(season=wages.season + (wages.id % 10 == 0))
    strangers = wages.assign(payer=np.roll(wages.payer, 20))
    for faulty in (late, strangers):
        assert "out of step" in refused(fitted_careers(), careers, fresh | {"wages": faulty})


def test_line_numbers_that_agree_by_chance_are_not_periods():
    real = bills(0)
    for name, column in {"lines": "line", "payments": "turn"}.items():
        real[name][column] = real[name].groupby("id").cumcount() + 1
    tables = {"lines": CHILD | {"order": "line"}, "payments": CHILD | {"order": "turn"}}
    assert engine(tables).fit_transformer(in_arrow(real)).fitted.tables["lines"].alignments == []


@pytest.mark.parametrize("order", [("lines", "payments"), ("payments", "lines")])
def test_payments_add_up_to_their_lines_whichever_is_drawn_first(order):
    made = drawn(fitted_bills(*order))
    lines, postage = made["lines"], made["people"].set_index("id").postage
    due = postage + (lines.cents * lines.pieces).groupby(lines.id).sum()
    assert made["payments"].groupby("id").paid.sum().to_dict() == due.to_dict()
    assert made["payments"].paid.min() > 0


def invoiced(seed):
    """The parent states both sums. Some have not paid yet, and half the others used a voucher."""
    real = bills(seed)
    people, lines = real["people"], real["lines"]
    people["postage"] = np.where(people.postage > 500, 495, 0)
    people["net"] = (lines.cents * lines.pieces).groupby(lines.id).sum()
    people["due"] = people.net + people.postage
    paying = people[people.id % 10 > 0].set_index("id").due
    vouchers = pd.Series(50, paying.index[::2])
    paid = pd.concat([vouchers, paying.sub(vouchers, fill_value=0)]).sort_index(kind="stable")
    payments = pd.DataFrame({"id": paid.index, "paid": paid.to_numpy(int)})
    cards = np.random.default_rng(seed).choice(["visa", "amex", "bank"], len(paid))
    payments["way"] = np.where(payments.paid == 50, "voucher", cards)
    return real | {"payments": payments.assign(is_card=payments.way.isin(["visa", "amex"]))}


def test_of_two_totals_that_a_formula_ties_one_is_shared_by_its_rows():
    real = invoiced(0)
    made = drawn(engine(dict.fromkeys(("lines", "payments"), CHILD), 60).fit(in_arrow(real)))
    people, lines, payments = made["people"].set_index("id"), made["lines"], made["payments"]
    paid = payments.groupby("id").paid.sum()
    assert people.net.to_dict() == (lines.cents * lines.pieces).groupby(lines.id).sum().to_dict()
    assert people.due.equals(people.net + people.postage)
    assert paid.to_dict() == people.due[paid.index].to_dict()
    assert people.net.mean() == pytest.approx(real["people"].net.mean(), rel=0.15)
    assert (payments.paid == 50).mean() > 0.2
    assert payments.paid.min() > 0


def test_an_invoice_with_its_tax_follows_its_lines_and_leaves_their_prices():
    real = bills(0)
    lines = real["lines"].assign(cents=real["lines"].pieces * 1500).drop(columns="pieces")
    lines["cents"] += np.random.default_rng(0).integers(0, 5, len(lines)) * 100
    net = lines.groupby("id").cents.sum()
    invoices = pd.DataFrame({"id": net.index, "net": net.to_numpy(), "tax": net.to_numpy() // 5})
    real = {"people": real["people"], "invoices": invoices, "lines": lines}
    made = drawn(engine(dict.fromkeys(("lines", "invoices"), CHILD), 60).fit(in_arrow(real)))
    invoices = made["invoices"].set_index("id")
    assert invoices.net.to_dict() == made["lines"].groupby("id").cents.sum().to_dict()
    assert invoices.tax.equals(invoices.net // 5)
    assert set(made["lines"].cents) <= set(lines.cents)


def test_payments_that_often_settle_the_bill_do_so_as_often():
    real = invoiced(0)
    real["payments"].loc[real["payments"].id % 3 == 0, "paid"] //= 2
    made = drawn(engine(dict.fromkeys(("lines", "payments"), CHILD)).fit(in_arrow(real)))
    paid = made["payments"].groupby("id").paid.sum()
    is_settled = paid == made["people"].set_index("id").due[paid.index]
    assert is_settled.mean() == pytest.approx(2 / 3, abs=0.05)


def test_a_stated_sum_of_payments_leaves_no_more_bills_unpaid():
    real = invoiced(0)
    people, payments = real["people"], real["payments"]
    payments.loc[payments.id % 3 == 0, "paid"] //= 2
    people["paid"] = payments.groupby("id").paid.sum().reindex(people.id, fill_value=0)
    people["owed"] = people.due - people.paid
    model = engine(dict.fromkeys(("lines", "payments"), CHILD), 60).fit(in_arrow(real))
    made = drawn(model, 1000)["people"]
    assert (made.paid == 0).mean() == pytest.approx(0.1, abs=0.04)
    assert made.owed.equals(made.due - made.paid)
    assert made.owed.min() == 0


def test_a_total_of_lines_suits_the_rest_of_its_row():
    rng, ids = np.random.default_rng(0), np.repeat(np.arange(800), 4)
    lines = pd.DataFrame({"id": ids, "cents": rng.integers(100, 9000, len(ids))})
    people = lines.groupby("id").cents.sum().rename("net").reset_index()
    people["postage"] = np.where(people.net < 18_000, 495, 0)
    model = engine({"lines": CHILD}, 150).fit(in_arrow({"people": people, "lines": lines}))
    people, lines = map(drawn(model, 2000).get, ("people", "lines"))
    assert people.set_index("id").net.to_dict() == lines.groupby("id").cents.sum().to_dict()
    assert ((people.postage > 0) != (people.net < 18_000)).mean() < 0.043


def settled(seed):
    """Only those who have paid have payments."""
    real = bills(seed)
    states = np.random.default_rng(seed).choice(["paid", "open", "void"], 300, p=[0.5, 0.3, 0.2])
    payments = real["payments"][states[real["payments"].id] == "paid"]
    return {"people": real["people"].assign(state=states), "payments": payments}


def test_a_value_that_always_or_never_has_children_stays_so():
    model = engine({"payments": CHILD}).fit(in_arrow(settled(0)))
    people, payments = map(drawn(model).get, ("people", "payments"))
    assert people.id.isin(payments.id).equals(people.state == "paid")
    assert (people.state == "void").mean() == pytest.approx(0.2, abs=0.07)
    fresh = settled(2)
    assert refused(model, settled, fresh) == set()
    fresh["people"].loc[::8, "state"] = "void"
    assert "broken link" in refused(model, settled, fresh)


def test_large_families_are_not_lost_to_totals_that_fail():
    rng = np.random.default_rng(0)
    ids = np.repeat(np.arange(400), np.tile([1, 5], 200))
    cents = rng.integers(1, 100, (3 * len(ids), 2))
    cents = cents[cents.sum(1) <= 150][: len(ids)]
    orders = pd.DataFrame({"order": range(len(ids)), "id": ids, "total": cents.sum(1)})
    lines = pd.DataFrame({"order": np.repeat(orders.order, 2), "cents": cents.ravel()})
    real = {"people": pd.DataFrame({"id": range(400)}), "orders": orders, "lines": lines}
    tables = {
        "orders": CHILD | {"key": "order", "rules": [{"range": "total", "max": 150}]},
        "lines": {"parents": {"order": "orders"}},
    }
    made = drawn(engine(tables).fit(in_arrow(real)), 2000)["orders"]
    assert made.total.max() <= 150
    assert len(made) / 2000 == pytest.approx(3, abs=0.15)


def test_the_gate_refuses_payments_that_do_not_add_up():
    fresh, model = bills(2), fitted_bills("lines", "payments")
    assert refused(model, bills, fresh) == set()
    fresh["payments"].loc[::10, "paid"] += 25
    assert refused(model, bills, fresh) == {"broken link"}


def test_rows_with_no_parent_have_no_leader_and_no_total():
    real = careers(0) | {name: own for name, own in bills(0).items() if name != "people"}
    real["people"]["postage"] = bills(0)["people"].postage
    for name in ("wages", "payments"):
        real[name]["id"] = real[name].id.astype("Int64").mask(real[name].id < 30)
    tables = {"seasons": CHILD | {"order": "year"}, "wages": CHILD | {"order": "season"}}
    model = engine(tables | {"payments": CHILD, "lines": CHILD}).fit(in_arrow(real))
    assert model.fitted.tables["payments"].sibling_totals
    assert model.fitted.tables["wages"].alignments
    made = drawn(model)
    for name in ("wages", "payments"):
        assert made[name].id.isna().mean() == pytest.approx(0.1, abs=0.05)
    assert len(drawn(model, 1)["people"]) == 1


def test_among_many_siblings_a_table_is_told_only_of_those_that_bear_on_it():
    rng, people = np.random.default_rng(0), 200
    real, trait = {"people": pd.DataFrame({"id": range(people)})}, rng.integers(0, 50, people)
    for name in "abcdef":
        ids = np.repeat(np.arange(people), rng.integers(1, 4, people))
        real[name] = pd.DataFrame({"id": ids, "x": rng.integers(0, 20, len(ids))})
        real[name]["x"] += trait[ids] * (name in "af")
    tables = engine(dict.fromkeys("abcdef", CHILD)).fit(in_arrow(real)).fitted.tables
    assert sum(token.endswith("count") for token in tables["e"].tokens) == 1
    assert [name for name in "abcde" if f"{name} mean x" in tables["f"].tokens] == ["a"]


def test_a_history_of_years_runs_between_its_parents_dates_though_some_are_null():
    rng, people = np.random.default_rng(0), 600
    born = rng.integers(-36_000, 10_000, people)
    joined = born + rng.integers(7300, 8800, people)
    left = joined + (rng.random(people) > 0.3) * rng.integers(1, 2500, people)
    dates = {"born": born, "joined": joined, "left": left}
    roots = pd.DataFrame({name: pd.to_datetime(own, unit="D") for name, own in dates.items()})
    spans = roots.left.dt.year - roots.joined.dt.year + 1
    seasons = pd.DataFrame({"id": roots.index.repeat(spans)})
    seasons["year"] = roots.joined.dt.year[seasons.id].to_numpy() + seasons.groupby("id").cumcount()
    roots = roots.assign(id=roots.index, joined=roots.joined.where(roots.index % 20 > 0))
    model = engine({"seasons": CHILD | {"order": "year"}}, steps=100)
    made = drawn(model.fit(in_arrow({"people": roots, "seasons": seasons})), 1000)
    roots, years = made["people"].set_index("id"), made["seasons"].groupby("id").year
    assert roots.joined.isna().mean() == pytest.approx(0.05, abs=0.03)
    assert roots.left.notna().all()
    known = roots[roots.joined.notna()]
    assert (known.left == known.joined).mean() == pytest.approx(0.3, abs=0.07)
    assert (years.min()[known.index] == known.joined.dt.year).mean() > 0.95
    assert (years.max()[known.index] <= known.left.dt.year).all()
