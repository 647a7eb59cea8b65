"""What is read in a found form is written back letter for letter, and means what it should."""

import io
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from synth.encoding.forms import Forms
from synth.inference.forms import find_forms


def round_trip(table):
    """The typed table, after checking the way back."""
    forms = find_forms(table)
    typed = forms.read(table)
    back = forms.write(typed, np.random.default_rng(0))
    assert back.schema == table.schema == forms.written_schema(typed.schema)
    assert back.to_pydict() == table.to_pydict()
    return typed


def moments(seed, unit="s", rows=200):
    ticks = np.random.default_rng(seed).integers(0, 1500 * 86400 * 10**6, rows)
    return pd.Series(pd.Timestamp("2019-01-01") + pd.to_timedelta(ticks, "us")).dt.floor(unit)


def nth(day):
    return f"{day}{'th' if 3 < day < 21 else {1: 'st', 2: 'nd', 3: 'rd'}.get(day % 10, 'th')}"


def named(months):
    return lambda t: f"{t.day}. {months.split()[t.month - 1]} {t.year}"


MONTHS = [
    "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
    "Jan Feb Mrz Apr Mai Jun Jul Aug Sep Okt Nov Dez",
    "Jan Feb Mar Apr May Jun Jul Aug Sept Oct Nov Dec",
    "janv févr mars avr mai juin juil août sept oct nov déc",
    "ene feb mar abr may jun jul ago sep oct nov dic",
    "GEN FEB MAR APR MAG GIU LUG AGO SET OTT NOV DIC",
    "Jan Fev Mar Abr Mai Jun Jul Ago Set Out Nov Dez",
    "januari februari maart april mei juni juli augustus september oktober november december",
]
DAYS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%d.%m.%y", "%d.%m.%Y"),
    *("%-m/%-d/%Y", "%-d.%-m.%Y", "%-d. %-m. %Y", "%d-%m-%Y", "%y-%m-%d", "%Y%m%d", "%d %b %Y"),
    *("%d-%b-%y", "%B %-d, %Y", "%b. %d, %Y", "%A, %-d %B %Y", "%Y-%b-%d", "%d%b%Y"),
    lambda t: f"{t:%d-%b-%Y}".upper(),
    lambda t: f"{t:%B} {nth(t.day)}, {t.year}",
    *map(named, MONTHS),
    *("%Y年%m月%d日", "%Y년 %-m월 %-d일", "%d%m%Y", "%m%d%Y"),
]
STAMPS = [
    *(("s", one) for one in ("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%a %b %e %H:%M:%S %Y")),
    *(("s", one) for one in ("%m/%d/%Y %I:%M:%S %p", "%Y%m%dT%H%M%S", "%Y%m%d%H%M%S")),
    *(("min", one) for one in ("%-m/%-d/%Y %-H:%M", "%b %-d, %Y at %-I:%M%P", "%d.%m.%Y, %H:%M")),
    ("us", "%Y-%m-%d %H:%M:%S.%f"),
    ("ms", lambda t: f"{t:%Y-%m-%d %H:%M:%S,%f}"[:-3]),
    ("us", lambda t: f"{t:%Y-%m-%d %H:%M:%S.%f}".rstrip("0")),
    *(("s", one) for one in ("%d-%b-%y %I.%M.%S %p", "%Y年%-m月%-d日 %H:%M:%S")),
    ("us", "%Y-%m-%d-%H.%M.%S.%f"),
    ("min", "%d.%m.%Y %H.%M"),
]


def written(values, layout):
    return [layout(one) if callable(layout) else one.strftime(layout) for one in values]


def test_amounts_that_zeros_fill_to_a_width():
    real = np.random.default_rng(0).lognormal(5, 1, 200).round(2)
    typed = round_trip(pa.table({"x": [f"{one:012.2f}" for one in real]}))
    assert typed["x"].to_pylist() == list(real)


@pytest.mark.parametrize("layout", DAYS)
def test_dates(layout):
    real = moments(DAYS.index(layout), "D")
    typed = round_trip(pa.table({"x": written(real, layout)}))
    assert typed["x"].to_pylist() == list(real.dt.date)


@pytest.mark.parametrize(("unit", "layout"), STAMPS)
def test_timestamps(unit, layout):
    real = moments(STAMPS.index((unit, layout)), unit)
    assert round_trip(pa.table({"x": written(real, layout)}))["x"].to_pylist() == list(real)


