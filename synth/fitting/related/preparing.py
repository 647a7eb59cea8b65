"""Real families, made ready to learn from or to score against."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns import arrow
from synth.fitting.noisy.people import split_by_person
from synth.fitting.related.decisions import DatabaseDecisions
from synth.fitting.rules.broken import broken_rows, obedient_rows
from synth.seeds import derive_rng
from synth.tables.related.database import Database, places, reordered
from synth.tables.related.folding import ROWS
from synth.tables.related.keys import Tables
from synth.tables.split import split_holdout
from synth.tables.subset import MOST_CELLS

Families = Mapping[str, np.ndarray]


def prepared(source: Tables, decisions: DatabaseDecisions, *, warn: bool = False) -> Database:
    """Unfolded, with no orphan and no row that breaks a rule, in order, and within the limits.

    A flat table comes bounded already, and is scored with the rows that break its rules.
    """
    database = decisions.database(source)
    if decisions.is_flat:
        return database
    obedient = {name: _obedient(database, name, warn) for name in decisions.graph.owning}
    database = _sorted(database.kept(obedient).without_orphans(), partial(_sort_keys, decisions))
    most = decisions.spec.max_children
    database = database.kept({name: places(own) < most for name, own in database.owners.items()})
    return _bounded(database, decisions.families(database), decisions.spec.seed)


def as_released(synthetic: Tables, decisions: DatabaseDecisions) -> Database:
    """Synthetic rows to be scored: each owner's together, and otherwise as they were written."""
    database = _sorted(decisions.database(synthetic), lambda name, table: [])
    return _bounded(database, database.families(), decisions.spec.seed)


def _bounded(database: Database, families: Families, seed: int) -> Database:
    """Whole families, of which so many that the cells are at most about MOST_CELLS."""
    private = [database.tables[name] for name in families]
    cells = sum(table.num_rows * table.num_columns for table in private)
    if cells <= 1.1 * MOST_CELLS:
        return database
    rng = derive_rng(seed, "bounded families")
    return database.kept(_chosen(families, MOST_CELLS / cells, rng))


def split_families(
    source: Tables, decisions: DatabaseDecisions, share: float, seed: int
) -> tuple[dict[str, pa.Table], dict[str, pa.Table]]:
    """The training families and a random `share` of the families, both in the source's shape."""
    if decisions.is_flat:
        train_rows, held_rows = _split_rows(source[ROWS], decisions, share, seed)
        return {ROWS: train_rows}, {ROWS: held_rows}
    database = prepared(source, decisions, warn=True)
    held = _chosen(decisions.families(database), share, derive_rng(seed, "holdout"))
    train, holdout = database.kept({n: ~rows for n, rows in held.items()}), database.kept(held)
    folding, graph = decisions.folding, decisions.graph
    return folding.folded(train.tables, graph), folding.folded(holdout.tables, graph)


def _split_rows(
    table: pa.Table, decisions: DatabaseDecisions, share: float, seed: int
) -> tuple[pa.Table, pa.Table]:
    """Under epsilon the spec's own seed is used, since `seed` may follow from the rows."""
    spec = decisions.spec
    if spec.protection.epsilon:
        return split_by_person(table, share, spec.seed, spec.protection)
    return split_holdout(table, share, seed, decisions.tables[ROWS].people(table))


def _sorted(database: Database, keys: Callable[[str, pa.Table], list[np.ndarray]]) -> Database:
    """Each owner's rows together, by their `keys` and then as they came."""
    for name in database.graph.owning:
        table = database.tables[name]
        rows = np.lexsort([*keys(name, table), database.owners[name]])
        if (rows != np.arange(len(rows))).any():
            database = Database(database.graph, {**database.tables, name: reordered(table, rows)})
    return database


def _ranks(column: pa.ChunkedArray) -> np.ndarray:
    """Equal values have one rank, and null the last."""
    return pc.rank(arrow.plain(column), tiebreaker="dense").to_numpy().astype(np.int64)


def _sort_keys(decisions: DatabaseDecisions, name: str, table: pa.Table) -> list[np.ndarray]:
    """With no order, rows go by the part of the key that tells siblings apart, if there is one."""
    graph = decisions.graph
    if order := graph.tables[name].order:
        return [_ranks(decisions.tables[name].typed(table)[order])]
    return [] if graph.fresh_column(name) else [_ranks(table[c]) for c in graph.own_key(name)]


def _obedient(database: Database, name: str, warn: bool) -> np.ndarray:
    table, rules = database.tables[name], database.graph.tables[name].rules
    obedient_rows(rules, table, warn=warn)  # Raises if too many rows break one.
    return ~np.logical_or.reduce(
        [np.zeros(len(table), bool), *(broken_rows(r, table) for r in rules)]
    )


def _chosen(families: Families, share: float, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """The rows of a `share` of the roots' families, and of that share of each table's others."""
    size = max(int(own.max(initial=-1)) for own in families.values()) + 1
    is_settled, is_chosen = np.zeros(size, bool), np.zeros(size, bool)
    for own in families.values():
        new = np.unique(own[~is_settled[own]])
        is_chosen[rng.permutation(new)[: round(share * len(new))]] = True
        is_settled[new] = True
    return {name: is_chosen[own] for name, own in families.items()}
