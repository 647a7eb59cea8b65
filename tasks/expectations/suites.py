"""The expectations that follow from a table's schema and its spec."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prefect_synth.tasks.expectations.frames import EXACT_IN_FLOAT, as_series
from prefect_synth.tasks.expectations.planned import Planned
from prefect_synth.tasks.expectations.typed import typed_source
from synth.columns.people import Threshold, common_values
from synth.columns.roles import Treatment
from synth.dataset.folding import JoinedRule
from synth.fitted.decisions import Decisions
from synth.fitting.rules import broken_rows
from synth.metrics.emptiness import is_empty
from synth.parsing import arrow
from synth.parsing.words import OTHER
from synth.sources.source import Source
from synth.spec.columns import Role
from synth.spec.rules import AnyRule, UniqueRule
from synth.spec.whole import Spec

_IN_SET = "expect_column_values_to_be_in_set"


def released_schema(source: pa.Schema, decisions: Decisions) -> pa.Schema:
    typed = decisions.forms.typed_schema(source)
    fields = [typed.field(treatment.name) for treatment in decisions.released]
    return decisions.forms.written_schema(pa.schema(fields))


def own_expectations(spec: Spec, side: Literal["source", "output"], table: str) -> list[Planned]:
    planned = {
        number: Planned(
            one.type,
            one.kwargs,
            as_written=True,
            description=one.description,
            severity=one.severity,
        )
        for number, one in enumerate(getattr(spec.expectations, side), 1)
        if (one.table or spec.root or table) == table
    }
    lines = Counter(map(str, planned.values()))
    return [replace(one, number=n) if lines[str(one)] > 1 else one for n, one in planned.items()]


def source_suite(
    spec: Spec, table: str, schema: pa.Schema, decisions: Decisions
) -> Iterator[Planned]:
    about = spec.tables.get(table, spec)
    yield Planned("expect_table_row_count_to_be_between", {"min_value": 1}, "has rows")
    for field in schema:
        if not field.nullable and not pa.types.is_floating(field.type):
            required = _not_null(field.name, "has no nulls, as its schema says")
            yield replace(required, as_written=True)
    for one in decisions.treatments:
        is_declared = one.name in about.columns and about.columns[one.name].role == Role.KEY
        if is_declared and one.role == Role.KEY and one.name not in decisions.person:
            yield _unique(one.name)
    for rule in _own_rules(spec, table, schema):
        words = f"{rule.describe()}, in all but {100 * rule.tolerance:g}% of rows"
        reads = rule.columns if isinstance(rule, UniqueRule) else None
        yield holds(words, partial(broken_rows, rule), reads, rule.tolerance)


def output_suite(
    spec: Spec, table: str, train: pa.Table, decisions: Decisions
) -> Iterator[Planned]:
    """What holds whatever the real rows are: unique keys, blanked columns and rules."""
    yield from (_unique(one.name) for one in decisions.released if one.role == Role.KEY)
    for name in (one.name for one in decisions.released if one.must_be_blank):
        yield holds(f"{name!r} is blank, as the spec says", partial(_is_filled, name))
    yield from rule_suite(spec, table, train, decisions)


def rule_suite(spec: Spec, table: str, train: pa.Table, decisions: Decisions) -> Iterator[Planned]:
    for rule in _own_rules(spec, table, train.schema):
        reads = rule.columns if isinstance(rule, UniqueRule) else None
        yield holds(
            rule.describe(), partial(broken_rows, rule, source=decisions.typed(train)), reads
        )


def _own_rules(spec: Spec, table: str, schema: pa.Schema) -> list[AnyRule]:
    """One that reads another table is checked in fitting and by the gate."""
    rules = spec.tables.get(table, spec).rules
    return [rule for rule in rules if not JoinedRule.of(rule, spec.tables, schema.names)]


def likeness_suite(
    train: pa.Table,
    source: Source,
    decisions: Decisions,
    unbounded: Set[str] = frozenset(),
    stand_ins: Mapping[str, Sequence[str]] | None = None,
    carried: Source | None = None,
) -> Iterator[Planned]:
    """The real rows' nulls, categories and ranges, and none of their keys. A key of the `carried`
    rows may have become real since: retiring it would tell that it has."""
    train, whole = decisions.typed(train), typed_source(source, decisions.forms)
    thresholds = decisions.thresholds(train)
    for treatment in decisions.released:
        name = treatment.name
        yield from _of_column(
            treatment,
            train[name],
            thresholds[name],
            name not in unbounded,
            (stand_ins or {}).get(name, []),
        )
        if treatment.role == Role.KEY:
            issued = carried and typed_source(carried, decisions.forms)
            yield holds(
                f"{name!r} holds no real key", partial(_is_real, name, whole, issued), [name]
            )


def row_count(rows: int) -> Planned:
    return Planned("expect_table_row_count_to_equal", {"value": rows}, f"has {rows:,} rows")


def _of_column(
    treatment: Treatment,
    real: pa.ChunkedArray,
    threshold: Threshold,
    is_bounded: bool,
    stand_ins: Sequence[str],
) -> Iterator[Planned]:
    name, role, (min_rows, people) = treatment.name, treatment.role, threshold
    values = as_series(real)
    if not values.isna().any():
        yield _not_null(name, "has no nulls, like the training rows")
    if not is_bounded:
        return
    if role == Role.CATEGORY and arrow.is_text(real.type):
        common = common_values(real, min_rows, people).to_pylist()
        holders = "training rows" if people is None else "people"
        words = f"holds only categories that {min_rows} or more {holders} hold"
        yield Planned(
            _IN_SET, {"column": name, "value_set": [*common, OTHER, *stand_ins]}, words, by_row=True
        )
    elif role.is_modelled and values.dtype.kind in "iuf" and values.notna().any():
        low, high = float(values.min()), float(values.max())
        if max(-low, high) < EXACT_IN_FLOAT:  # Great Expectations holds bounds as floats.
            bounds = {"column": name, "min_value": low, "max_value": high}
            words = "stays in the training rows' range"
            yield Planned("expect_column_values_to_be_between", bounds, words, by_row=True)


def _is_filled(name: str, table: pa.Table) -> np.ndarray:
    return ~is_empty(table[name])


def _is_real(name: str, source: Source, issued: Source | None, table: pa.Table) -> np.ndarray:
    is_real = _is_in(name, source, table)
    return is_real & ~_is_in(name, issued, table) if issued else is_real


def _is_in(name: str, source: Source, table: pa.Table) -> np.ndarray:
    real = source.read([name])[name]
    made, known = (getattr(v, "storage", v) for v in map(arrow.plain, (table[name], real)))
    return pc.is_in(made, known, skip_nulls=True).to_numpy(zero_copy_only=False)


def holds(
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
