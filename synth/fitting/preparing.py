"""Real families, made ready to learn from or to score against."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.constraints.rules import rule_error
from synth.dataset.digest import ContentDigest
from synth.dataset.keys import Tables
from synth.dataset.subset import MAX_CELLS
from synth.dataset.tables import Dataset, lineage, places, reordered, taken_rows
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.problems import Problems
from synth.fitting.rules import tolerated_rows
from synth.parsing import arrow
from synth.seeds import derive_rng
from synth.spec.base import suggestion
from synth.spec.rules import AnyRule

Families = Mapping[str, np.ndarray]


def prepared(source: Tables, decisions: DatasetDecisions, *, warn: bool = False) -> Dataset:
    """Unfolded, with no orphan and no row that breaks a rule, in order, and within the limits.

    A flat table comes bounded already, and is scored with the rows that break its rules.
    """
    small = {name: in_secret_order(source[name]) for name in decisions.graph.small}
    dataset = decisions.dataset({**source, **small})
    if decisions.is_flat:
        return dataset
    obedient, problems = {}, Problems()
    for name in decisions.graph.owning:
        with problems.of(name):
            obedient[name] = _obedient(dataset, decisions, name, warn)
    problems.check()
    dataset = _sorted(dataset.kept(obedient).without_orphans(), partial(_sort_keys, decisions))
    most = decisions.spec.max_children
    dataset = dataset.kept({name: places(own) < most for name, own in dataset.owners.items()})
    return _bounded(dataset, decisions.families(dataset), decisions.spec.seed)


def as_released(synthetic: Tables, decisions: DatasetDecisions) -> Dataset:
    """Synthetic rows to be scored: each owner's together, and otherwise as they were written."""
    dataset = _sorted(decisions.dataset(synthetic), lambda name, table: [])
    return _bounded(dataset, dataset.families(), decisions.spec.seed)


def _bounded(dataset: Dataset, families: Families, seed: int) -> Dataset:
    """Whole families, of which so many that the cells are at most about MAX_CELLS."""
    private = [dataset.tables[name] for name in families]
    cells = sum(table.num_rows * table.num_columns for table in private)
    if cells <= 1.1 * MAX_CELLS:
        return dataset
    rng = derive_rng(seed, "bounded families")
    return dataset.kept(_chosen(families, MAX_CELLS / cells, rng))


def in_secret_order(table: pa.Table) -> pa.Table:
    """Shuffled by its own cells, whatever order they came in. A made-up table's rows stand in this
    order, so that a row's place does not tell which real one it stands for."""
    plain = [f.name for f in table.schema if arrow.is_supported(f.type) or arrow.is_binary(f.type)]
    if not plain or not len(table):
        return table
    table = reordered(table, np.lexsort([_ranks(table[name]) for name in plain]))
    cells = pa.table([arrow.storage(table[name]) for name in plain], plain)
    digest = ContentDigest(cells.schema)
    digest.update(cells)
    return reordered(table, derive_rng(0, digest.hexdigest()).permutation(len(table)))


def _sorted(dataset: Dataset, keys: Callable[[str, pa.Table], list[np.ndarray]]) -> Dataset:
    """Each owner's rows together, by their `keys` and then as they came."""
    for name in dataset.graph.owning:
        table = dataset.tables[name]
        rows = np.lexsort([*keys(name, table), dataset.owners[name]])
        if (rows != np.arange(len(rows))).any():
            dataset = Dataset(dataset.graph, {**dataset.tables, name: reordered(table, rows)})
    return dataset


def _ranks(column: pa.ChunkedArray) -> np.ndarray:
    """Equal values have one rank, and null the last."""
    values = arrow.storage(column)
    if pa.types.is_null(values.type):
        return np.zeros(len(values), np.int64)
    if pa.types.is_floating(values.type):
        values = values.cast(pa.float64())
    elif arrow.is_binary(values.type):
        values = values.cast(pa.large_binary())
    return pc.rank(values, tiebreaker="dense").to_numpy().astype(np.int64)


def _sort_keys(decisions: DatasetDecisions, name: str, table: pa.Table) -> list[np.ndarray]:
    """With no order, rows go by the part of the key that tells siblings apart, if there is one."""
    graph = decisions.graph
    if order := graph.tables[name].order:
        return [_ranks(decisions.tables[name].typed(table)[order])]
    return [] if graph.fresh_column(name) else [_ranks(table[c]) for c in graph.own_key(name)]


def _obedient(dataset: Dataset, decisions: DatasetDecisions, name: str, warn: bool) -> np.ndarray:
    table = dataset.tables[name]
    ruled = [(rule, table) for rule in dataset.graph.tables[name].rules]
    ruled += joined_rule_rows(dataset, decisions, name)
    broken = (tolerated_rows(rule, rows, warn=warn) for rule, rows in ruled)
    return ~np.logical_or.reduce([np.zeros(len(table), bool), *broken])


def joined_rule_rows(
    dataset: Dataset, decisions: DatasetDecisions, name: str
) -> Iterator[tuple[AnyRule, pa.Table]]:
    """Each rule of the table that reads an ancestor, with the joined rows."""
    graph = dataset.graph
    for one in decisions.folding.joined_rules.get(name, []):
        rows = decisions.tables[name].typed(dataset.tables[name])
        for written, (top, column) in one.origins.items():
            if top not in graph.ancestors(name):
                raise rule_error(one.rule, f"{top} does not own the rows of {name}.")
            theirs = decisions.tables[top].typed(dataset.tables[top])
            if column not in theirs.column_names:
                hint = suggestion(column, theirs.column_names)
                raise rule_error(one.rule, f"{top} has no column {column!r}; {hint}")
            above = lineage(graph, dataset.owners, name, top)
            rows = rows.append_column(written, taken_rows(theirs[column], above))
        yield one.rule, rows


def _chosen(families: Families, share: float, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """The rows of a `share` of the roots' families, and of that share of each table's others."""
    size = max((int(own.max(initial=-1)) for own in families.values()), default=0) + 1
    is_settled, is_chosen = np.zeros(size, bool), np.zeros(size, bool)
    for own in families.values():
        new = np.unique(own[~is_settled[own]])
        is_chosen[rng.permutation(new)[: round(share * len(new))]] = True
        is_settled[new] = True
    return {name: is_chosen[own] for name, own in families.items()}
