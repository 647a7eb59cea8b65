"""Great Expectations on a Parquet table, with no cell left in its results or its Data Docs."""

import html
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import great_expectations as gx
import numpy as np
import pandas as pd
import pyarrow as pa
from great_expectations.data_context.types.base import ProgressBarsConfig
from great_expectations.expectations.expectation import Expectation
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.expectations.registry import list_registered_expectation_implementations

from synth.encoding import arrow
from synth.errors import InputError
from synth.spec.base import suggestion
from synth.tables import Source
from tasks.data_docs import data_docs

# Its errors quote cells, and its modules set their own levels.
logging.getLogger("great_expectations").handlers = [logging.NullHandler()]
logging.getLogger("great_expectations").propagate = False

PIECE_CELLS = 20_000_000
_NO_CELLS = {"result_format": "BASIC", "partial_unexpected_count": 0}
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
    by_row: bool = False
    """Each row passes or fails alone, so it streams. Other checks read their columns whole."""
    broken: Callable[[pa.Table], np.ndarray] | None = None
    """For what no expectation can say: the rows that break it, which become a column of flags."""
    reads: Sequence[str] | None = None
    """The columns that `broken` needs; all of them by default."""

    def __str__(self) -> str:
        if self.broken:
            return str(self.words)
        columns = [repr(str(self.kwargs[key])) for key in _COLUMN_KEYS if key in self.kwargs]
        return f"{', '.join(columns) or 'the table'}: {self.words or self.type}"

    @property
    def is_of_shape(self) -> bool:
        """Whether it is about the table's names or its size, and so observes no cell."""
        return self.type.startswith("expect_table_")

    def columns(self, names: Sequence[str]) -> Sequence[str]:
        """Those of a table's columns whose values it looks at."""
        if self.is_of_shape and not self.kwargs.get("row_condition"):
            return []
        if self.broken or self.kwargs.get("row_condition"):
            return [name for name in self.reads or names if name in names]
        named = [self.kwargs[key] for key in _COLUMN_KEYS if key in self.kwargs]
        return [str(name) for name in [*named, *(self.kwargs.get("column_list") or [])]]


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
    for table, indexes in _pieces(source, checks):
        own = {index: checks[index] for index in indexes}
        suite = gx.ExpectationSuite(name, [expectations[index] for index in indexes])
        batch = batches.get_batch({"dataframe": _frame(table, names, own)})
        for result in batch.validate(suite, result_format=_NO_CELLS).results:
            index = result.expectation_config.meta["check"]
            results[index] = _added(results.get(index), _scrubbed(result, checks[index]))
    ordered = [results[index] for index in range(len(checks))]
    failures = [_failure(c, r) for c, r in zip(checks, ordered, strict=True) if not r.success]
    return Validation(failures, data_docs(name, ordered))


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
    if pa.types.is_decimal(values.type):  # By way of text, 19.99 becomes the float 19.99.
        return values.cast(pa.large_string()).cast(pa.float64()).to_pandas()
    if pa.types.is_floating(values.type):
        return values.cast(pa.float64()).to_pandas()
    if isinstance(values, pa.ExtensionArray):
        return values.storage.to_pandas()
    if pa.types.is_integer(values.type) or pa.types.is_time(values.type):
        return values.to_pandas(types_mapper=pd.ArrowDtype)
    return values.to_pandas(date_as_object=False)


def _pieces(source: Source, checks: Sequence[Check]) -> Iterator[tuple[pa.Table, list[int]]]:
    """Parts of the table that fit in memory, each with the checks that it serves."""
    names = source.schema.names
    if source.rows * len(names) <= PIECE_CELLS:
        # Columns of flags go in a frame of their own, where no check of the names can see them.
        table = source.read()
        for has_flags in {bool(check.broken) for check in checks}:
            yield table, [i for i, check in enumerate(checks) if bool(check.broken) == has_flags]
        return
    by_columns = defaultdict(list)
    for index, check in enumerate(checks):
        by_columns[None if check.by_row else tuple(dict.fromkeys(check.columns(names)))].append(
            index
        )
    for columns, indexes in by_columns.items():
        if columns is None:
            yield from ((piece, indexes) for piece in _joined(source.blocks()))
        else:
            yield (
                source.read(columns) if columns else pa.table({"": pa.nulls(source.rows)}),
                indexes,
            )


def _joined(blocks: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Great Expectations spends milliseconds on each check, however few the rows."""
    waiting: list[pa.Table] = []
    for block in blocks:
        if sum(map(len, waiting)) * block.num_columns >= PIECE_CELLS:
            yield pa.concat_tables(waiting)
            waiting = []
        waiting.append(block)
    yield pa.concat_tables(waiting)


def _frame(table: pa.Table, names: Sequence[str], checks: Mapping[int, Check]) -> pd.DataFrame:
    """Columns that no check looks at are there for their names alone, and take no memory."""
    needed = {name for c in checks.values() if not c.broken for name in c.columns(names)}
    unread = pd.arrays.ArrowExtensionArray(pa.nulls(len(table)))
    columns = {
        label: as_series(table[name]) if name in needed else unread
        for name, label in _labels(names).items()
    }
    flags = {_flags_label(i): check.broken(table) for i, check in checks.items() if check.broken}
    return pd.DataFrame(columns | flags, copy=False)


def _flags_label(index: int) -> str:
    return f"(check {index + 1})"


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
    if check.broken:
        kwargs["column"] = _flags_label(index)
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
