"""Products, ages and relations with exceptions, kept even by a model that knows no dependence."""

from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pandas as pd
import pytest

from tests.synth.quick_fits import EVERY_MODEL, fit, stored_text

ROWS = 2000


def drawn(table, model="independent", rows=2000, **keys):
    return fit(table, model, **keys).sample(rows, seed=1).to_pandas()


def order_lines():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "quantity": rng.integers(1, 8, ROWS),
            "price": rng.choice(rng.uniform(1, 90, 40).round(2), ROWS),
            "discount": rng.choice([0, 0, 0.05, 0.1, 0.25], ROWS),
            "percent": rng.choice([0, 7, 19], ROWS),
            "postage": rng.choice([0, 3.95, 4.5, 9], ROWS),
            "weight": rng.uniform(40, 120, ROWS).round(1),
            "height": rng.uniform(1.4, 2, ROWS).round(2),
        }
    )


def half_up(t):
    cent = Decimal("0.01")
    exact = (
        Decimal(str(price)) * q * Decimal("1.25")
        for price, q in zip(t.price, t.quantity, strict=True)
    )
    return pd.Series([float(one.quantize(cent, ROUND_HALF_UP)) for one in exact])


PRODUCTS = {
    "'total' = 'quantity' * 'price'": lambda t: (t.quantity * t.price).round(2),
    "'total' = 'quantity' * 'price' * (1 - 'discount')": lambda t: (
        t.quantity * t.price * (1 - t.discount)
    ).round(2),
    "'total' = 'quantity' * 'price' * (1 - 'discount') * (1 + 'percent' / 100)": lambda t: (
        t.quantity * t.price * (1 - t.discount) * (1 + t.percent / 100)
    ).round(2),
    "'total' = 'quantity' * 'price' * a constant": half_up,
    "'total' = 'quantity' * 'price' + 'postage'": lambda t: (
        t.quantity * t.price + t.postage
    ).round(2),
    "'total' = 'weight' * a constant": lambda t: np.floor(t.weight * 2.205),
    "'total' = 'weight' / 'height' / 'height'": lambda t: (t.weight / t.height**2).round(1),
    "'total' = 'weight' / 'quantity'": lambda t: t.weight / t.quantity,
}


@pytest.mark.parametrize("words", PRODUCTS)
def test_a_product_is_found_and_rounded_as_in_the_source(words):
    fitted = fit(order_lines().assign(total=PRODUCTS[words]))
    made = fitted.sample(2000, seed=1).to_pandas()
    assert words in fitted.relations
    assert np.allclose(made.total, PRODUCTS[words](made), rtol=0, atol=1e-9)


@pytest.mark.parametrize("model", EVERY_MODEL)
def test_a_total_that_comes_first_and_has_typos_is_still_the_product(model):
    real = order_lines()[["quantity", "price"]]
    real.insert(0, "total", (real.quantity * real.price).round(2))
    real.loc[:2, "total"] *= 10
    made = drawn(real, model, 500)
    assert np.allclose(made.total, made.quantity * made.price)


def test_a_product_and_the_sum_that_it_is_part_of_both_hold():
    real = order_lines()[["quantity", "price", "discount"]]
    real["gross"] = (real.quantity * real.price).round(2)
    real["saved"] = (real.gross * real.discount).round(2)
    real["net"] = (real.gross - real.saved).round(2)
    made = drawn(real)
    assert np.allclose(made.gross, made.quantity * made.price)
    assert np.allclose(made.net, made.gross - made.saved)
    assert np.allclose(made.saved, made.gross * made.discount, atol=0.0051)


@pytest.mark.parametrize(("slips", "share"), [(3, 0), (30, 0.015)])
def test_a_sums_exceptions_are_dropped_if_few_and_else_keep_their_share(slips, share):
    net, tax = np.random.default_rng(0).integers(0, 9000, (2, ROWS))
    real = pd.DataFrame({"net": net, "tax": tax, "total": net + tax})
    real.loc[: slips - 1, "total"] += np.arange(1, slips + 1)
    made = drawn(real, rows=8000)
    assert (made.total != made.net + made.tax).mean() == pytest.approx(share, rel=0.3)


def whole_years(start, end):
    is_early = end.dt.month * 100 + end.dt.day < start.dt.month * 100 + start.dt.day
    return end.dt.year - start.dt.year - is_early


def lives():
    rng = np.random.default_rng(0)
    born = pd.Timestamp("1920-01-01") + pd.to_timedelta(rng.integers(0, 11_000, ROWS), "D")
    lived = pd.to_timedelta(rng.integers(40 * 365, 75 * 365, ROWS), "D")
    return pd.DataFrame({"born": born, "died": born + lived})


