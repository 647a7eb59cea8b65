"""Counts people where one may have many rows. With no person column, each row is a person."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from synth.columns.people import People, first_holdings
from synth.dataset.tables import reordered
from synth.errors import InputError
from synth.fitted.decisions import Decisions
from synth.metrics.subsets import Tables
from synth.parsing import arrow
from synth.seeds import derive_rng


class Owned(NamedTuple):
    """Three tables, and whose each real row is. One numbering of people spans both real ones."""

    tables: Tables
    train: People
    holdout: People

    @classmethod
    def of(cls, tables: Tables, decisions: Decisions) -> Self:
        if not decisions.person:
            return cls(tables, None, None)
        names = decisions.person_columns
        joined = [_joined(name, tables.train[name], tables.holdout[name]) for name in names]
        people = np.asarray(decisions.people(pa.table(joined, names=names)))
        return cls(tables, *np.split(people, [len(tables.train)]))

    def without_shared_people(self) -> Self:
        """Someone who is also in train is no stranger to the model, and so is no baseline."""
        if self.train is None or self.holdout is None:
            return self
        if len(rows := np.flatnonzero(~np.isin(self.holdout, self.train))) == len(self.holdout):
            return self
        tables = self.tables._replace(holdout=reordered(self.tables.holdout, rows))
        return self._replace(tables=tables, holdout=self.holdout[rows])

    def one_row_each(self, seed: int) -> Tables:
        """A random row of each real person, since an attack's victims must be independent."""
        if self.train is None or self.holdout is None:
            return self.tables
        rng = derive_rng(seed, "one row each")

        def chosen(table: pa.Table, people: np.ndarray) -> pa.Table:
            order = rng.permutation(len(table))
            return reordered(table, order[np.unique(people[order], return_index=True)[1]])

        train, holdout, synthetic = self.tables
        return Tables(chosen(train, self.train), chosen(holdout, self.holdout), synthetic)


def firsts(values: np.ndarray, people: People) -> np.ndarray | slice:
    """The rows in which a person holds a value for the first time."""
    if people is None:
        return slice(None)
    return first_holdings(np.unique(values, return_inverse=True)[1], people)


def _joined(name: str, train: pa.ChunkedArray, holdout: pa.ChunkedArray) -> pa.Array:
    first = arrow.plain(train)
    try:
        return pa.concat_arrays([first, arrow.plain(holdout).cast(first.type)])
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise InputError(
            f"Column {name!r} is {train.type} in the training table but {holdout.type} in the "
            "holdout. Cast them to one type."
        ) from None
