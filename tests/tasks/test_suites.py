"""A team's own suite, as Great Expectations saves it."""

import datetime as dt
import json

import great_expectations as gx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from great_expectations.expectations import registry
from great_expectations.expectations.row_conditions import Column

from prefect_synth.tasks.expectations.running import validate
from prefect_synth.tasks.expectations.suites import own_expectations
from prefect_synth.tasks.runtime.identity import release_key
from synth.encoding.forms import Forms
from synth.errors import InputError
from synth.sources.parquet import ParquetSource
from synth.spec.reading import dump_spec, load_spec, parse_spec

N = np.arange(100)
DAY = dt.date(2024, 1, 1)
TABLE = pa.table(
    {
        "n": N,
        "same": N,
        "down": 100 - N,
        "kind": ["ab", "cd"] * 50,
        "day": [DAY + dt.timedelta(int(n)) for n in N],
        "written": ["2024-01-31"] * 100,
        "json": ['{"a": 1}'] * 100,
        "none": pa.nulls(100, pa.string()),
        "odd/name": np.where(N, 1, 10_000),
    }
)
NAMES = TABLE.column_names
BETWEEN = {"column": "n", "min_value": 0, "max_value": 5000}, {"min_value": 5000}
KINDS = {"column": "kind", "value_set": ["ab", "cd"]}, {"value_set": ["zz"]}
LETTERS = {"column": "kind", "regex": "^[a-d]+$"}, {"regex": r"\d"}
PAIR = {"column_A": "n", "column_B": "same"}
# For each kind, arguments that hold and the change that makes them fail.
CASES = {
    **{f"column_{one}_to_be_between": BETWEEN for one in ("max", "mean", "median", "min")},
    **{f"column_{one}_to_be_between": BETWEEN for one in ("stdev", "sum", "values")},
    "column_unique_value_count_to_be_between": BETWEEN,
    **{f"column_distinct_values_to_{one}_set": KINDS for one in ("be_in", "contain", "equal")},
    "column_most_common_value_to_be_in_set": (KINDS[0] | {"ties_okay": True}, KINDS[1]),
    "column_values_to_be_in_set": KINDS,
    "column_values_to_not_be_in_set": (KINDS[0] | KINDS[1], KINDS[0]),
    "column_kl_divergence_to_be_less_than": (
        {
            "column": "kind",
            "threshold": 0.01,
            "partition_object": {"values": ["ab", "cd"], "weights": [0.5, 0.5]},
        },
        {"partition_object": {"values": ["ab", "cd"], "weights": [0.1, 0.9]}},
    ),
    "column_pair_values_a_to_be_greater_than_b": (PAIR | {"or_equal": True}, {"or_equal": False}),
    "column_pair_values_to_be_equal": (PAIR, {"column_B": "down"}),
    "column_pair_values_to_be_in_set": (
        PAIR | {"value_pairs_set": [(n, n) for n in range(100)]},
        {"column_B": "down"},
    ),
    **{
        f"column_proportion_of_{one}_values_to_be_between": (
            {"column": "n", "min_value": 0.9},
            {"min_value": 0, "max_value": 0.5},
        )
        for one in ("non_null", "unique")
    },
    "column_quantile_values_to_be_between": (
        {"column": "n", "quantile_ranges": {"quantiles": [0.5], "value_ranges": [[45, 55]]}},
        {"column": "odd/name"},
    ),
    "column_to_exist": ({"column": "n", "column_index": 0}, {"column_index": 1}),
    "column_type_to_be": ({"column": "n", "type_": "int64"}, {"type_": "float64"}),
    "column_values_to_be_of_type": ({"column": "kind", "type_": "str"}, {"type_": "int64"}),
    "column_values_to_be_in_type_list": ({"column": "n", "type_list": ["int"]}, {"column": "kind"}),
    "column_value_lengths_to_be_between": ({"column": "kind", "max_value": 2}, {"max_value": 1}),
    "column_value_lengths_to_equal": ({"column": "kind", "value": 2}, {"value": 3}),
    "column_value_z_scores_to_be_less_than": (
        {"column": "n", "threshold": 3, "double_sided": True},
        {"column": "odd/name"},
    ),
    "column_values_to_not_be_outliers": ({"column": "n"}, {"column": "odd/name"}),
    "column_values_to_be_dateutil_parseable": ({"column": "written"}, {"column": "kind"}),
    "column_values_to_be_decreasing": ({"column": "down"}, {"column": "n"}),
    "column_values_to_be_increasing": ({"column": "day"}, {"column": "down"}),
    "column_values_to_be_json_parseable": ({"column": "json"}, {"column": "kind"}),
    "column_values_to_be_null": ({"column": "none"}, {"column": "n"}),
    "column_values_to_not_be_null": ({"column": "n"}, {"column": "none"}),
    "column_values_to_be_unique": ({"column": "n"}, {"column": "kind"}),
    "column_values_to_match_json_schema": (
        {"column": "json", "json_schema": {"required": ["a"]}},
        {"json_schema": {"required": ["b"]}},
    ),
    "column_values_to_match_regex": LETTERS,
    "column_values_to_not_match_regex": (LETTERS[0] | LETTERS[1], LETTERS[0]),
    "column_values_to_match_regex_list": (
        {"column": "kind", "regex_list": ["a", "c"]},
        {"regex_list": ["z"]},
    ),
    "column_values_to_not_match_regex_list": (
        {"column": "kind", "regex_list": ["z"]},
        {"regex_list": ["a"]},
    ),
    "column_values_to_match_strftime_format": (
        {"column": "written", "strftime_format": "%Y-%m-%d"},
        {"strftime_format": "%d/%m/%Y"},
    ),
    "compound_columns_to_be_unique": (
        {"column_list": ["n", "kind"]},
        {"column_list": ["json", "kind"]},
    ),
    "multicolumn_sum_to_equal": (
        {"column_list": ["n", "down"], "sum_total": 100},
        {"sum_total": 1},
    ),
    "multicolumn_values_to_be_equal": ({"column_list": ["n", "same"]}, {"column_list": NAMES[:3]}),
    "select_column_values_to_be_unique_within_record": (
        {"column_list": ["kind", "json"]},
        {"column_list": ["n", "same"]},
    ),
    "table_column_count_to_be_between": ({"min_value": 9}, {"min_value": 10}),
    "table_column_count_to_equal": ({"value": 9}, {"value": 8}),
    "table_columns_to_match_ordered_list": ({"column_list": NAMES}, {"column_list": NAMES[::-1]}),
    "table_columns_to_match_set": ({"column_set": NAMES}, {"column_set": [*NAMES, "absent"]}),
    "table_row_count_to_be_between": ({"min_value": 100}, {"min_value": 101}),
    "table_row_count_to_equal": ({"value": 100}, {"value": 99}),
}


