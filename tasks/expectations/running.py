"""Great Expectations on a Parquet table, with no cell left in its results or its Data Docs."""

import html
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import great_expectations as gx
from great_expectations.data_context.types.base import ProgressBarsConfig
from great_expectations.execution_engine import pandas_execution_engine
from great_expectations.expectations.expectation import Expectation
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.expectations.metadata_types import FailureSeverity
from great_expectations.expectations.registry import list_registered_expectation_implementations

from prefect_synth.tasks.expectations.data_docs import data_docs
from prefect_synth.tasks.expectations.frames import (
    flags_label,
    frame_for,
    pieces,
    plain_label,
    safe_labels,
    with_moments,
)
from prefect_synth.tasks.expectations.planned import COLUMN_KEYS, Planned
from prefect_synth.tasks.expectations.typed import typed_source
from synth.encoding.forms import Forms
from synth.errors import InputError
from synth.sources.source import Source
from synth.spec.base import suggestion

_NO_CELLS = {"result_format": "BASIC", "partial_unexpected_count": 0}
# An exception that is not caught can quote a cell.
_OURS_TO_SET = ("result_format", "catch_exceptions", "batch_id")
_COLUMN_LIST_KEYS = ("column_list", "column_set")
_BLANKS = {"value_set": [0], "min_value": 0, "max_value": 0}
_COUNTS = ("element_count", "missing_count", "unexpected_count", "unexpected_percent")


@dataclass(frozen=True)
class Validation:
    failures: list[str]
    warnings: list[str]
    """Failures of a lower severity than critical."""
    page: str
    """The Data Docs page, which loads nothing from the web."""


def validate(name: str, source: Source, planned: Sequence[Planned], forms: Forms) -> Validation:
    """Every expectation sees every row."""
    name, typed = plain_label(name), typed_source(source, forms)
    views: dict[tuple[Source, bool], list[Planned]] = {}
    for one in planned:
        view = source if one.as_written else typed
        views.setdefault((view, one.needs_pandas_types(view.schema)), []).append(one)
    found = [pair for view, own in views.items() for pair in _results(name, own, *view)]
    failures: list[str] = []
    warnings: list[str] = []
    for one, result in (pair for pair in found if not pair[1].success):
        # As in Great Expectations, one that cannot run is critical whatever it says.
        stops = one.severity == "critical" or result.exception_info["raised_exception"]
        (failures if stops else warnings).append(_failure(one, result))
    return Validation(failures, warnings, data_docs(name, [result for _, result in found]))


def _results(
    name: str, planned: Sequence[Planned], source: Source, as_pandas: bool
) -> list[tuple[Planned, Any]]:
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas(name).add_dataframe_asset(name)
    batches, names = asset.add_batch_definition_whole_dataframe(name), source.schema.names
    expectations = build([with_moments(one, source.schema) for one in planned], names)
    results: dict[int, Any] = {}
    for table, indexes in pieces(source, planned):
        own = {index: planned[index] for index in indexes}
        suite = gx.ExpectationSuite(name, [expectations[index] for index in indexes])
        with _no_frame_digest():
            batch = batches.get_batch({"dataframe": frame_for(table, names, own, as_pandas)})
            found = batch.validate(suite, result_format=_NO_CELLS).results
        for result in found:
            assert result.expectation_config
            index = result.expectation_config.meta["index"]
            results[index] = _added(results.get(index), _scrubbed(result, planned[index]))
    return [(one, results[index]) for index, one in enumerate(planned)]


@contextmanager
def _no_frame_digest() -> Iterator[None]:
    """Great Expectations' digest of a frame takes longer than the expectations do."""
    before, pandas_execution_engine.HASH_THRESHOLD = pandas_execution_engine.HASH_THRESHOLD, 0
    try:
        yield
    finally:
        pandas_execution_engine.HASH_THRESHOLD = before


def build(planned: Sequence[Planned], columns: Sequence[str]) -> list[Expectation]:
    """Raises an InputError for one that is misspelt or names a column that is not there."""
    labels = safe_labels(columns)
    return [_expectation(index, one, labels) for index, one in enumerate(planned)]


