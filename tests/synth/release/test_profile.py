import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from synth.inference.decisions import decide
from synth.release import profile as profiles
from synth.sources.example import example_table
from synth.spec.columns import Protection
from synth.spec.fitting import FitSpec

FORMAT_1 = """{"format_version": 1, "rows": 1000, "columns": {
    "n": {"null_share": 0.0, "below": [[4.5, 0.5]], "shares": {}},
    "c": {"null_share": 0.0, "below": [], "shares": {"ca978112ca1b": 1.0}}}}"""


def profile_of(table, **protection):
    return profiles.profile(
        table, len(table), decide(table, FitSpec(protection=Protection(**protection)))
    )


@pytest.mark.parametrize("rows", [100, 5000])
def test_fresh_rows_of_the_same_table_have_not_drifted(rows):
    before = profile_of(example_table(rows))
    assert sum(len(profiles.drift(before, example_table(rows, seed))) for seed in range(1, 6)) == 0


def test_amounts_written_as_text_drift_as_amounts():
    def prices(seed, times):
        cents = np.random.default_rng(seed).uniform(10, 900, 1000) * times
        return pa.table({"price": [f"${amount:,.2f}" for amount in cents]})

    before = profiles.Profile.model_validate_json(profile_of(prices(0, 1)).model_dump_json())
    assert profiles.drift(before, prices(1, 1)) == {}
    assert profiles.drift(before, prices(1, 2))["price"] == pytest.approx(0.5, abs=0.1)


def test_drift_is_the_share_of_rows_that_moved():
    before = profiles.Profile.model_validate_json(FORMAT_1)
    table = pa.table({"n": np.arange(1000) % 10 + 3, "c": ["a"] * 750 + ["new"] * 250})
    assert profiles.drift(before, table) == pytest.approx({"n": 0.3, "c": 0.25})


def test_a_profile_holds_nothing_of_one_person_with_many_rows():
    others = np.arange(1, 301)
    table = pa.table(
        {
            "who": [0] * 200 + others.tolist(),
            "pay": [150.25] * 200 + (others * 1.0).tolist(),
            "town": ["hermitage"] * 200 + ["a", "b"] * 150,
        }
    )
    by_row, by_person = (profile_of(table, person=who).columns for who in (False, "who"))
    assert (150.25 in dict(by_row["pay"].below), len(by_row["town"].shares)) == (True, 3)
    assert (150.25 in dict(by_person["pay"].below), len(by_person["town"].shares)) == (False, 2)


def test_a_column_of_nan_counts_as_gone_null():
    table = pa.table({"x": np.arange(100.0)})
    gone = pa.table({"x": pc.multiply(table["x"], np.nan)})
    assert profiles.collapses(profile_of(table), gone, 100, 0.5) == [
        "~ 'x' was 0% null, and is all null"
    ]
