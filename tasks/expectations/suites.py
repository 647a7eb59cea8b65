"""The expectations that follow from a table's schema and its spec."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prefect_synth.tasks.expectations.frames import EXACT_IN_FLOAT, as_series
from prefect_synth.tasks.expectations.planned import Planned
from synth.columns import arrow
from synth.columns.roles import Treatment
from synth.fitting.decisions import Decisions
from synth.fitting.people import common_values
from synth.fitting.rules.broken import broken_rows
from synth.spec.columns import Role
from synth.spec.release import Expectation
from synth.spec.rules import UniqueRule
from synth.spec.whole import Spec
from synth.transform.categories import OTHER

_IN_SET = "expect_column_values_to_be_in_set"


def own_expectations(expectations: Sequence[Expectation]) -> list[Planned]:
    return [Planned(expectation.type, expectation.kwargs) for expectation in expectations]


def source_suite(spec: Spec, schema: pa.Schema) -> Iterator[Planned]:
    yield Planned("expect_table_row_count_to_be_between", {"min_value": 1}, "has rows")
    for field in schema:
        if not field.nullable and not pa.types.is_floating(field.type):
            yield _not_null(field.name, "has no nulls, as its schema says")
        is_key = field.name in spec.columns and spec.columns[field.name].role == Role.KEY
        if is_key and field.name != spec.protection.person:
            yield _unique(field.name)
    for rule in spec.rules:
        words = f"{rule.describe()}, in all but {100 * rule.tolerance:g}% of rows"
        reads = rule.columns if isinstance(rule, UniqueRule) else None
        yield _holds(words, partial(broken_rows, rule), reads, rule.tolerance)
    yield from own_expectations(spec.expectations.source)


def output_suite(spec: Spec, rows: int, train: pa.Table, decisions: Decisions) -> Iterator[Planned]:
    yield Planned("expect_table_row_count_to_equal", {"value": rows}, f"has {rows:,} rows")
    people = decisions.people(train)
    for treatment in decisions.released:
        yield from _of_column(treatment, train[treatment.name], decisions.min_rows, people)
    for rule in spec.rules:
        reads = rule.columns if isinstance(rule, UniqueRule) else None
        yield _holds(rule.describe(), partial(broken_rows, rule, source=train), reads)
    yield from own_expectations(spec.expectations.output)


def _of_column(
    treatment: Treatment, real: pa.ChunkedArray, min_rows: int, people: np.ndarray | None
) -> Iterator[Planned]:
    name, role = treatment.name, treatment.role
    values = as_series(real)
    if not values.isna().any():
        yield _not_null(name, "has no nulls, like the training rows")
    if role == Role.KEY:
        yield _unique(name)
        yield _holds(f"{name!r} holds no key of a training row", partial(_is_in, name, real))
    elif role == Role.CATEGORY and arrow.is_text(real.type):
        common = common_values(real, min_rows, people).to_pylist()
        holders = "training rows" if people is None else "people"
        words = f"holds only categories that {min_rows} or more {holders} hold"
        yield Planned(_IN_SET, {"column": name, "value_set": [*common, OTHER]}, words, by_row=True)
    elif role.is_modelled and values.dtype.kind in "iuf" and values.notna().any():
        low, high = float(values.min()), float(values.max())
        if max(-low, high) < EXACT_IN_FLOAT:  # Great Expectations holds bounds as floats.
            bounds = {"column": name, "min_value": low, "max_value": high}
            words = "stays in the training rows' range"
            yield Planned("expect_column_values_to_be_between", bounds, words, by_row=True)


def _is_in(name: str, real: pa.ChunkedArray, table: pa.Table) -> np.ndarray:
    made, known = (getattr(v, "storage", v) for v in map(arrow.plain, (table[name], real)))
    return pc.is_in(made, known, skip_nulls=True).to_numpy(zero_copy_only=False)


def _holds(
    words: str,
    broken: Callable[[pa.Table], np.ndarray],
    reads_whole: Sequence[str] | None = None,
    tolerance: float = 0,
) -> Planned:
    kwargs = {"value_set": [False], "mostly": 1 - tolerance}
    return Planned(_IN_SET, kwargs, words, not reads_whole, broken, reads_whole)


def _not_null(name: str, words: str) -> Planned:
    return Planned("expect_column_values_to_not_be_null", {"column": name}, words, by_row=True)


def _unique(name: str) -> Planned:
    return Planned("expect_column_values_to_be_unique", {"column": name}, "is unique, as a key")
