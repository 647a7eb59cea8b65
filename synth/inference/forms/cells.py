"""A column's distinct cells, and those among them that a form does not read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.people import People, ValueCounts
from synth.encoding.forms.step import stored_field
from synth.encoding.forms.written import Blank, Written, cells_of, read_cells
from synth.parsing import arrow
from synth.parsing.declared import Writing
from synth.parsing.texts import is_blank, mask, matches, spread, trimmed
from synth.spec.columns import ColumnSpec

SAMPLE_ROWS = 1000
MAX_ODD_SHARE = 0.05
MAX_MARKERS = 3
MAX_MARKER_CHARACTERS = 30


@dataclass(frozen=True)
class Cells:
    field: pa.Field
    column: pa.ChunkedArray
    min_rows: int
    spec: ColumnSpec
    people: People = None

    @property
    def name(self) -> str:
        return str(self.field.name)

    @cached_property
    def sample(self) -> pa.Array:
        """Up to a hundred of `filled`, mostly without a pass over every row. Only for text.

        It is empty unless half are short and have a digit near the start, as dates and amounts do.
        """
        column = self.column
        # A view type has no kernel for taking rows.
        column = arrow.plain(column) if pa.types.is_string_view(column.type) else column
        texts = trimmed(pc.unique(arrow.plain(spread(column, SAMPLE_ROWS))))
        texts = texts.filter(~is_blank(texts))
        is_sparse = len(texts) < 5 and len(column) > SAMPLE_ROWS
        texts = spread(self.filled if is_sparse else texts, 100)
        has_digit = matches(texts, r"^\D{0,24}\d.{0,50}$")
        return texts if 2 * has_digit.sum() >= len(texts) else texts[:0]

    @cached_property
    def tally(self) -> ValueCounts:
        return ValueCounts.of(cells_of(self.column), self.people)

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
    def is_unread(self) -> np.ndarray:
        """Which texts are neither read nor a usual blank."""
        return np.asarray(~self.is_read & self.cells.is_filled)

    @property
    def odd_rows(self) -> int:
        return int(self.cells.tally.rows[self.is_unread & ~self.cells.is_common].sum())

    @property
    def fits(self) -> bool:
        """Whether what is left unread is a few markers and a few slips, not values of its own."""
        cells = self.cells
        markers = cells.texts.filter(self.is_unread & cells.is_common).to_pylist()
        read_rows = int(cells.tally.rows[self.is_read].sum())
        return (
            self.is_read.sum() > len(markers)
            and len(markers) <= MAX_MARKERS
            and all(len(marker) <= MAX_MARKER_CHARACTERS for marker in markers)
            and self.odd_rows <= MAX_ODD_SHARE * read_rows
        )

    def step(self) -> Written:
        source = stored_field(self.cells.field)
        return Written(source=source, writing=self.writing, blanks=self._blanks())

    def _blanks(self) -> list[Blank]:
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