def _expectation(index: int, one: Planned, labels: dict[str, str]) -> Expectation:
    def label(name: object) -> str:
        if str(name) not in labels and one.is_of_shape:
            return plain_label(str(name))  # That it is missing is what this one finds.
        if str(name) not in labels:
            hint = suggestion(str(name), labels)
            raise InputError(f"expectations: the table has no column {str(name)!r}; {hint}")
        return labels[str(name)]

    if one.type not in (known := list_registered_expectation_implementations()):
        hint = suggestion(one.type, known)
        raise InputError(f"expectations: unknown type {one.type!r}; {hint}")
    kwargs = {key: value for key, value in one.kwargs.items() if key not in _OURS_TO_SET}
    kwargs |= {key: label(kwargs[key]) for key in COLUMN_KEYS if key in kwargs}
    for key in _COLUMN_LIST_KEYS:
        if isinstance(kwargs.get(key), list):
            kwargs[key] = [label(name) for name in kwargs[key]]
    if "row_condition" in kwargs:
        kwargs["row_condition"] = _relabelled(kwargs["row_condition"], label)
    if one.broken:
        kwargs["column"] = flags_label(index)
    words = html.escape(one.words or one.description or "", quote=False) or None
    try:
        config = ExpectationConfiguration(
            one.type,
            kwargs,
            meta={"index": index},
            description=words,
            severity=FailureSeverity(one.severity),
        )
        config.process_suite_parameters({})
        return config.to_domain_obj()
    except (ValueError, gx.exceptions.GreatExpectationsError) as error:
        if one.words:
            raise
        cause = " ".join(str(error).split())
        raise InputError(f"expectations: {one.type}: {cause}") from None


def _relabelled(condition: Any, label: Callable[[object], str]) -> Any:
    match condition:
        case {"conditions": list(parts)}:
            return condition | {"conditions": [_relabelled(one, label) for one in parts]}
        case {"column": {"name": name}}:
            return condition | {"column": {"name": label(name)}}
    return condition


def _scrubbed(result: Any, one: Planned) -> Any:
    """A result stripped down to its counts."""
    config = result.expectation_config
    result.exception_info = {
        "raised_exception": result.exception_info.get("raised_exception", True),
        "exception_message": "It could not be evaluated.",
        "exception_traceback": "",
    }
    kept = ("observed_value",) * (one.is_of_shape or one.is_of_type) + _COUNTS
    result.result = {key: result.result[key] for key in kept if key in result.result}
    if one.words:
        config.kwargs |= {key: _BLANKS[key] for key in _BLANKS if key in config.kwargs}
    if one.broken:  # Data Docs would head each one with the name of its column of flags.
        config.kwargs["column"] = "Keys, rules and blanks"
    return result


def _added(earlier: Any, result: Any) -> Any:
    """One result for two pieces of a table, in which `mostly` is a share of all their rows."""
    if earlier is None or result.exception_info["raised_exception"]:
        return result
    if not earlier.exception_info["raised_exception"]:
        counts = {k: (earlier.result.get(k) or 0) + (result.result.get(k) or 0) for k in _COUNTS}
        share = counts["unexpected_count"] / counts["element_count"]
        earlier.result = counts | {"unexpected_percent": 100 * share}
        earlier.success = 1 - share >= earlier.expectation_config.kwargs.get("mostly", 1)
    return earlier


def _failure(one: Planned, result: Any) -> str:
    if result.exception_info["raised_exception"]:
        return f"{one} could not be evaluated; see that it suits the column's type"
    if count := result.result.get("unexpected_count"):
        unit = "distinct value" if "_distinct_values_" in one.type else "row"
        return f"{one} failed in {count:,} {unit}{'s' * (count > 1)}"
    seen = result.result.get("observed_value")  # It is kept only of a type or a table's shape.
    return f"{one} failed" + (f": it is {seen}" if isinstance(seen, str | int) else "")
