"""A team's own suite, as Great Expectations saves it."""

import datetime as dt
import json
from decimal import Decimal
from pathlib import Path

import great_expectations as gx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from great_expectations.expectations import registry
from great_expectations.expectations.row_conditions import Column

from prefect_synth.flows.blocks import SpecBlock
from prefect_synth.tasks.expectations.running import validate
from prefect_synth.tasks.expectations.suites import own_expectations
from prefect_synth.tasks.runtime.identity import release_key
from synth.encoding.forms import Forms
from synth.errors import InputError
from synth.sources.parquet import ParquetSource
from synth.spec.reading import dump_spec, load_spec, parse_spec
from tests.flows.test_datasets import write_shop
from tests.harness import COLUMNS, whole_release
from tests.shop import SCHEMA, shop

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


def validated(folder, expectations, table=TABLE, **suite):
    spec = parse_spec(dump_spec(saved(folder, expectations, **suite)))
    pq.write_table(table, folder / "t.parquet")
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


def test_distinct_values_are_not_counted_as_rows(tmp_path):
    in_set = registry.get_expectation_impl("expect_column_distinct_values_to_be_in_set")
    [failure] = validated(tmp_path, [in_set(column="n", value_set=list(range(97)))]).failures
    assert failure.endswith("failed in 3 distinct values")


def test_no_two_failures_read_the_same(tmp_path):
    suite = [
        between(column="n", max_value=89, row_condition=Column("kind") == kind)
        for kind in ("ab", "cd")
    ]
    suite += [between(column="n", max_value=99.5, strict_max=True, min_value=1)]
    failures = validated(tmp_path, suite).failures
    assert [one.partition("(")[2] for one in failures] == [
        "max_value 89.0, on some rows, number 1 in the suite) failed in 5 rows",
        "max_value 89.0, on some rows, number 2 in the suite) failed in 5 rows",
        "min_value 1.0, max_value 99.5, strict_max True) failed in 1 row",
    ]


def test_types_and_bytes_are_seen_as_pandas_reads_them(tmp_path):
    columns = {
        "int8": pa.array(N, pa.int8()),
        "float32": pa.array(N, pa.float32()),
        "Decimal": [Decimal(int(n)) / 100 for n in N],
        "date": TABLE["day"],
        "CategoricalDtypeType": TABLE["kind"].dictionary_encode(),
        "bytes": [bytes([n]) for n in N],
    }
    own = gx.expectations
    suite = [own.ExpectColumnValuesToBeOfType(column=name, type_=name) for name in columns]
    suite += [
        between(column="Decimal", max_value=0.99),
        own.ExpectColumnValuesToBeUnique(column="bytes"),
        own.ExpectColumnValuesToBeOfType(column="int8", type_="int64"),
        own.ExpectColumnUniqueValueCountToBeBetween(column="bytes", max_value=5),
    ]
    assert validated(tmp_path, suite, pa.table(columns)).failures == [
        "'int8': expect_column_values_to_be_of_type (type_ int64) failed: it is int8",
        "'bytes': expect_column_unique_value_count_to_be_between (max_value 5) failed",
    ]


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
    counts = [int(one.partition(" failed in ")[2].split()[0]) for one in failures]
    assert counts == [3, 4, 1, 1, 7]


def test_the_spec_holds_the_suites_content_in_each_of_its_spellings(tmp_path):
    spec = saved(tmp_path / "a", [between(column="n", min_value=1)])
    again = saved(tmp_path / "b", [between(column="n", min_value=1)])
    changed = saved(tmp_path / "c", [between(column="n", min_value=2)])
    assert release_key(spec, "") == release_key(again, "") != release_key(changed, "")
    suite = json.loads((tmp_path / "a/own.json").read_text())
    for given in (suite, suite["expectations"]):
        keys = {"source": "t.parquet", "expectations": {"source": given}}
        assert parse_spec(json.dumps(keys)).expectations == spec.expectations


def test_a_suites_values_keep_their_types_in_a_block_and_in_a_runs_record(tmp_path):
    values = ["Yes", "007", "1E3", "tRue", "null", "2020-01-01", "{{ x }}", "", 1, 1e-05, True]
    spec = saved(
        tmp_path, [gx.expectations.ExpectColumnValuesToBeInSet(column="1", value_set=values)]
    )
    for text in (SpecBlock.of(spec).yaml, dump_spec(spec)):
        assert parse_spec(text).expectations == spec.expectations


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


