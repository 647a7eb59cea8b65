"""The contract that every kind of step, and every kind of writing, keeps."""

import uuid
from datetime import UTC, date, datetime, time
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from synth.dataset.documents import Document, Shape
from synth.encoding.forms.bands import Bands
from synth.encoding.forms.binary import Binary
from synth.encoding.forms.documents import Json
from synth.encoding.forms.fields import Fields
from synth.encoding.forms.levels import Levels
from synth.encoding.forms.periods import Periods
from synth.encoding.forms.stand_ins import StandIns
from synth.encoding.forms.step import Step, stored_field
from synth.encoding.forms.structs import Struct
from synth.encoding.forms.table import AnyStep, Forms
from synth.encoding.forms.written import Blank, Written
from synth.parsing.amounts import Amounts
from synth.parsing.dates import Dates
from synth.parsing.declared import Writing
from synth.parsing.epochs import Epochs


class Case(NamedTuple):
    step: Step
    source: pa.Table
    typed: dict
    """The typed columns' values. Like the source's, they end in a null."""


def case(kind, cells, typed, **fields):
    column = cells if isinstance(cells, pa.Array) else pa.array(cells)
    stored = column.type.value_type if kind is Levels else column.type
    step = kind(source=stored_field(pa.field("x", stored)), **fields)
    typed = typed if isinstance(typed, dict) else {"x": typed}
    source = pa.table({"x": column.take([*range(len(column)), None])})
    return Case(step, source, {name: [*values, None] for name, values in typed.items()})


def written(writing, cell, value):
    return case(Written, [cell], [value], writing=writing)


DUTCH = ["jan", "feb", "mrt", "apr", "mei", "jun", "jul", "aug", "sep", "okt", "nov", "dec"]
EUROS = {"point": ",", "unit": "€", "group": ".", "positive": "# €", "negative": "(# €)"}
ID = uuid.UUID(int=7)
OPEN_BANDS = ["(-inf, 1200.0]", "(1200.0, inf]"]
CASES = {
    "date": written(Dates(patterns=["%A, %B %o %Y"]), "Friday, March 1st 2024", date(2024, 3, 1)),
    "old date": written(Dates(patterns=["%a %d %b %Y"]), "Mon 01 Jan 1500", date(1500, 1, 1)),
    "last date": written(Dates(patterns=["%Y-%m-%d"]), "9999-12-31", date.max),
    "stored names": written(
        Dates(patterns=["%d-%b-%y"], months=DUTCH, first_year=1910), "02-mrt-24", date(1924, 3, 2)
    ),
    "clock": written(Dates(patterns=["%-I:%M %p"]), "12:05 AM", time(0, 5)),
    "zoned": written(
        Dates(patterns=["%Y-%m-%dT%H:%M:%S.%3f%:z"], zone="Europe/Berlin"),
        "2024-07-01T01:02:03.400+02:00",
        datetime(2024, 6, 30, 23, 2, 3, 400_000, UTC),
    ),
    "packed date": written(Dates(patterns=["%y%m%d"]), 50131, date(2005, 1, 31)),
    "amount": written(Amounts(**EUROS, least_decimals=2), "(1.234,50 €)", -1234.5),
    "long amount": written(Amounts(is_whole=True), "9007199254740993", 2**53 + 1),
    "epoch": written(Epochs(unit="ms"), 86_400_000, datetime(1970, 1, 2, tzinfo=UTC)),
    "epoch as text": written(Epochs(unit="s"), "60", datetime(1970, 1, 1, 0, 1, tzinfo=UTC)),
    "bands": case(Bands, OPEN_BANDS, OPEN_BANDS, digits=3, first="1200.0", last="1200.0"),
    "stand-ins": case(StandIns, ["Graz", "Ulm"], ["Graz", "(other)"], noun="city", values=["Ulm"]),
    "text in bytes": case(Binary, ["café".encode()], ["café"], holds="text"),
    "UUIDs in bytes": case(Binary, pa.array([ID.bytes], pa.binary(16)), [ID], holds="UUIDs"),
    "opaque bytes": case(Binary, [b"\xff\x00", b""], ["ff00", ""], holds="opaque values"),
    "JSON": case(Json, ["[1]", "[]", '"(other)"'], ["[1]", "", "(other)"], empty="[]"),
    "fields": case(
        Fields,
        ['{"a": 1}'],
        {"x": [{"": '{"a": 1}'}], "x.a": [1]},
        document=Document(shape=Shape(kinds=["object"], fields={"a": Shape(kinds=["integer"])})),
    ),
    "struct": case(
        Struct, [{"a": 1}, {"a": None}], {"x": [True, True], "x.a": [1, None]}, has_flag=True
    ),
    "periods": case(Periods, pa.array(pd.array(["2024Q2"], "period[Q]")), [date(2024, 4, 1)]),
    "levels": case(
        Levels,
        pa.array(pd.Categorical([1, 3], [3, 9, 1], ordered=True)),
        ["1", "3"],
        index_type="int8",
        is_ordered=True,
    ),
}


@pytest.fixture(params=CASES)
def one(request):
    return CASES[request.param]


def write(step, typed):
    return Forms(steps=[step]).write(typed, np.random.default_rng(0))


def test_every_kind_has_a_case():
    steps = [one.step for one in CASES.values()]
    assert {type(step) for step in steps} == set(get_args(AnyStep))
    assert {type(s.writing) for s in steps if isinstance(s, Written)} == set(get_args(Writing))


def test_reading_gives_the_values_and_a_second_reading_changes_nothing(one):
    forms = Forms(steps=[one.step])
    typed = forms.read(one.source)
    assert typed.to_pydict() == one.typed
    assert typed.column_names == forms.typed_names("x")
    assert forms.read(typed) == typed


@pytest.mark.parametrize("rows", [np.s_[:], np.s_[-1:], np.s_[:0]], ids=["all", "null", "none"])
def test_writing_gives_the_source_back_in_schemas_that_are_known_beforehand(one, rows):
    forms, source = Forms(steps=[one.step]), one.source[rows]
    typed = forms.read(source)
    back = write(one.step, typed)
    assert back.to_pydict() == source.to_pydict()
    assert typed.schema == forms.typed_schema(source.schema)
    assert back.schema == forms.written_schema(typed.schema) == source.schema


def test_a_step_is_the_same_after_json(one):
    forms = Forms(steps=[one.step])
    loaded = Forms.model_validate_json(forms.model_dump_json())
    assert loaded.model_dump() == forms.model_dump()
    assert write(loaded.steps[0], loaded.read(one.source)) == one.source


def test_bands_are_the_one_step_that_loses_something_on_purpose():
    real = pa.table({"x": ["(17.25, 1204.5]", "(1204.5, 98211.07]"]})
    assert Forms(steps=[CASES["bands"].step]).read(real)["x"].to_pylist() == OPEN_BANDS


def test_an_unread_cell_is_null_and_comes_back_as_the_stored_blank():
    step = CASES["amount"].step.model_copy(update={"blanks": [Blank(text="N/A", share=1)]})
    typed = Forms(steps=[step]).read(pa.table({"x": ["ask me"]}))
    assert (typed["x"].null_count, write(step, typed)["x"].to_pylist()) == (1, ["N/A"])
