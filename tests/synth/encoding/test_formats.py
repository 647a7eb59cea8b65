"""What every format does: Arrow cells become whole numbers and states, and come back unchanged."""

import datetime as dt
from decimal import Decimal
from typing import get_args

import pyarrow as pa
import pytest

from synth.columns.values import State
from synth.encoding.categories import CategoryFormat
from synth.encoding.columns import Format
from synth.encoding.numbers import NumberFormat

COLOURS, PLAIN = CategoryFormat(levels=["blue", "red"]), NumberFormat()
ORDERED = pa.dictionary(pa.int8(), pa.string(), ordered=True)
MOMENT = dt.datetime(1970, 1, 1, 0, 0, 2, tzinfo=dt.UTC)
# The format, the type, two cells, and the numbers that stand for them.
CASES = [
    (COLOURS, pa.string(), ["red", "blue"], [1, 0]),
    (COLOURS, pa.string_view(), ["red", "blue"], [1, 0]),
    (COLOURS, ORDERED, ["blue", "red"], [0, 1]),
    (CategoryFormat(levels=[False, True]), pa.bool_(), [True, False], [1, 0]),
    (PLAIN, pa.int8(), [-128, 127], [-128, 127]),
    (PLAIN, pa.uint64(), [2**64 - 1, 2**53 + 1], [2**64 - 1, 2**53 + 1]),
    (PLAIN, pa.float32(), [0.5, -1e30], [0.5, -1.0000000150474662e30]),
    (NumberFormat(decimals=2), pa.float64(), [19.99, -0.07], [1999, -7]),
    (NumberFormat(decimals=1, dusty=[3 * 1.1]), pa.float64(), [3 * 1.1, 3.4], [33, 34]),
    (PLAIN, pa.decimal128(18, 2), [Decimal("0.01"), Decimal("-2.50")], [1, -250]),
    (PLAIN, pa.decimal128(38, 9), [Decimal(10**28), Decimal("1e-9")], [10**37, 1]),
    (PLAIN, pa.date32(), [dt.date(1969, 12, 31), dt.date(9999, 12, 31)], [-1, 2_932_896]),
    (PLAIN, pa.timestamp("ms", "Asia/Tokyo"), [MOMENT, MOMENT.replace(minute=1)], [2000, 62_000]),
    (PLAIN, pa.time32("s"), [dt.time(0, 1), dt.time(23, 59, 59)], [60, 86_399]),
    (PLAIN, pa.duration("us"), [dt.timedelta(seconds=-1), dt.timedelta()], [-(10**6), 0]),
]


def test_every_format_has_a_case():
    assert {type(case[0]) for case in CASES} == set(get_args(get_args(Format)[0]))


@pytest.mark.parametrize(("form", "kind", "cells", "numbers"), CASES, ids=str)
def test_cells_are_read_as_known_numbers_and_written_back(form, kind, cells, numbers):
    column = pa.array([*cells, None], kind)
    values = form.read(pa.chunked_array([column[:1], column[1:]]))
    assert values.numbers.tolist() == [*numbers, 0]
    assert values.states.tolist() == [State.PRESENT, State.PRESENT, State.NULL]
    restored = type(form).model_validate_json(form.model_dump_json())
    written = restored.write(values, kind)
    assert (written.type, written.to_pylist()) == (kind, column.to_pylist())
    assert len(form.write(values[:0], kind)) == 0


@pytest.mark.parametrize("decimals", [None, 2])
def test_floats_that_are_no_numbers_are_states(decimals):
    form, cells = NumberFormat(decimals=decimals), ["nan", "inf", "-inf"]
    values = form.read(pa.chunked_array([list(map(float, cells))]))
    assert values.states.tolist() == [State.NAN, State.POSITIVE_INFINITY, State.NEGATIVE_INFINITY]
    assert list(map(str, form.write(values, pa.float64()).to_pylist())) == cells


def test_a_level_that_is_not_kept_is_never_written():
    column, lumping = pa.chunked_array([["teal"]]), CategoryFormat(levels=["red"], has_other=True)
    assert COLOURS.read(column).states.tolist() == [State.UNKNOWN]
    assert lumping.write(lumping.read(column), pa.string()).to_pylist() == ["(other)"]