@pytest.mark.parametrize(
    ("zone", "layout"),
    [
        ("UTC", "%Y-%m-%dT%H:%M:%SZ"),
        ("UTC", "%Y-%m-%d %H:%M:%S UTC"),
        ("UTC", "%a, %d %b %Y %H:%M:%S GMT"),
        ("UTC", "%Y-%m-%d %H:%M:%S+00"),
        ("Asia/Kolkata", "%d/%b/%Y:%H:%M:%S %z"),
        ("Europe/Paris", pd.Timestamp.isoformat),
        ("America/Toronto", str),
    ],
)
def test_offsets_follow_the_clock_changes(zone, layout):
    real = moments(1).dt.tz_localize("UTC").dt.tz_convert(zone)
    typed = round_trip(pa.table({"x": written(real, layout)}))
    assert typed["x"].cast(pa.int64()).to_pylist() == list(real.dt.as_unit("us").astype(int))


@pytest.mark.parametrize("layout", ["%H:%M", "%H:%M:%S", "%-I:%M %p", "%-H:%M"])
def test_clock_times(layout):
    real = moments(2, "min")
    assert round_trip(pa.table({"x": written(real, layout)}))["x"].to_pylist() == list(real.dt.time)


@pytest.mark.parametrize("layout", ["%Y-%m", "%m/%Y", "%b %Y", "%b-%Y", "%Y%m"])
def test_months(layout):
    real = moments(3)
    typed = round_trip(pa.table({"x": written(real, layout)}))
    assert typed["x"].to_pylist() == [one.date().replace(day=1) for one in real]


def test_two_digit_birth_years_stay_in_order():
    real = pd.date_range("1932-01-13", "2004-01-01", freq="97D")
    typed = round_trip(pa.table({"x": written(real, "%d/%m/%y")}))
    assert typed["x"].to_pylist() == list(real.date)


def marks(text, group, point):
    return text.translate({ord(","): group, ord("."): point})


AMOUNTS = [
    lambda x: f"{x:.2f}",
    repr,
    lambda x: f"{x:.2f}".rstrip("0").rstrip("."),
    lambda x: f"{x:+.3f}",
    lambda x: f"{x:.2f}".replace(".", ","),
    lambda x: f"${x:,.2f}",
    lambda x: f"{'-' * (x < 0)}£{abs(x):,.2f}",
    lambda x: f"(${-x:,.2f})" if x < 0 else f"${x:,.2f}",
    lambda x: f"{abs(x):.2f}{'-' * (x < 0)}",
    lambda x: marks(f"{x:,.2f} €", ".", ","),
    lambda x: marks(f"{x:,.2f}", "\u202f", ",") + "\u00a0kr.",
    lambda x: marks(f"CHF {x:,.2f}", "'", "."),
    lambda x: "Rs. " + f"{x:,.2f}",
    lambda x: f"NT${x:,.2f}",
    lambda x: f"{x:.2f} ₸",
    lambda x: f"{x:.2f}%",
    lambda x: f"{x:.2f} kg",
]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("layout", AMOUNTS)
def test_amounts(layout, seed):
    rng = np.random.default_rng(seed)
    real = (rng.lognormal(5, 3, 300) * rng.choice([1, 1, -1], 300)).round(2)
    real = real[real != 0].tolist()
    assert round_trip(pa.table({"x": list(map(layout, real))}))["x"].to_pylist() == real


@pytest.mark.parametrize("layout", ["{}", "{:,}", "${:,}", "{} months"])
def test_whole_amounts(layout):
    real = np.random.default_rng(0).lognormal(7, 3, 300).astype(int).tolist()
    typed = round_trip(pa.table({"x": list(map(layout.format, real))}))
    assert typed["x"] == pa.chunked_array([real])


@pytest.mark.parametrize(
    "cells", [["₹12,34,567", "₹1,000", "₹5"], [".5", "-.25", "1.5"], ["1e-05", "0.123456789012"]]
)
def test_rarer_ways_with_digits(cells):
    assert not pa.types.is_string(round_trip(pa.table({"x": cells * 5}))["x"].type)


@pytest.mark.parametrize("kind", [pa.int32(), pa.uint64(), pa.float64(), pa.decimal128(20, 0)])
@pytest.mark.parametrize("layout", ["%Y%m%d", "%y%m%d"])
def test_dates_in_whole_numbers(kind, layout):
    real = moments(4, "D") - pd.DateOffset(years=16)
    numbers = pa.array([*map(int, written(real, layout)), *[0] * 5]).cast(kind)
    typed = round_trip(pa.table({"order_date": numbers}))
    assert typed["order_date"].to_pylist() == [*real.dt.date, *[None] * 5]


