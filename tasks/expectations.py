"""Great Expectations on a Parquet table, with no cell left in its results or its Data Docs."""

import html
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import great_expectations as gx
from great_expectations.data_context.types.base import ProgressBarsConfig
from great_expectations.execution_engine import pandas_execution_engine
from great_expectations.expectations.expectation import Expectation
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.expectations.registry import list_registered_expectation_implementations

from prefect_synth.tasks.checks import (
    COLUMN_KEYS,
    Check,
    flags_label,
    frame_for,
    pieces,
    safe_labels,
)
from prefect_synth.tasks.data_docs import data_docs
from synth.errors import InputError
from synth.spec.base import suggestion
from synth.tables import Source

# Its errors quote cells, and its modules set their own levels.
logging.getLogger("great_expectations").handlers = [logging.NullHandler()]
logging.getLogger("great_expectations").propagate = False
pandas_execution_engine.HASH_THRESHOLD = 0  # Its digest of a frame costs more than the checks.

_NO_CELLS = {"result_format": "BASIC", "partial_unexpected_count": 0}
_COLUMN_LIST_KEYS = ("column_list", "column_set")
_BLANKS = {"value_set": [0], "min_value": 0, "max_value": 0}
_COUNTS = ("element_count", "missing_count", "unexpected_count", "unexpected_percent")


@dataclass(frozen=True)
class Validation:
    failures: list[str]
    page: str
    """The Data Docs page, which loads nothing from the web."""


def validate(name: str, source: Source, checks: Sequence[Check]) -> Validation:
    """Every check sees every row."""
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas(name).add_dataframe_asset(name)
    batches, names = asset.add_batch_definition_whole_dataframe(name), source.schema.names
    expectations = build(checks, names)
    results: dict[int, Any] = {}
    for table, indexes in pieces(source, checks):
        own = {index: checks[index] for index in indexes}
        suite = gx.ExpectationSuite(name, [expectations[index] for index in indexes])
        batch = batches.get_batch({"dataframe": frame_for(table, names, own)})
        for result in batch.validate(suite, result_format=_NO_CELLS).results:
            assert result.expectation_config
            index = result.expectation_config.meta["check"]
            results[index] = _added(results.get(index), _scrubbed(result, checks[index]))
    ordered = [results[index] for index in range(len(checks))]
    failures = [_failure(c, r) for c, r in zip(checks, ordered, strict=True) if not r.success]
    return Validation(failures, data_docs(name, ordered))


def build(checks: Sequence[Check], columns: Sequence[str]) -> list[Expectation]:
    """Raises an InputError for a check that is misspelt or names a column that is not there."""
    labels = safe_labels(columns)
    return [_expectation(index, check, labels) for index, check in enumerate(checks)]


def _expectation(index: int, check: Check, labels: dict[str, str]) -> Expectation:
    def label(name: object) -> str:
        if str(name) not in labels:
            hint = suggestion(str(name), labels)
            raise InputError(f"expectations: the table has no column {str(name)!r}; {hint}")
        return labels[str(name)]

    if check.type not in (known := list_registered_expectation_implementations()):
        hint = suggestion(check.type, known)
        raise InputError(f"expectations: unknown type {check.type!r}; {hint}")
    kwargs = {key: value for key, value in check.kwargs.items() if key != "result_format"}
    kwargs |= {key: label(kwargs[key]) for key in COLUMN_KEYS if key in kwargs}
    for key in _COLUMN_LIST_KEYS:
        if isinstance(kwargs.get(key), list):
            kwargs[key] = [label(name) for name in kwargs[key]]
    if check.broken:
        kwargs["column"] = flags_label(index)
    words = check.words and html.escape(check.words, quote=False)
    try:
        return ExpectationConfiguration(
            check.type, kwargs, meta={"check": index}, description=words
        ).to_domain_obj()
    except (ValueError, gx.exceptions.GreatExpectationsError) as error:
        if check.words:
            raise
        cause = " ".join(str(error).split())
        raise InputError(f"expectations: {check.type}: {cause}") from None


def _scrubbed(result: Any, check: Check) -> Any:
    """A result stripped down to its counts."""
    config = result.expectation_config
    result.exception_info = {
        "raised_exception": result.exception_info.get("raised_exception", True),
        "exception_message": "It could not be evaluated.",
        "exception_traceback": "",
    }
    kept = ("observed_value",) if check.is_of_shape else _COUNTS
    result.result = {key: result.result[key] for key in kept if key in result.result}
    if check.words:
        config.kwargs |= {key: _BLANKS[key] for key in _BLANKS if key in config.kwargs}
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


def _failure(check: Check, result: Any) -> str:
    if result.exception_info["raised_exception"]:
        return f"{check} could not be evaluated; check that it suits the column's type"
    count = result.result.get("unexpected_count")
    return f"{check} failed" + (f" in {count:,} rows" if count else "")
