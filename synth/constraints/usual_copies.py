"""A column that copies an ancestor's in many rows, as a shipping address does the customer's."""

from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa

from synth.columns.values import Frame, State, Values
from synth.constraints.counterparts import Counterpart
from synth.constraints.equalities import Equality, copy_sources
from synth.constraints.joined_search import MIN_FAMILIES, JoinedSearch
from synth.constraints.search import TRIAL_ROWS
from synth.context.joined import JoinedRows
from synth.context.keys import part_of
from synth.dataset.tables import taken_rows
from synth.parsing import arrow
from synth.spec.columns import Role
from synth.storage.stored import Stored

# Of the rows with a value, this share more must be copies than among unrelated rows.
MIN_EXCESS = 0.25


class UsualCopy(Stored):
    """The model learns which rows are copies. It is then given the `counterpart`'s value, or if
    there is none, the column is made up and is copied once it is written."""

    equality: Equality
    counterpart: Counterpart | None

    @property
    def column(self) -> str:
        return self.equality.column

    @property
    def key(self) -> str:
        """The part that is 1 in a copy."""
        return part_of(self.column, "is copy")

    def split(self, rows: JoinedRows) -> Values:
        has_source = rows.written(self.equality.sources[0]).is_valid().to_numpy()
        return Values.of((self.equality.holds(rows) & has_source).astype(np.int64))

    def given(self, frame: Frame) -> Values:
        """UNUSED in the rows that are to draw their own value."""
        assert self.counterpart
        return self.counterpart.read(frame).marked(frame[self.key].numbers == 0, State.UNUSED)

    def written(self, rows: JoinedRows) -> pa.Array:
        has_source = rows.written(self.equality.sources[0]).is_valid().to_numpy()
        return self.equality.written(rows, has_source & (rows[self.key].numbers == 1))

    def words(self) -> str:
        return f"{self.equality.words()} in a share of the rows"


def find_usual_copies(real: JoinedSearch, skipped: Collection[str]) -> list[UsualCopy]:
    """For each column, its likeliest source. Times are learned as distances instead."""
    found = sorted(_candidates(real, skipped), key=lambda pair: pair[0])
    return list({one.column: one for _, one in found}.values())


def _candidates(real: JoinedSearch, skipped: Collection[str]) -> Iterator[tuple[float, UsualCopy]]:
    columns = real.columns[real.name]
    unique = [one.name for one in columns.treatments if one.role == Role.KEY]
    unique += real.graph.tables[real.name].key
    trial = np.random.default_rng(0).permutation(len(real.owners))[:TRIAL_ROWS]
    for column, join, source in copy_sources(real, real.ancestors):
        key, is_time = join.key(source), column in real.scales and real.scales[column].is_instant
        theirs, is_made_up = real.columns[join.table], column in columns.fakers
        if column in (*skipped, *unique) or key in skipped or is_time:
            continue
        both = (
            taken_rows(real.written(column), trial),
            taken_rows(real.tables[join.table][source], real.row_numbers(join)[trial]),
        )
        own, other = np.split(arrow.codes(pa.chunked_array(list(map(arrow.plain, both)))), 2)
        copies, by_chance = (
            np.sum((own == one) & (own >= 0)) for one in (other, np.roll(other, 1))
        )
        if (excess := (copies - by_chance) / max(np.sum(own >= 0), 1)) < MIN_EXCESS:
            continue
        counterpart = Counterpart.of(key, (theirs, source), (columns, column))
        one = UsualCopy(equality=Equality(column=column, sources=[key]), counterpart=counterpart)
        # A made-up column must not take a learned one's values, which are real.
        can_copy = source in theirs.fakers if is_made_up else counterpart and real.is_free(column)
        if can_copy and real.are_many(one.split(real).numbers == 1, MIN_FAMILIES):
            yield excess, one
