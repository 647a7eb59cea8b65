"""An expectation before it is handed to Great Expectations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from synth.parsing import arrow

COLUMN_KEYS = ("column", "column_A", "column_B")
_BOUNDS = (
    *("min_value", "max_value", "value", "sum_total", "threshold", "quantile_ranges"),
    *("strict_min", "strict_max", "regex", "regex_list", "strftime_format", "type_", "type_list"),
    "mostly",
)


@dataclass(frozen=True)
class Planned:
    """An expectation. One with `words` is shown by them alone, as its values may be real ones."""

    type: str
    kwargs: dict[str, Any] = field(default_factory=dict)
    words: str | None = None
    by_row: bool = False
    """Each row passes or fails alone, so it streams. Others read their columns whole."""
    broken: Callable[[pa.Table], np.ndarray] | None = None
    """For what no expectation can say: the rows that break it, which become a column of flags."""
    reads: Sequence[str] | None = None
    """The columns that `broken` needs; all of them by default."""
    as_written: bool = False
    """It sees dates and amounts as the table writes them. Others see what they stand for."""
    description: str | None = None
    severity: str = "critical"
    number: int | None = None
    """Its place in the user's suite, if another there would read the same."""

    def __str__(self) -> str:
        if self.broken:
            return str(self.words)
        return f"{', '.join(map(repr, self._named)) or 'the table'}: {self.words or self._terms}"

    @property
    def _named(self) -> list[str]:
        named = [self.kwargs[key] for key in COLUMN_KEYS if key in self.kwargs]
        listed = [] if self.is_of_shape else self.kwargs.get("column_list") or []
        return [str(name) for name in (*named, *listed)]

    @property
    def _terms(self) -> str:
        """Its type, bounds and description. A set of values may hold real ones, and is left out."""
        given = {key: self.kwargs.get(key) for key in _BOUNDS}
        bounds = [
            f"{key} {own}" for key, own in given.items() if own is not None and own is not False
        ]
        bounds += ["on some rows"] * bool(self.kwargs.get("row_condition"))
        bounds += [f"number {self.number} in the suite"] * bool(self.number)
        kind = f"{self.type} ({', '.join(bounds)})" if bounds else self.type
        return f"{self.description!r}, {kind}" if self.description else kind

    @property
    def is_of_shape(self) -> bool:
        """Whether it is about the table's names or its size, and so observes no cell."""
        return self.type.startswith(("expect_table_", "expect_column_to_exist"))

    @property
    def is_of_type(self) -> bool:
        return bool(self.kwargs.keys() & {"type_", "type_list"})

    def needs_pandas_types(self, schema: pa.Schema) -> bool:
        """Whether it must see its columns just as `read_parquet` gives them. Others see plainer
        types, which compare exactly, and of bytes and lists only the nulls."""
        if self.words or self.is_of_shape or self.type.endswith("_be_null"):
            return False
        kinds = (field.type for field in schema if field.name in self._named)
        return self.is_of_type or not all(map(arrow.is_supported, kinds))

    def columns(self, names: Sequence[str]) -> Sequence[str]:
        """Those of a table's columns whose values it looks at."""
        if self.is_of_shape and not self.kwargs.get("row_condition"):
            return []
        if self.broken or self.kwargs.get("row_condition"):
            return [name for name in self.reads or names if name in names]
        return self._named
