"""Tables as people export them, through the front door."""

import io
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from synth import Synthesizer
from tests.synth.parts import sample_of_part
from tests.synth.quick_fits import EVERY_MODEL

ROWS = 600
STAMP = "%m/%d/%y %I:%M:%S %p"


def orders():
    rng = np.random.default_rng(0)
    seconds = pd.to_timedelta(rng.integers(0, 550 * 86_400, ROWS), "s")
    at = pd.Series(pd.Timestamp("2019-01-01") + seconds)
    seats = rng.integers(1, 60, ROWS)
    bills = pd.Series(seats * rng.uniform(20, 30, ROWS)).map("${:,.2f}".format)
    return pd.DataFrame(
        {
            "placed": at.dt.strftime("%d.%m.%Y"),
            "sent": (at + pd.to_timedelta(rng.integers(0, 8, ROWS), "D")).dt.strftime("%d %b %Y"),
            "called": at.sample(frac=1, random_state=0, ignore_index=True).dt.strftime(STAMP),
            "due_date": at[::-1].reset_index(drop=True).dt.strftime("%Y%m%d").astype(int),
            "seats": seats,
            "bill": bills.where(rng.random(ROWS) > 0.2, "N/A"),
            "month": pd.PeriodIndex.from_ordinals(rng.integers(600, 612, ROWS), freq="M"),
            "band": pd.cut(rng.integers(18, 80, ROWS), [17, 30, 50, 80]),
            "priority": pd.Categorical(rng.choice([1, 2, 3], ROWS), [3, 9, 2, 1], ordered=True),
        }
    )


def amounts(texts):
    return pd.to_numeric(texts.str.replace(r"[$,]", "", regex=True), errors="coerce")


@pytest.fixture(scope="module")
def model():
    return Synthesizer().fit(orders())


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_every_model_writes_the_sources_own_forms(name, tmp_path):
    real = orders()
    Synthesizer(name, epochs=1).fit(real).save(tmp_path)
    loaded = Synthesizer.load(tmp_path)
    table = loaded.sample(200, seed=1)
    assert table.schema == loaded.schema == pa.Schema.from_pandas(real)
    made = table.to_pandas()
    assert made.dtypes.to_dict() == real.dtypes.to_dict()
    days = pd.to_datetime(made.sent, format="%d %b %Y") - pd.to_datetime(
        made.placed, format="%d.%m.%Y"
    )
    assert days.dt.days.between(0, 7).all()
    assert pd.to_datetime(made.called, format=STAMP).dt.year.isin([2019, 2020]).all()
    assert pd.to_datetime(made.due_date.astype(str), format="%Y%m%d").notna().all()
    assert made.bill.str.fullmatch(r"N/A|\$(\d,)?\d{1,3}\.\d\d").all()
    assert made.month.isin(real.month).all()


def test_amounts_are_learned_as_numbers_and_blanks_keep_their_share(model):
    real, made = orders(), model.sample(3000, seed=1).to_pandas()
    assert amounts(made.bill).corr(made.seats) > 0.8
    assert (made.bill == "N/A").mean() == pytest.approx((real.bill == "N/A").mean(), abs=0.03)
    assert (made.band.nunique(), made.month.nunique()) == (3, 12)


@pytest.mark.parametrize(
    ("where", "holds"),
    [
        ("placed>=01.03.2020", lambda t: t.placed.str.fullmatch(r"\d\d\.0[3-9]\.2020")),
        ("placed>=2020-03-01", lambda t: t.placed.str.fullmatch(r"\d\d\.0[3-9]\.2020")),
        ("due_date<20190301", lambda t: t.due_date < 20190301),
        ("bill>$1,000.00", lambda t: amounts(t.bill) > 1000),
        ("bill<=100", lambda t: amounts(t.bill) <= 100),
        ("bill=N/A", lambda t: t.bill == "N/A"),
        ("month=2020-03", lambda t: t.month == pd.Period("2020-03")),
        ("band>=(30, 50]", lambda t: t.band >= pd.Interval(30, 50)),
        ("priority>2", lambda t: t.priority == 1),
    ],
)
def test_a_condition_may_be_in_the_sources_form(model, where, holds):
    assert holds(model.sample(30, seed=1, where=where).to_pandas()).all()


def test_likelihood_reads_written_values(model):
    real = orders()
    early = real.assign(sent="01 Jan 2018")
    assert model.log_prob(real).mean() > model.log_prob(early).mean() + 10


def test_a_rule_compares_written_dates():
    real = orders()[["placed", "sent"]]
    real.loc[0, "sent"] = "01 Jan 2018"
    rules = [{"order": ["placed", "sent"], "tolerance": 0.01}]
    made = Synthesizer("independent", rules=rules, relations=False).fit(real).sample(500, seed=1)
    made = made.to_pandas()
    assert (pd.to_datetime(made.placed, dayfirst=True) <= pd.to_datetime(made.sent)).all()


def nested():
    rng = np.random.default_rng(0)
    homes = [
        {
            "town": rng.choice(["Ely", "Rye"]),
            "rooms": int(rng.integers(1, 6)),
            "email": f"u{n}@b.org",
        }
        for n in range(300)
    ]
    return pa.table(
        {
            "id": pa.array(
                [uuid.uuid5(uuid.NAMESPACE_OID, str(n)).bytes for n in range(300)], pa.binary(16)
            ),
            "home": [home if n % 4 else None for n, home in enumerate(homes)],
            "tier": [b"gold", b"plain", b"plain"] * 100,
        }
    )


def test_structs_and_bytes_come_back_in_their_types():
    real = nested()
    made = Synthesizer("independent").fit(real).sample(2000, seed=1)
    assert made.schema == real.schema
    pq.write_table(made, io.BytesIO())
    homes = made["home"].drop_null().to_pylist()
    assert len(homes) == pytest.approx(1500, abs=80)
    assert {home["town"] for home in homes} == {"Ely", "Rye"}
    assert all("@example." in home["email"] for home in homes)
    assert set(made["tier"].to_pylist()) == {b"gold", b"plain"}
    assert len(set(made["id"].to_pylist()) - set(real["id"].to_pylist())) == 2000


def test_a_spec_and_a_condition_name_a_structs_field():
    model = Synthesizer("independent", columns={"home.email": "drop"}).fit(nested())
    homes = model.sample(50, seed=1, where=["home.rooms=2"])["home"].to_pylist()
    assert {(*home, home["rooms"]) for home in homes} == {("town", "rooms", 2)}
    assert (
        "home"
        not in Synthesizer("independent", columns={"home": "drop"}).fit(nested()).schema.names
    )


def test_a_made_up_id_in_a_struct_avoids_those_of_the_holdout():
    whole = pa.table({"who": [{"customer_id": n, "age": n % 9} for n in range(1, 2001)]})
    made = {row["customer_id"] for row in sample_of_part(whole, 500)["who"].to_pylist()}
    assert len(made - set(range(1, 2001))) == 500
