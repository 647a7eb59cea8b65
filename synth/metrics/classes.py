"""The classes that `shares` part a table into: each named value, and all the others together."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from synth.dataset.folding import ROWS
from synth.dataset.keys import Tables
from synth.errors import InputError
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.table_inputs import own_columns
from synth.fitting.transformer import fit_transformer
from synth.metrics.table import MIN_ROWS
from synth.sampling.request import make_strata
from synth.seeds import derive_rng
from synth.spec.base import suggestion
from synth.spec.columns import Protection
from synth.spec.fitting import FitSpec
from synth.spec.shares import Shares


class Classes:
    """A class is a set of roots. Its value is read as sampling reads it, but by a format that is
    fitted afresh on `train`, so that rows from any tool can be parted."""

    def __init__(self, shares: Shares, train: Tables, decisions: DatasetDecisions) -> None:
        self._decisions, self._root = decisions, decisions.graph.root
        decided = decisions.tables.get(self._root)
        if not decided:
            raise InputError(f"shares: {self._root} is too small to learn from.")
        learned = {one.name: one for one in decided.released if one.role.is_modelled}
        [self._name] = shares
        if self._name not in learned:
            raise InputError(
                f"shares: {self._name!r} is no learned column{_scope(decisions)}; "
                + suggestion(self._name, learned)
            )
        decided = decided.model_copy(update={"treatments": [learned[self._name]]})
        protection = Protection(min_rows=decided.min_rows)
        spec = FitSpec(model="independent", relations=False, protection=protection)
        self._columns = fit_transformer(self._roots(train), spec, decided, warn=False).columns
        try:
            self._strata = make_strata(None, shares, self._columns)
        except InputError as error:
            raise InputError(f"shares: {error}") from None

    def check_sizes(self, *real: Tables) -> None:
        """Raise unless each class can be searched for leaks on its own."""
        for tables in real:
            people = self._decisions.tables[self._root].people(self._roots(tables))
            for stratum, rows in zip(self._strata, self._members(tables), strict=True):
                if len(rows if people is None else np.unique(people[rows])) < MIN_ROWS:
                    raise InputError(
                        f"shares: too few people have {stratum.words[0]}. To tell whether a class "
                        f"is copied, the gate needs {MIN_ROWS} of its people in the holdout and as "
                        "many in the training rows. Give it no share, or raise holdout."
                    )

    def parted(self, *sides: Tables) -> Iterator[list[Tables]]:
        """The sides of each class alone, if the last side has enough of it to be scored."""
        for members in zip(*map(self._members, sides), strict=True):
            if len(members[-1]) >= MIN_ROWS:
                yield list(map(self._kept, sides, members))

    def thinned(self, tables: Tables, seed: int) -> Tables:
        """The largest random subset that has the shares.

        No row is repeated or weighted, so it is a plain sample of the rebalanced population, and
        every allowance for sampling noise holds for it as it stands.
        """
        rng, members = derive_rng(seed, "thinned"), self._members(tables)
        shares = [stratum.share for stratum in self._strata]
        total = min(len(rows) / share for rows, share in zip(members, shares, strict=True))
        chosen = [
            rng.permutation(rows)[: round(share * total)]
            for rows, share in zip(members, shares, strict=True)
        ]
        return self._kept(tables, np.concatenate(chosen))

    def _members(self, tables: Tables) -> list[np.ndarray]:
        values = self._columns.read(self._roots(tables))[self._name]
        return [np.flatnonzero(one.conditions[self._name].meets(values)) for one in self._strata]

    def _roots(self, tables: Tables) -> pa.Table:
        if self._decisions.is_flat:
            return tables[ROWS]
        return own_columns(self._decisions.dataset(tables), self._root, None)

    def _kept(self, tables: Tables, rows: np.ndarray) -> Tables:
        decisions, dataset = self._decisions, self._decisions.dataset(tables)
        mask = np.isin(np.arange(len(dataset.tables[self._root])), rows)
        kept = dataset.kept({self._root: mask}).tables
        return kept if decisions.is_flat else decisions.folding.folded(kept, decisions.graph)


def _scope(decisions: DatasetDecisions) -> str:
    if decisions.spec.tables:
        return f" of {decisions.graph.root}"
    return " that never changes within a person" if decisions.spec.history else ""