AGE, AMOUNT, KIND = ({"column": name} for name in ("customer_age", "amount", "merchant_kind"))
OF_PAYMENTS = {
    "column_to_exist": AMOUNT,
    "table_columns_to_match_ordered_list": {"column_list": COLUMNS},
    "table_column_count_to_equal": {"value": 5},
    "table_row_count_to_be_between": {"min_value": 300},
    "column_values_to_be_unique": {"column": "payment_id"},
    "compound_columns_to_be_unique": {"column_list": ["payment_id", "amount"]},
    "column_values_to_not_be_null": AMOUNT,
    "column_values_to_be_of_type": {"column": "online", "type_": "bool"},
    "column_values_to_be_in_type_list": AMOUNT | {"type_list": ["Decimal"]},
    "column_values_to_be_between": AGE | {"min_value": 10, "max_value": 120},
    "column_values_to_be_in_set": {"column": "online", "value_set": [True, False]},
    "column_values_to_not_be_in_set": KIND | {"value_set": ["unknown"]},
    "column_distinct_values_to_contain_set": KIND | {"value_set": ["fuel"]},
    "column_values_to_match_regex": KIND | {"regex": "^[a-z ]+$", "mostly": 0.9},
    "column_value_lengths_to_be_between": KIND | {"min_value": 2},
    "column_mean_to_be_between": AGE | {"min_value": 25, "max_value": 65},
    "column_median_to_be_between": AMOUNT | {"min_value": 1},
    "column_stdev_to_be_between": AGE | {"min_value": 1},
    "column_pair_values_a_to_be_greater_than_b": {"column_A": "payment_id", "column_B": "amount"},
    "column_max_to_be_between": AGE
    | {"max_value": 30, "severity": "warning", "description": "Young"},
}


@pytest.mark.slow
def test_a_saved_suite_of_twenty_kinds_gates_a_release_unedited(synth, project, tmp_path):
    context = gx.get_context(mode="file", project_root_dir=tmp_path)
    kinds = [registry.get_expectation_impl(f"expect_{k}")(**own) for k, own in OF_PAYMENTS.items()]
    suite = context.suites.add(gx.ExpectationSuite("payments", kinds))
    assert len(suite.expectations) == 20
    file = "gx/expectations/payments.json"
    project.configure(expectations={"source": file, "output": file})

    passed = synth("release", project.spec)
    assert passed.status == 0, passed.error
    assert passed.out.count("'Young', expect_column_max_to_be_between (max_value 30.0) failed") == 2
    live = whole_release(project.folder)
    assert "Unchanged" in synth("release", project.spec).out

    project.configure(rows=299)
    too_few = synth("release", project.spec)
    assert too_few.status == 4
    assert "row_count_to_be_between (min_value 300) failed: it is 299" in too_few.error

    project.configure(rows=None)
    suite.add_expectation(between(**AGE, max_value=60, description="Working age"))
    old = int((pq.read_table(project.source)["customer_age"].to_numpy() > 60).sum())
    invalid = synth("release", project.spec)
    assert invalid.status == 3
    assert (
        f"'Working age', expect_column_values_to_be_between (max_value 60.0) failed in {old} rows"
        in invalid.error
    )
    assert "Working age" in Path(invalid.error.split("Data Docs: ")[1].strip()).read_text()
    assert project.folder.releases() == [live]


@pytest.mark.slow
def test_a_suite_judges_an_empty_table(synth, project, tmp_path):
    write_shop(tmp_path / "shop.db", (real := shop()) | {"lines": real["lines"][:0]})
    check = {"type": "expect_table_row_count_to_be_between", "kwargs": {"min_value": 1}}
    own = {"source": [check | {"table": "lines"}]}
    project.configure(
        source="sqlite:///shop.db", model="autoregressive", expectations=own, **SCHEMA
    )
    outcome = synth("release", project.spec)
    assert (outcome.status, "failed: it is 0" in outcome.error) == (3, True), outcome.error
