"""Counts people where one may have many rows. With no person column, each row is a person."""

import numpy as np
import pyarrow as pa

from synth.fitting.decisions import Decisions
from synth.fitting.people import first_holdings
from synth.metrics.subsets import Tables, take_rows
from synth.seeds import derive_rng


def one_row_each(tables: Tables, decisions: Decisions, seed: int) -> Tables:
    """A random row of each real person, since an attack's victims must be independent."""
    rng = derive_rng(seed, "one row each")

    def chosen(table: pa.Table) -> pa.Table:
        order = rng.permutation(len(table))
        _, first = np.unique(np.asarray(decisions.people(table))[order], return_index=True)
        return take_rows(table, order[first])

    return Tables(chosen(tables.train), chosen(tables.holdout), tables.synthetic)


def firsts(values: np.ndarray, table: pa.Table, decisions: Decisions) -> np.ndarray | slice:
    """The rows of `table` in which a person holds a value for the first time."""
    if (people := decisions.people(table)) is None:
        return slice(None)
    return first_holdings(np.unique(values, return_inverse=True)[1], people)