AGES = {
    "birthdays": lambda t: whole_years(t.born, t.died),
    "years of days": lambda t: (t.died - t.born).dt.days // 365,
    "to one decimal": lambda t: ((t.died - t.born).dt.days / 365.25).round(1),
    "calendar years": lambda t: t.died.dt.year - t.born.dt.year,
    "days": lambda t: (t.died - t.born).dt.days,
    "on a fixed day": lambda t: 2024 - t.born.dt.year - (t.born.dt.month > 6),
}


@pytest.mark.parametrize("way", AGES)
def test_an_age_follows_from_its_dates(way):
    made = drawn(lives().assign(age=AGES[way]))
    assert (made.age == AGES[way](made)).mean() > (0.995 if way == "on a fixed day" else 0.9999)


PUBLIC = {"columns": {"sku": {"public": True}}}


def catalogue(typos):
    rng = np.random.default_rng(0)
    item = rng.integers(0, 600, 4000)
    label = np.append(rng.integers(0, 600, typos), item[typos:])
    return pd.DataFrame(
        {"sku": [f"P-{i:04d}" for i in item], "title": [f"mark {i}" for i in label]}
    )


def agreement(made):
    made = made[(made != "(other)").all(axis=1)]
    return (made.sku.str[2:].astype(int) == made.title.str[5:].astype(int)).mean()


@pytest.mark.parametrize(("typos", "least"), [(3, 0.997), (60, 0.96)])
def test_code_and_label_agree_despite_typos(typos, least):
    assert agreement(drawn(catalogue(typos), **PUBLIC)) > least


def test_a_label_that_is_often_missing_still_follows_its_code():
    real = pd.concat([catalogue(0)] * 3, ignore_index=True)
    real = real.assign(noise=np.arange(len(real)), title=real.title.mask(real.index % 7 == 0))
    made = drawn(real, **PUBLIC)
    assert made.title.isna().mean() == pytest.approx(1 / 7, abs=0.03)
    assert agreement(made.dropna()[["sku", "title"]]) > 0.99


def test_a_persons_typos_are_neither_stored_nor_told(tmp_path):
    """Forty rows are many, but they are one person's."""
    code = np.arange(4000) % 80
    real = pd.DataFrame({"who": np.arange(4000) // 8, "code": code, "label": code // 2 + 1000})
    clean = fit(real, protection={"person": "who"})
    real.loc[real.index[real.code == 7][:20], ["who", "label"]] = 0, 1039
    real.loc[real.index[real.code == 9][:20], ["who", "label"]] = 0, 1039
    slipped = fit(real, protection={"person": "who"})
    assert slipped.relations == clean.relations == ["'label' follows from 'code'"]
    made = slipped.sample(2000, seed=0).to_pandas()
    assert (made.label == made.code // 2 + 1000).all()
    assert '"second":null' in stored_text(slipped, tmp_path).replace(" ", "")


def test_an_exception_that_many_share_can_be_asked_for():
    code = np.arange(8000) % 100
    label = np.where((code == 3) & (np.arange(8000) < 2000), 1004, code + 1000)
    fitted = fit({"code": code, "label": label})
    assert fitted.relations[0].endswith("with exceptions")
    assert len(fitted.sample(5, seed=0, where=["code=3", "label=1004"])) == 5


def test_a_rare_class_does_not_follow_from_anything():
    rng = np.random.default_rng(0)
    shop = rng.integers(0, 12, 6000)
    outcome = np.where(rng.random(6000) < 0.005, "fraud", np.where(shop < 6, "card", "cash"))
    real = pd.DataFrame({"shop": shop, "outcome": outcome, "flag": rng.random(6000) < 0.002})
    fitted = fit(real)
    made = fitted.sample(30_000, seed=0).to_pandas()
    assert not [words for words in fitted.relations if "follows" in words or "flag" in words]
    assert made.flag.mean() == pytest.approx(real.flag.mean(), rel=0.3)
    assert (made.outcome == "fraud").mean() == pytest.approx(np.mean(outcome == "fraud"), rel=0.3)


def shipments(late, days):
    rng = np.random.default_rng(0)
    placed = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 550, 4000), "D")
    waits = rng.integers(0, days, 4000)
    waits[:late] = -rng.integers(1, 30, late)
    return pd.DataFrame({"placed": placed, "sent": placed + pd.to_timedelta(waits, "D")})


@pytest.mark.parametrize(
    ("early", "days", "most"), [(3, 8, 0), (3, 400, 0), (20, 400, 0), (60, 8, 0.025)]
)
def test_dates_stay_in_order_despite_exceptions(early, days, most):
    made = drawn(shipments(early, days))
    assert (made.sent < made.placed).mean() <= most


def test_an_order_is_not_imposed_where_breaking_it_marks_a_class():
    real = shipments(20, 400).assign(is_fraud=np.arange(4000) < 25)
    assert "'placed' <= 'sent'" not in fit(real).relations
