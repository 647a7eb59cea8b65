import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.synth.quick_fits import fit


def shares(days):
    """Of each day, in real rows and in rows whose week and weekday are drawn apart."""
    real = pa.table({"on": np.random.default_rng(0).choice(days.date, 30_000)})
    drawn = fit(real).sample(60_000, seed=0)
    return (t["on"].to_pandas().value_counts(normalize=True) for t in (real, drawn))


def test_a_week_that_the_data_only_touches_keeps_its_rows():
    days = pd.date_range("2023-01-08", "2023-12-19")  # From a Sunday to a Tuesday.
    real, drawn = shares(days)
    assert set(drawn.index) == set(real.index)
    for day in days[[0, -2, -1]].date:
        assert drawn[day] == pytest.approx(real[day], rel=0.25)


def test_such_a_week_gains_no_day_that_never_occurs():
    days = pd.date_range("2023-01-06", "2023-12-19", freq="B")  # From a Friday.
    real, drawn = shares(days)
    assert set(drawn.index) == set(real.index)
    assert drawn[days[0].date()] == pytest.approx(real[days[0].date()], rel=0.25)
