"""No column is lost for its name or its long tail, and none is lost in silence."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.synth.quick_fits import fit, present


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def long_tail(rng, values, rows, power):
    weights = 1 / np.arange(1, len(values) + 1) ** power
    return rng.choice(values, rows, p=weights / weights.sum())


@pytest.mark.parametrize("layout", ["SKU-{:05}", "works as a {}"])
@pytest.mark.parametrize("power", [0.6, 0.8, 1.1])
def test_a_long_tail_keeps_its_common_values(layout, power, rng):
    real = pd.Series(long_tail(rng, [layout.format(n) for n in range(3000)], 2000, power))
    made = pd.Series(present(fit({"c1": real}).sample(20_000, seed=0), "c1"))
    counts = real.value_counts()
    assert set(made) == {*counts.index[counts >= 5], "(other)"}
    assert (made == counts.index[0]).mean() == pytest.approx(counts.iloc[0] / 2000, rel=0.25)


@pytest.mark.parametrize("name", ["zip", "PLZ", "icd_code", "cost_center", "c1"])
@pytest.mark.parametrize("kind", [pa.int32(), pa.float64()], ids=str)
def test_whole_number_codes_are_not_interpolated(name, kind, rng):
    codes = long_tail(rng, 10_000 + rng.choice(89_999, 250, replace=False), 1000, 1)
    made = present(fit({name: pa.array(codes).cast(kind)}).sample(2000, seed=0), name)
    assert set(made) <= set(codes)
    assert len(set(made)) > 20


def test_a_suggestive_name_replaces_no_count_amount_or_category(rng):
    listed = {
        "color_name": "Black,White,Green,Brown,Gray,Red",
        "county_name": "Washington,Jefferson,Franklin,Jackson,Lincoln,Madison",
        "plan_name": "Young,Golden,Strong,Rich,Free",
        "account_name": "Cash,Revenue,Fakery,Payroll,Rent",
        "c1": "North Carolina,South Carolina,West Virginia,New York,North Dakota",
        "account": ",".join(f"Expense type {chr(65 + n) * 2}" for n in range(25)),
    }
    table = {name: rng.choice(some.split(","), 2000) for name, some in listed.items()} | {
        "days_since_last_login": rng.integers(0, 90, 2000),
        "login": rng.integers(0, 90, 2000),
        "months_on_account": rng.integers(1, 72, 2000),
        "savings_account": rng.integers(0, 50_000, 2000).astype(float),
        "revenue": rng.choice(9_000_000, 2000, replace=False) + 1_000_000,
        "created": 1_700_000_000_000 + rng.integers(0, 3 * 10**10, 2000),
    }
    assert not [one.name for one in fit(table).treatments if one.fake]


@pytest.mark.parametrize("filled", range(4, 20))
def test_a_rarely_filled_column_is_kept_or_its_loss_is_announced(filled, rng, caplog):
    refunds = pa.array(rng.normal(size=300), mask=np.arange(300) >= filled)
    is_lost = not present(fit({"refund": refunds}).sample(3000, seed=0), "refund")
    assert is_lost == ("'refund' loses all its values" in caplog.text)


def test_each_kind_of_loss_is_announced_without_a_cell(rng, caplog):
    table = {
        "note": [f"Zq7marker called on day {n}" for n in range(200)],
        "town": ["big"] * 100 + [f"Zq7marker {n}" for n in range(100)],
        "kept": rng.choice(["a", "b"], 200),
    }
    notices = fit(table).decisions.notices
    assert notices == caplog.messages
    assert [notice.split()[0] for notice in notices] == ["'note'", "'town'"]
    assert "Zq7marker" not in caplog.text
