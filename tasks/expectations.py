"""Great Expectations on an Arrow table, with no cell left in its results or its Data Docs."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import great_expectations as gx
import pandas as pd
import pyarrow as pa
from great_expectations.core import ExpectationSuiteValidationResult, RunIdentifier
from great_expectations.data_context.types.base import ProgressBarsConfig
from great_expectations.expectations.expectation import Expectation
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.expectations.registry import list_registered_expectation_implementations
from great_expectations.render.renderer import ValidationResultsPageRenderer
from great_expectations.render.view import DefaultJinjaPageView

from synth.encoding import arrow
from synth.errors import InputError
from synth.spec.base import suggestion

logging.getLogger("great_expectations").setLevel(logging.CRITICAL)  # Its errors quote cells.

_COLUMN_KEYS = ("column", "column_A", "column_B")
_COLUMN_LIST_KEYS = ("column_list", "column_set")
_BLANKS = {"value_set": [0], "min_value": 0, "max_value": 0}
_COUNTS = ("element_count", "missing_count", "unexpected_count", "unexpected_percent")


@dataclass(frozen=True)
class Check:
    """An expectation. One with `words` is shown by them alone, as its values may be real ones."""

    type: str
    kwargs: dict[str, Any] = field(default_factory=dict)
    words: str | None = None

    def __str__(self) -> str:
        columns = [repr(str(self.kwargs[key])) for key in _COLUMN_KEYS if key in self.kwargs]
        return f"{', '.join(columns) or 'the table'}: {self.words or self.type}"


@dataclass(frozen=True)
class Validation:
    failures: list[str]
    page: str
    """The Data Docs page, which loads nothing from the web."""


def validate(name: str, table: pa.Table, checks: Sequence[Check]) -> Validation:
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    labels = _labels(table.column_names)
    frame = pd.DataFrame({labels[n]: as_series(table[n]) for n in labels}, copy=False)
    asset = context.data_sources.add_pandas(name).add_dataframe_asset(name)
    batch = asset.add_batch_definition_whole_dataframe(name).get_batch({"dataframe": frame})
    suite = gx.ExpectationSuite(name, build(checks, table.column_names))
    results = batch.validate(
        suite, result_format={"result_format": "BASIC", "partial_unexpected_count": 0}
    )
    failures = [failure for result in results.results if (failure := _scrub(result, checks))]
    return Validation(failures, _page(name, results))


def build(checks: Sequence[Check], columns: Sequence[str]) -> list[Expectation]:
    """Raises an InputError for a check that is misspelt or names a column that is not there."""
    labels = _labels(columns)
    return [_expectation(index, check, labels) for index, check in enumerate(checks)]


def as_series(column: pa.ChunkedArray) -> pd.Series:
    """A column as Great Expectations sees it. NaN counts as null; of a nested column only the
    nulls are kept."""
    if not arrow.is_supported(column.type):
        return column.is_valid().to_pandas().where(lambda valid: valid)
    values = arrow.plain(column)
    if pa.types.is_floating(values.type):
        return values.cast(pa.float64()).to_pandas()
    if isinstance(values, pa.ExtensionArray):
        return values.storage.to_pandas()
    if pa.types.is_integer(values.type) or pa.types.is_time(values.type):
        return values.to_pandas(types_mapper=pd.ArrowDtype)
    return values.to_pandas(date_as_object=False)


def _labels(columns: Sequence[str]) -> dict[str, str]:
    """Great Expectations writes names into pages unescaped, ignores case, and fails on ""."""
    folded = Counter(name.casefold() for name in columns)
    labels = {}
    for index, name in enumerate(columns):
        plain = re.sub(r"[^\w .-]", "_", name).strip()
        is_safe = name and plain == name and folded[name.casefold()] == 1
        labels[name] = name if is_safe else f"{plain} (column {index + 1})".strip()
    return labels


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
    kwargs |= {key: label(kwargs[key]) for key in _COLUMN_KEYS if key in kwargs}
    for key in _COLUMN_LIST_KEYS:
        if isinstance(kwargs.get(key), list):
            kwargs[key] = [label(name) for name in kwargs[key]]
    try:
        return ExpectationConfiguration(
            check.type, kwargs, meta={"check": index}, description=check.words
        ).to_domain_obj()
    except (ValueError, gx.exceptions.GreatExpectationsError) as error:
        if check.words:
            raise
        cause = " ".join(str(error).split())
        raise InputError(f"expectations: {check.type}: {cause}") from None


def _scrub(result: Any, checks: Sequence[Check]) -> str | None:
    """Strip a result down to its counts. If it is a failure, say so in words."""
    config = result.expectation_config
    check = checks[config.meta["check"]]
    could_not_run = result.exception_info.get("raised_exception", True)
    result.exception_info = {
        "raised_exception": could_not_run,
        "exception_message": "It could not be evaluated.",
        "exception_traceback": "",
    }
    result.result = {key: result.result[key] for key in _COUNTS if key in result.result}
    if check.words:
        config.kwargs |= {key: _BLANKS[key] for key in _BLANKS if key in config.kwargs}
    if result.success:
        return None
    if could_not_run:
        return f"{check} could not be evaluated; check that it suits the column's type"
    count = result.result.get("unexpected_count")
    return f"{check} failed" + (f" in {count:,} rows" if count else "")


def _page(name: str, results: ExpectationSuiteValidationResult) -> str:
    results.meta["run_id"] = RunIdentifier(name)
    view = DefaultJinjaPageView(custom_views_directory=Path(__file__).parent)
    return view.render(ValidationResultsPageRenderer().render(results), template="data_docs.j2")
