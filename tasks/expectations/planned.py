"""An expectation before it is handed to Great Expectations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

COLUMN_KEYS = ("column", "column_A", "column_B")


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
