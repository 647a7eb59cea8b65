"""Real Great Expectations, on a table that is read whole and on one that is read in pieces."""

import datetime as dt
import re
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from prefect_synth.tasks.expectations.running import validate
from prefect_synth.tasks.expectations.suites import (
    holds,
    likeness_suite,
    output_suite,
    own_expectations,
    source_suite,
)
from synth.encoding.forms import Forms
from synth.errors import InputError
from synth.inference.decisions import decide
from synth.sources.parquet import ParquetSource
from synth.spec.whole import Spec

ROWS = 1000


@pytest.fixture(params=["whole", "in pieces"])
def failures(request, tmp_path, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr("prefect_synth.tasks.expectations.frames.PIECE_CELLS", 2000)

    def run(table, planned, forms=None):
        pq.write_table(table, tmp_path / "t.parquet", row_group_size=100)
        return validate(
            "t", ParquetSource(tmp_path / "t.parquet"), list(planned), forms or Forms()
        ).failures

    return run


def spec(**keys):
    return Spec.parse({"source": "t.parquet", **keys})


def table(first_id=0, **last_row):
    count = np.arange(ROWS)
    columns = {
        "id": (first_id + count).tolist(),
        "kind": ["a", "b"] * (ROWS // 2),
        "price": [Decimal("19.99") + int(n % 50) for n in count],
        "start": [dt.date(2024, 1, 1)] * ROWS,
        "end": [dt.date(2024, 1, 2)] * ROWS,
    }
    return pa.table({n: [*v[:-1], last_row.get(n, v[-1])] for n, v in columns.items()})


def test_one_bad_row_at_the_very_end_fails_each_derived_check(failures, tmp_path):
    rules = [{"order": ["start", "end"]}, {"unique": ["id", "start"]}]
    train = table()
    pq.write_table(pa.concat_tables([train, table(ROWS)]), tmp_path / "source.parquet")
    whole = ParquetSource(tmp_path / "source.parquet")
    decided = decide(train, spec())
    suite = [
        *output_suite(spec(rules=rules), "t", train, decided),
        *likeness_suite(train, whole, decided),
    ]
    assert failures(table(5000), suite) == []
    bad = table(5000, id=5000, kind="rare", price=Decimal("19.98"), end=dt.date(2023, 1, 1))
    assert failures(bad, suite) == [
        "'id': is unique, as a key failed in 2 rows",
        "'start' <= 'end' failed in 1 row",
        "no two rows share 'id' and 'start' failed in 1 row",
        "'kind': holds only categories that 5 or more training rows hold failed in 1 row",
        "'price': stays in the training rows' range failed in 1 row",
    ]
    assert failures(table(5000, id=ROWS + 7, kind=None), suite) == [
        "'id' holds no real key failed in 1 row",
        "'kind': has no nulls, like the training rows failed in 1 row",
    ]


def test_a_column_that_the_spec_blanks_must_come_out_blank(failures):
    blanked = spec(columns={"kind": "blank"})
    suite = list(output_suite(blanked, "t", table(), decide(table(), blanked)))
    clean, leaky = (
        table().set_column(1, "kind", pa.array([""] * (ROWS - 1) + [last])) for last in (None, "a")
    )
    assert failures(clean, suite) == []
    assert failures(leaky, suite) == ["'kind' is blank, as the spec says failed in 1 row"]


@pytest.mark.parametrize(("tolerance", "failed"), [(0.001, 0), (0.0009, 1)])
def test_a_rules_tolerance_is_a_share_of_the_whole_source(failures, tolerance, failed):
    source = table(end=dt.date(2023, 1, 1))
    rules = [{"order": ["start", "end"], "tolerance": tolerance}]
    assert (
        len(
            failures(
                source, source_suite(spec(rules=rules), "t", source.schema, decide(source, spec()))
            )
        )
        == failed
    )


@pytest.mark.filterwarnings("ignore:.*condition.* is deprecated")
def test_a_users_expectations_see_every_row_and_every_name(failures):
    own = {
        "table_columns_to_match_ordered_list": {"column_list": table().column_names},
        "table_row_count_to_equal": {"value": ROWS},
        "column_mean_to_be_between": {"column": "id", "min_value": 499.5, "max_value": 499.5},
        "column_min_to_be_between": {"column": "price", "min_value": 19.99, "max_value": 19.99},
        "compound_columns_to_be_unique": {"column_list": ["id", "kind"]},
        "column_values_to_be_between": {
            "column": "id",
            "max_value": 998,
            "row_condition": 'kind=="a"',
            "condition_parser": "pandas",
        },
        "column_max_to_be_between": {"column": "id", "max_value": 998},
        "column_values_to_match_regex": {"column": "kind", "regex": "("},
    }
    listed = [{"type": f"expect_{kind}", "kwargs": kwargs} for kind, kwargs in own.items()]
    keys = {"expectations": {"source": listed}, "rules": [{"order": ["start", "end"]}]}
    derived = source_suite(spec(**keys), "t", table().schema, decide(table(), spec()))
    suite = [*derived, *own_expectations(spec(**keys), "source", "t")]
    assert [failure.split(";")[0] for failure in failures(table(), suite)] == [
        "'id': expect_column_max_to_be_between (max_value 998) failed",
        "'kind': expect_column_values_to_match_regex (regex () could not be evaluated",
    ]


def test_a_rule_on_a_missing_column_is_a_spec_error(failures):
    with pytest.raises(InputError, match="'idd'"):
        failures(
            table(),
            source_suite(
                spec(rules=[{"unique": "idd"}]), "t", table().schema, decide(table(), spec())
            ),
        )


def test_a_rule_that_reads_a_parent_is_left_to_the_gate():
    rules = [{"order": ["amount", "people.limit"]}, {"range": "amount", "min": 0}]
    tables = {"people": {"key": "id"}, "t": {"parents": {"id": "people"}, "rules": rules}}
    rows = pa.table({"id": [1, 2], "amount": [3, 4]})
    whole, decided = spec(root="people", tables=tables), decide(rows, spec())
    for suite in (
        source_suite(whole, "t", rows.schema, decided),
        output_suite(whole, "t", rows, decided),
    ):
        words = " ".join(one.words for one in suite)
        assert "0 <= 'amount'" in words
        assert "people.limit" not in words


def test_data_docs_name_the_table_as_text_and_show_no_column_of_flags(tmp_path):
    pq.write_table(table(), tmp_path / "t.parquet")
    rule = holds("ends after it starts", lambda rows: np.zeros(len(rows), bool))
    page = validate("<b>orders", ParquetSource(tmp_path / "t.parquet"), [rule], Forms()).page
    words = " ".join(re.sub("<[^>]*>", " ", page).split())
    assert "Data asset: _b_orders" in words
    assert "Keys, rules and blanks Status Expectation Observed Value ends after it starts" in words
