"""A column that copies one of an ancestor's, or of the row that a link points at."""

from typing import Literal

import numpy as np
import pyarrow as pa

from synth.columns.values import Frame, Values
from synth.constraints.base import Formula
from synth.constraints.joined_search import MIN_FAMILIES, JoinedSearch
from synth.context.joined import JoinedRows
from synth.context.keys import Join, shown, split_key
from synth.dataset.tables import taken_rows
from synth.parsing import arrow

TRIAL_ROWS = 50


class Equality(Formula):
    """Each table numbers its categories in its own way, and made-up values exist only once they
    are written. So `compute` serves numbers on one scale, and all else works on Arrow columns."""

    kind: Literal["equality"] = "equality"

    @property
    def origin(self) -> tuple[Join, str]:
        """The way to the other row, and its column."""
        join, column = split_key(self.sources[0])
        assert join
        return join, column

    def compute(self, frame: Frame) -> Values:
        return frame[self.sources[0]]

    def written(self, rows: JoinedRows) -> pa.Array:
        """The column, copied in every row that has such another row."""
        both, has_other = self._both(rows)
        chosen = both.take(np.arange(len(has_other)) + has_other * len(has_other))
        return arrow.dressed(chosen.combine_chunks(), rows.written(self.column).type)

    def holds(self, frame: Frame) -> np.ndarray:
        assert isinstance(frame, JoinedRows)
        both, has_other = self._both(frame)
        own, other = np.split(arrow.codes(both), 2)
        return np.asarray(~has_other | (own == other))

    def words(self) -> str:
        join, source = self.origin
        return f"{shown(self.column)} equals {shown(source)} of {join.table}"

    def _both(self, rows: JoinedRows) -> tuple[pa.ChunkedArray, np.ndarray]:
        """The column and then its source, end to end, and which rows have the other row."""
        both = pa.chunked_array([arrow.plain(rows.written(key)) for key in self.subjects])
        return both, rows.row_numbers(self.origin[0]) >= 0


def find_equalities(real: JoinedSearch) -> list[Equality]:
    """A column that the spec blanks is never copied, nor the one that tells siblings apart."""
    blanked = [one.name for one in real.columns[real.name].treatments if one.must_be_blank]
    never = {*blanked, *real.graph.own_key(real.name)[-1:]}
    found: dict[str, Equality] = {}
    for join in (*real.ancestors, *map(Join.along, real.graph.side_links(real.name))):
        for column in (name for name in _released(real, real.name) if name not in never):
            for source in _released(real, join.table):
                is_itself = (join.table, source) == (real.name, column)
                if column not in found and not is_itself and _is_copy(real, column, join, source):
                    found[column] = Equality(column=column, sources=[join.key(source)])
    return list(found.values())


def _released(real: JoinedSearch, table: str) -> list[str]:
    schema = real.tables[table].schema
    kept = real.columns[table].formats if table in real.columns else schema.names
    return [field.name for field in schema if field.name in kept and arrow.is_supported(field.type)]


def _is_copy(real: JoinedSearch, column: str, join: Join, source: str) -> bool:
    own, other, rows = real.written(column), real.tables[join.table][source], real.row_numbers(join)
    if arrow.plain_type(own.type) != arrow.plain_type(other.type) or (rows < 0).all():
        return False
    linked = np.flatnonzero(rows >= 0)
    for part in (linked[:TRIAL_ROWS], linked):
        mine, theirs = taken_rows(own, part), taken_rows(other, rows[part])
        if not arrow.plain(mine).equals(arrow.plain(theirs)):
            return False
    codes = arrow.codes(own) + 1
    return real.are_many((codes != np.bincount(codes).argmax()) & (rows >= 0), MIN_FAMILIES)
