"""An expectation before it is handed to Great Expectations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

COLUMN_KEYS = ("column", "column_A", "column_B")
_BOUNDS = (
    *("min_value", "max_value", "value", "sum_total", "threshold", "quantile_ranges"),
    *("regex", "strftime_format", "type_", "type_list", "mostly"),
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

    def __str__(self) -> str:
        if self.broken:
            return str(self.words)
        columns = [repr(str(self.kwargs[key])) for key in COLUMN_KEYS if key in self.kwargs]
        columns += [repr(str(name)) for name in self._listed]
        return f"{', '.join(columns) or 'the table'}: {self.words or self._terms}"

    @property
    def _listed(self) -> list[object]:
        return [] if self.is_of_shape else list(self.kwargs.get("column_list") or [])

    @property
    def _terms(self) -> str:
        """Its type, bounds and description. A set of values may hold real ones, and is left out."""
        bounds = [
            f"{key} {self.kwargs[key]}" for key in _BOUNDS if self.kwargs.get(key) is not None
        ]
        bounds += ["on some rows"] * bool(self.kwargs.get("row_condition"))
        kind = f"{self.type} ({', '.join(bounds)})" if bounds else self.type
        return f"{self.description!r}, {kind}" if self.description else kind

    @property
    def is_of_shape(self) -> bool:
        """Whether it is about the table's names or its size, and so observes no cell."""
        return self.type.startswith(("expect_table_", "expect_column_to_exist"))

    def columns(self, names: Sequence[str]) -> Sequence[str]:
        """Those of a table's columns whose values it looks at."""
        if self.is_of_shape and not self.kwargs.get("row_condition"):
            return []
        if self.broken or self.kwargs.get("row_condition"):
            return [name for name in self.reads or names if name in names]
        named = [self.kwargs[key] for key in COLUMN_KEYS if key in self.kwargs]
        return [str(name) for name in [*named, *self._listed]]
