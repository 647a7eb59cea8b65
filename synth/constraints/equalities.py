"""A column that copies one of an ancestor's, or of the row that a link points at."""

from collections.abc import Iterator
from itertools import product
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
MAX_STRAYS = 0.05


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

    def written(self, rows: JoinedRows, where: np.ndarray | bool = True) -> pa.Array:
        """The column, copied in each of those rows that has such another row."""
        both, has_other = self._both(rows)
        has_other &= where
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
    found: dict[str, Equality] = {}
    joins = [*real.ancestors, *map(Join.along, real.graph.side_links(real.name))]
    for column, join, source in copy_sources(real, joins):
        if column not in found and _is_copy(real, column, join, source):
            found[column] = Equality(column=column, sources=[join.key(source)])
    return list(found.values())


def copy_sources(real: JoinedSearch, joins: list[Join]) -> Iterator[tuple[str, Join, str]]:
    """Each column with each other row's of its type. A column that the spec blanks is never copied,
    nor the one that tells siblings apart."""
    blanked = [one.name for one in real.columns[real.name].treatments if one.must_be_blank]
    never = {*blanked, *real.graph.own_key(real.name)[-1:]}
    for join in joins:
        for column, source in product(_released(real, real.name), _released(real, join.table)):
            own, other = real.written(column).type, real.tables[join.table][source].type
            is_itself = (join.table, source) == (real.name, column)
            if (
                column not in never
                and not is_itself
                and arrow.plain_type(own) == arrow.plain_type(other)
            ):
                yield column, join, source


def _released(real: JoinedSearch, table: str) -> list[str]:
    schema = real.tables[table].schema
    kept = real.columns[table].formats if table in real.columns else schema.names
    return [field.name for field in schema if field.name in kept and arrow.is_supported(field.type)]


def _is_copy(real: JoinedSearch, column: str, join: Join, source: str) -> bool:
    own, other, rows = real.written(column), real.tables[join.table][source], real.row_numbers(join)
    if (rows < 0).all():
        return False
    # Like an ordering, it outlasts a few strays. Two opposite orderings could never be drawn.
    linked = np.flatnonzero(rows >= 0)
    for part in (linked[:: len(linked) // TRIAL_ROWS + 1], linked):
        pair = [arrow.plain(taken_rows(*one)) for one in ((own, part), (other, rows[part]))]
        strays = part[np.not_equal(*np.split(arrow.codes(pa.chunked_array(pair)), 2))]
        if len(strays) > MAX_STRAYS * len(part) or real.are_many(strays):
            return False
    codes = arrow.codes(own) + 1
    return real.are_many((codes != np.bincount(codes).argmax()) & (rows >= 0), MIN_FAMILIES)