@pytest.mark.parametrize(
    ("unit", "kind"),
    [("s", "int32"), ("s", "string"), ("ms", "double"), ("ms", "int64"), ("ns", "int64")],
)
def test_epochs(unit, kind):
    real = pa.array(moments(5).dt.tz_localize("UTC")).cast(pa.timestamp(unit, "UTC"))
    typed = round_trip(pa.table({"created": real.cast(pa.int64()).cast(kind)}))
    assert typed["created"].combine_chunks() == real


@pytest.mark.parametrize(
    "kind", [pa.large_string(), pa.string_view(), pa.dictionary(pa.int32(), pa.string())]
)
def test_every_layout_of_text(kind):
    texts = pa.chunked_array([written(moments(seed), "%d.%m.%Y") for seed in range(2)]).cast(kind)
    assert round_trip(pa.table({"x": texts}))["x"].type == pa.date32()


@pytest.mark.parametrize("kind", [pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(10)])
def test_bytes_that_hold_text_or_dates(kind):
    days = [one.encode() for one in written(moments(6, rows=50), "%d.%m.%Y")]
    words = [b"caf\xc3\xa9 noir", None] * 25
    typed = round_trip(pa.table({"a": pa.array(days, kind), "b": pa.array(words, kind)}))
    assert (typed["a"].type, typed["b"][0].as_py()) == (pa.date32(), "café noir")


@pytest.mark.parametrize("kind", [pa.binary(), pa.binary(16)])
def test_bytes_that_hold_uuids(kind):
    ids = [uuid.uuid5(uuid.NAMESPACE_OID, str(at)) for at in range(9)]
    typed = round_trip(pa.table({"x": pa.array([one.bytes for one in ids] + [None], kind)}))
    assert typed["x"].to_pylist() == [*ids, None]


def test_structs_within_structs():
    inner = pa.struct([pa.field("on", pa.string(), nullable=False), ("fee", pa.decimal128(5, 2))])
    rows = [
        {"n": 1, "paid": {"on": "31.01.2024", "fee": Decimal("1.50")}},
        {"n": None, "paid": None},
        None,
    ]
    column = pa.array(rows, pa.struct([("n", pa.int8()), ("paid", inner)]))
    table = pa.table({"first": [1, 2, 3], "s": column, "last": [1, 2, 3]})
    typed = round_trip(table)
    assert typed.column_names == ["first", "s", "s.n", "s.paid", "s.paid.on", "s.paid.fee", "last"]
    assert typed["s.paid.on"].type == pa.date32()
    pq.write_table(find_forms(table).write(typed, np.random.default_rng(0)), io.BytesIO())


WHEN = moments(7, rows=40)
PANDAS = [
    *(WHEN.dt.to_period(freq) for freq in ("Y", "Q-MAR", "M", "W", "D", "h", "min")),
    WHEN.dt.to_period("M").where(WHEN.index > 0),
    WHEN.dt.to_period("Q").astype("category"),
    pd.cut(np.arange(40), [0, 10, 30, 50]),
    pd.cut(np.arange(40), [-np.inf, 0.1, np.inf], right=False),
    pd.cut(WHEN, pd.date_range("2018", "2025", freq="YS")),
    pd.cut(WHEN - WHEN.min(), pd.to_timedelta([0, 10, 100, 5000], "D")),
    pd.arrays.IntervalArray.from_breaks([1, 2, 5]),
    pd.Categorical([1, 3, None], [3, 9, 1], ordered=True),
    pd.Categorical([0.1, 2.0], [2.0, 0.1], ordered=True),
]


@pytest.mark.parametrize("column", PANDAS)
def test_pandas_types(column):
    frame = pd.DataFrame({"x": column})
    table = pa.Table.from_pandas(frame)
    forms = Forms.model_validate_json(find_forms(table).model_dump_json())  # With pandas' hints.
    typed = forms.read(table)
    assert typed.schema != table.schema
    back = forms.write(typed, np.random.default_rng(0))
    assert back.schema == table.schema == forms.written_schema(typed.schema)
    pd.testing.assert_frame_equal(back.to_pandas(), frame)
