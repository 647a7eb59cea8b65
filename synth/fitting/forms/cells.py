"""A column's distinct cells, and those among them that a form does not read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from synth.columns.people import People, Tally
from synth.columns.written.declared import Writing
from synth.columns.written.texts import is_blank, mask, trimmed
from synth.transform.forms.written import Blank, cells_of, read_cells

MOST_ODD_SHARE = 0.05
MOST_MARKERS = 3
MOST_MARKER_CHARACTERS = 30


@dataclass(frozen=True)
class Cells:
    field: pa.Field
    column: pa.ChunkedArray
    min_rows: int
    people: People

    @cached_property
    def tally(self) -> Tally:
        return Tally.of(cells_of(self.column), self.people)

    @cached_property
    def texts(self) -> pa.Array:
        """One for each value of the tally."""
        return trimmed(self.tally.values.cast(pa.large_string()))

    @cached_property
    def is_filled(self) -> np.ndarray:
        return ~is_blank(self.texts)

    @cached_property
    def filled(self) -> pa.Array:
        return self.texts.filter(self.is_filled)

    @cached_property
    def is_common(self) -> np.ndarray:
        return np.asarray(self.tally.holders >= self.min_rows)


@dataclass(frozen=True)
class Reading:
    """A *marker* is an unread cell that enough people hold; the other unread cells are *odd*."""

    cells: Cells
    writing: Writing

    @cached_property
    def values(self) -> pa.Array:
        return read_cells(self.writing, self.cells.tally.values)

    @cached_property
    def is_read(self) -> np.ndarray:
        return mask(self.values.is_valid())

    @property
    def unread(self) -> pa.Array:
        """The texts that are neither read nor a usual blank."""
        return self.cells.texts.filter(~self.is_read & self.cells.is_filled)

    @property
    def odd_rows(self) -> int:
        cells = self.cells
        return int(cells.tally.rows[~self.is_read & cells.is_filled & ~cells.is_common].sum())

    @property
    def fits(self) -> bool:
        """Whether what is left unread is a few markers and a few slips, not values of its own."""
        cells = self.cells
        markers = cells.texts.filter(~self.is_read & cells.is_filled & cells.is_common).to_pylist()
        read_rows = int(cells.tally.rows[self.is_read].sum())
        return (
            self.is_read.sum() > len(markers)
            and len(markers) <= MOST_MARKERS
            and all(len(marker) <= MOST_MARKER_CHARACTERS for marker in markers)
            and self.odd_rows <= MOST_ODD_SHARE * read_rows
        )

    def blanks(self) -> list[Blank]:
        """Only markers are kept, so an odd cell is never stored."""
        cells, tally = self.cells, self.cells.tally
        kept = ~self.is_read & cells.is_common
        texts = tally.values.filter(kept).cast(pa.large_string()).to_pylist()
        rows: dict[str | None, int] = dict(
            sorted(zip(texts, tally.rows[kept].tolist(), strict=True))
        )
        nulls = len(cells.column) - int(tally.rows.sum())
        if nulls >= cells.min_rows and cells.field.nullable:
            rows[None] = nulls
        if not rows and not nulls and not self.is_read.all() and tally.values.type != pa.int64():
            rows[""] = 1  # A source with no null gets none.
        return [Blank(text=text, share=count / sum(rows.values())) for text, count in rows.items()]