def saved(folder, expectations, **suite):
    folder.mkdir(exist_ok=True)
    context = gx.get_context(mode="ephemeral")
    stored = context.suites.add(gx.ExpectationSuite("own", expectations, **suite))
    (folder / "own.json").write_text(json.dumps(stored.to_json_dict()))
    (folder / "spec.yaml").write_text("source: t.parquet\nexpectations: {source: own.json}")
    return load_spec(str(folder / "spec.yaml"))


def validated(folder, expectations, **suite):
    spec = parse_spec(dump_spec(saved(folder, expectations, **suite)))
    pq.write_table(TABLE, folder / "t.parquet")
    planned = own_expectations(spec, "source", "t")
    return validate("t", ParquetSource(folder / "t.parquet"), planned, Forms())


def between(**kwargs):
    return gx.expectations.ExpectColumnValuesToBeBetween(**kwargs)


@pytest.mark.parametrize("is_broken", [False, True])
def test_every_kind_passes_and_fails_as_it_should(tmp_path, is_broken):
    suite = [
        registry.get_expectation_impl(f"expect_{kind}")(**holds | (fails if is_broken else {}))
        for kind, (holds, fails) in CASES.items()
    ]
    failures = validated(tmp_path, suite).failures
    assert [one for one in failures if "could not be evaluated" in one] == []
    assert len(failures) == len(CASES) * is_broken, failures


def test_every_other_kind_is_refused_by_name():
    known = registry.list_registered_expectation_implementations()
    for kind in set(known) - {f"expect_{one}" for one in CASES}:
        with pytest.raises(InputError, match=kind):
            parse_spec(f"source: t.parquet\nexpectations: {{output: [{{type: {kind}}}]}}")


def test_a_failure_gives_its_terms_and_only_a_critical_one_stops(tmp_path):
    suite = [
        between(column="n", max_value=89, description="Under <90>"),
        between(column="n", min_value=5, severity="warning"),
    ]
    found = validated(tmp_path, suite)
    kind = "expect_column_values_to_be_between"
    assert found.failures == [f"'n': 'Under <90>', {kind} (max_value 89.0) failed in 10 rows"]
    assert found.warnings == [f"'n': {kind} (min_value 5.0) failed in 5 rows"]
    assert "<90>" not in found.page


def test_dates_conditions_and_parameters_are_honoured(tmp_path):
    late = DAY + dt.timedelta(3)
    suite = [
        between(column="day", min_value=late),
        between(column="day", min_value=dt.datetime.combine(late, dt.time(1))),
        gx.expectations.ExpectColumnMinToBeBetween(column="day", max_value=late),
        gx.expectations.ExpectColumnValuesToNotBeInSet(column="day", value_set=[late]),
        between(column="n", min_value=50, row_condition=Column("odd/name") > 1),
        between(column="n", min_value={"$PARAMETER": "least"}),
        between(column="day", max_value={"$PARAMETER": "now()"}),
    ]
    failures = validated(tmp_path, suite, suite_parameters={"least": 7}).failures
    assert [one.partition(" failed in ")[2] for one in failures] == [
        f"{rows} rows" for rows in (3, 4, 1, 1, 7)
    ]


def test_the_spec_holds_the_suites_content_in_each_of_its_spellings(tmp_path):
    spec = saved(tmp_path / "a", [between(column="n", min_value=1)])
    again = saved(tmp_path / "b", [between(column="n", min_value=1)])
    changed = saved(tmp_path / "c", [between(column="n", min_value=2)])
    assert release_key(spec, "") == release_key(again, "") != release_key(changed, "")
    suite = json.loads((tmp_path / "a/own.json").read_text())
    for given in (suite, suite["expectations"]):
        keys = {"source": "t.parquet", "expectations": {"source": given}}
        assert parse_spec(json.dumps(keys)).expectations == spec.expectations


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "No such file"), ("MARKER,1", "line 1"), ("{}", "a suite has")]
)
def test_a_file_that_is_no_suite_is_refused(tmp_path, content, cause):
    if content:
        (tmp_path / "own.json").write_text(content)
    (tmp_path / "spec.yaml").write_text("source: t.parquet\nexpectations: {output: own.json}")
    with pytest.raises(InputError, match=cause) as error:
        load_spec(str(tmp_path / "spec.yaml"))
    assert "MARKER" not in str(error.value)
