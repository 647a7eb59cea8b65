"""What a row can have in common with the row that it points at, as colleagues have a tenant."""

from typing import NamedTuple

import numpy as np

from synth.context.joined import JoinedRows
from synth.dataset.keys import NULL, ORPHAN
from synth.dataset.tables import looked_up
from synth.parsing import arrow


class Group(NamedTuple):
    """The rows that share a foreign key or a column of `table`, which is theirs or an ancestor's.
    With no `columns`, they share that ancestor."""

    table: str
    columns: tuple[str, ...] = ()

    def codes(self, rows: JoinedRows) -> np.ndarray:
        """NULL is a group too. ORPHAN is one that is not known."""
        line = rows.lineage(self.table)
        if not self.columns:
            return line
        link = next((link for link in rows.graph.links if link[:2] == self), None)
        own = rows.parents[link] if link else arrow.codes(rows.tables[self.table][self.columns[0]])
        return looked_up(own, line, NULL)

    def words(self) -> str:
        return f"{self.table}.{'+'.join(self.columns)}" if self.columns else f"row of {self.table}"


def crossings(own: np.ndarray, theirs: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Which rows point at one of another group, as far as is known."""
    above = looked_up(theirs, parents, ORPHAN)
    return np.asarray((own != above) & (own != ORPHAN) & (above != ORPHAN))
