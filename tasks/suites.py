"""The expectations that follow from a table's schema and its spec."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from synth.encoding import arrow
from synth.encoding.categories import OTHER
from synth.roles import Treatment
from synth.spec.columns import Role
from synth.spec.release import Expectation, Spec
from tasks.expectations import Check, as_series

_EXACT_IN_FLOAT = 2**53


def own_checks(expectations: Sequence[Expectation]) -> list[Check]:
    return [Check(expectation.type, expectation.kwargs) for expectation in expectations]


def source_suite(spec: Spec, schema: pa.Schema) -> Iterator[Check]:
    yield Check("expect_table_row_count_to_be_between", {"min_value": 1}, "has rows")
    for field in schema:
        yield Check("expect_column_to_exist", {"column": field.name}, "is present")
        if not field.nullable and not pa.types.is_floating(field.type):
            yield _not_null(field.name, "has no nulls, as its schema says")
        if field.name in spec.columns and spec.columns[field.name].role == Role.KEY:
            yield _unique(field.name)
    yield from own_checks(spec.expectations.source)


def output_suite(spec: Spec, source: pa.Table, treatments: Sequence[Treatment]) -> Iterator[Check]:
    rows = spec.rows or source.num_rows
    yield Check("expect_table_row_count_to_equal", {"value": rows}, f"has {rows:,} rows")
    for treatment in treatments:
        if treatment.role != Role.DROP:
            yield from _column_checks(treatment, source[treatment.name], spec.protection.min_rows)
    yield from own_checks(spec.expectations.output)


def _column_checks(treatment: Treatment, real: pa.ChunkedArray, min_rows: int) -> Iterator[Check]:
    name, role = treatment.name, treatment.role
    values = as_series(real)
    if not values.isna().any():
        yield _not_null(name, "has no nulls, like the source")
    if role == Role.KEY:
        yield _unique(name)
    elif role == Role.CATEGORY and arrow.is_text(real.type):
        counts = pc.value_counts(arrow.plain(real).drop_null())
        common = counts.field("values").filter(pc.greater_equal(counts.field("counts"), min_rows))
        kwargs = {"column": name, "value_set": [*common.to_pylist(), OTHER]}
        words = f"holds only categories that {min_rows} or more source rows hold"
        yield Check("expect_column_values_to_be_in_set", kwargs, words)
    elif role.is_modelled and values.dtype.kind in "iuf" and values.notna().any():
        low, high = float(values.min()), float(values.max())
        if max(-low, high) < _EXACT_IN_FLOAT:  # Great Expectations holds bounds as floats.
            bounds = {"column": name, "min_value": low, "max_value": high}
            yield Check("expect_column_values_to_be_between", bounds, "stays in the source's range")


def _not_null(name: str, words: str) -> Check:
    return Check("expect_column_values_to_not_be_null", {"column": name}, words)


def _unique(name: str) -> Check:
    return Check("expect_column_values_to_be_unique", {"column": name}, "is unique, as a key")
