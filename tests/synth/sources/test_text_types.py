from datetime import UTC, date, datetime, time

import pyarrow as pa
import pytest

from synth.errors import InputError
from synth.sources.text_types import TextTypes
from synth.spec.columns import ColumnSpec


def typed(columns, batch_rows=100, **specs):
    table = pa.table({name: pa.array(cells, pa.string()) for name, cells in columns.items()})
    specs = {name: ColumnSpec.parse(specs.get(name, {})) for name in columns}
    blocks = [pa.table(batch) for batch in table.to_batches(batch_rows)]
    types = TextTypes(blocks, specs)
    converted = pa.concat_tables(map(types.convert, blocks))
    assert converted.schema == types.schema
    return converted.to_pydict()


@pytest.mark.parametrize("batch_rows", [1, 100])
@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", " -2 ", "", None, "N/A"], [1, -2, None, None, None]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["1", "2", "1,5"], [1.0, 2.0, 1.5]),
        (["1", "2.5", "1e-05", "-.5", "-inf"], [1.0, 2.5, 1e-5, -0.5, float("-inf")]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1.234", "1.234,5"], [1234.0, 1234.5]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["0", "$1,234", "($5)", "-$6", "$-7"], [0, 1234, -5, -6, -7]),
        (["1 234,50 €", "5,00- €"], [1234.5, -5.0]),
        (["12.5%", "3%"], [12.5, 3.0]),
        (["TRUE", "false", ""], [True, False, None]),
        (["2024-02-29", "0000-00-00"], [date(2024, 2, 29), None]),
        (["01/02/2024", "1/13/2024"], [date(2024, 1, 2), date(2024, 1, 13)]),
        (["01/02/24", "13/02/24"], [date(2024, 2, 1), date(2024, 2, 13)]),
        (["01.02.2024"], [date(2024, 2, 1)]),
        (["01/01/2024", "01/01/2025"], [date(2024, 1, 1), date(2025, 1, 1)]),
        (["3 May 2024", "March 1st, 2024"], [date(2024, 5, 3), date(2024, 3, 1)]),
        (
            ["2024-01-02", "2024-01-02 03:04:05.5"],
            [datetime(2024, 1, 2), datetime(2024, 1, 2, 3, 4, 5, 500_000)],
        ),
        (
            ["2024-01-02T03:00:00Z", "2024-01-02T03:00:00-01:30"],
            [datetime(2024, 1, 2, 3, tzinfo=UTC), datetime(2024, 1, 2, 4, 30, tzinfo=UTC)],
        ),
        (["12:05 AM", "18:30:01"], [time(0, 5), time(18, 30, 1)]),
        (["NA", "", " "], ["NA", None, None]),
    ],
)
def test_a_column_gets_the_type_that_all_its_cells_fit(cells, values, batch_rows):
    got = typed({"x": cells}, batch_rows)["x"]
    assert got == values
    assert list(map(type, got)) == list(map(type, values))


@pytest.mark.parametrize("batch_rows", [1, 100])
@pytest.mark.parametrize(
    "cells",
    [
        ["10001", "94105", "00501"],
        ["1", "2", "two"],
        ["+4915112345678", "+4915112345679"],
        ["12345678901234567890", "1"],
        ["9007199254740993", "0.5"],
        ["1.5", "1,5"],
        ["$5", "€5"],
        ["12E3", "45E1"],
        ["1.2.10", "1.2.11"],
        ["2023-02-28", "2023-02-29"],
        ["13/01/2024", "01/13/2024"],
        ["2024-01", "2024-02"],
        ["2024-01-02 03:00", "2024-01-02 03:00Z"],
        ["18:30", "2024-01-02"],
    ],
)
def test_one_cell_that_does_not_fit_keeps_a_column_text(cells, batch_rows):
    assert typed({"x": cells}, batch_rows)["x"] == cells


@pytest.mark.parametrize(
    ("cell", "form", "value"),
    [
        ("01/02/2024", "%d/%m/%Y", date(2024, 2, 1)),
        ("01/02/2024", "%m/%d/%Y", date(2024, 1, 2)),
        ("7,891", "1,234", 7891),
        ("7,891", "1234,567", 7.891),
    ],
)
def test_a_column_with_two_readings_names_the_key_that_settles_it(cell, form, value):
    with pytest.raises(InputError) as refusal:
        typed({"x": [cell]})
    assert f'columns: {{"x": {{form: "{form}"}}}}' in str(refusal.value)
    assert cell not in str(refusal.value)
    assert typed({"x": [cell]}, x={"form": form})["x"] == [value]
    assert typed({"x": [cell]}, x={"form": "none"})["x"] == [cell]
    assert typed({"x": [cell]}, x="category")["x"] == [cell]


def test_other_columns_settle_a_reading():
    got = typed({"a": ["01/02/2024"], "b": ["01/13/2024"], "c": ["1.234"], "d": ["1,5"]})
    assert (got["a"], got["c"]) == ([date(2024, 1, 2)], [1234])


def test_small_whole_numbers_show_that_a_mark_is_for_thousands():
    assert typed({"x": [f"{n:,}" for n in range(500, 9000, 70)]})["x"] == list(range(500, 9000, 70))


def test_a_year_of_two_digits_may_come_first():
    days = [date(2021, 3, day) for day in range(1, 32)]
    assert typed({"x": [f"{day:%y-%m-%d}" for day in days]})["x"] == days


def test_three_decimals_beside_a_stand_in_stay_decimals_however_many_batches_there_are():
    cells = [f"{n}.125" for n in range(1, 50)] + ["999", "-1"] * 20
    assert typed({"x": cells}, batch_rows=1)["x"] == list(map(float, cells))
