"""A check, and the frames in which a table of any size is put to its checks."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns import arrow
from synth.tables import Source

EXACT_IN_FLOAT = 2**53
PIECE_CELLS = 20_000_000
COLUMN_KEYS = ("column", "column_A", "column_B")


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
        columns = [repr(str(self.kwargs[key])) for key in COLUMN_KEYS if key in self.kwargs]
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
        named = [self.kwargs[key] for key in COLUMN_KEYS if key in self.kwargs]
        return [str(name) for name in [*named, *(self.kwargs.get("column_list") or [])]]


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
    if pa.types.is_integer(values.type) and _is_small(values):
        return values.cast(pa.int64()).to_pandas()  # as floats, if there are nulls
    if pa.types.is_integer(values.type) or pa.types.is_time(values.type):
        return values.to_pandas(types_mapper=pd.ArrowDtype)  # exact, but checked cell by cell
    return values.to_pandas(date_as_object=False)


def _is_small(values: pa.Array) -> bool:
    return all(abs(end or 0) < EXACT_IN_FLOAT for end in pc.min_max(values).as_py().values())


def pieces(source: Source, checks: Sequence[Check]) -> Iterator[tuple[pa.Table, list[int]]]:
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


def frame_for(table: pa.Table, names: Sequence[str], checks: Mapping[int, Check]) -> pd.DataFrame:
    """Columns that no check looks at are there for their names alone, and take no memory."""
    needed = {name for c in checks.values() if not c.broken for name in c.columns(names)}
    unread = pd.arrays.ArrowExtensionArray(pa.nulls(len(table)))
    columns = {
        label: as_series(table[name]) if name in needed else unread
        for name, label in safe_labels(names).items()
    }
    flags = {flags_label(i): check.broken(table) for i, check in checks.items() if check.broken}
    return pd.DataFrame(columns | flags, copy=False)


def flags_label(index: int) -> str:
    return f"(check {index + 1})"


def safe_labels(columns: Sequence[str]) -> dict[str, str]:
    """Great Expectations writes names into pages unescaped, ignores case, and fails on ""."""
    folded = Counter(name.casefold() for name in columns)
    labels = {}
    for index, name in enumerate(columns):
        plain = re.sub(r"[^\w .-]", "_", name).strip()
        is_safe = name and plain == name and folded[name.casefold()] == 1
        labels[name] = name if is_safe else f"{plain} (column {index + 1})".strip()
    return labels
