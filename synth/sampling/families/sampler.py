"""A database in blocks of roots. A block is whole in itself: no key of it points at another."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.context.joined import JoinedRows
from synth.dataset.graph import Link
from synth.errors import TrainingError
from synth.fitted.dataset import FittedDataset
from synth.fitted.table import lag_key
from synth.models.autoregressive.conditionals import Conditionals
from synth.parsing import arrow
from synth.sampling.blocks import Block
from synth.sampling.families.drawing import Families, FamilyDraw
from synth.sampling.families.late import with_foreign_keys
from synth.sampling.families.linking import linked_rows
from synth.sampling.families.recurring import recurring
from synth.sampling.request import Stratum
from synth.sampling.sampler import Sampler
from synth.seeds import derive_rng, derive_seed

MAX_BLOCK_ROOTS = 16_384
MAX_BLOCK_CELLS = 2_000_000
# Blocks are drawn apart, so each is lent this many times the keys that it is expected to need.
KEY_ROOM = 1.5
MIN_KEY_ROOM = 1000
ATTEMPTS = 20


@dataclass(frozen=True)
class FamilySampler:
    """`schemas` are the real private tables' own, unfolded, and give foreign keys their types."""

    fitted_dataset: FittedDataset
    networks: Mapping[str, Conditionals]
    schemas: Mapping[str, pa.Schema]

    @property
    def block_size(self) -> int:
        fitted_tables = self.fitted_dataset.fitted_tables.values()
        cells = sum(fitted.size * (len(fitted.encoders) + 1) for fitted in fitted_tables)
        return int(np.clip(MAX_BLOCK_CELLS / cells, 1, MAX_BLOCK_ROOTS))

    def check(self, stratum: Stratum) -> None:
        """Raise if its conditions plainly cannot be met."""
        root = self.fitted_dataset.fitted_tables[self.fitted_dataset.graph.root]
        own = {n: one for n, one in stratum.conditions.items() if n not in root.worked_out}
        Sampler(root.transformer, None, "cpu").check(replace(stratum, conditions=own))

    def draw(self, planned: Block) -> dict[str, pa.Table]:
        """The private tables."""
        most = math.ceil(planned.total / planned.count)
        block, blocks, seed = planned.index, planned.count, planned.seed
        fitted_tables, root = self.fitted_dataset.fitted_tables, self.fitted_dataset.graph.root
        room = {
            n: math.ceil(KEY_ROOM * r.size * most) + MIN_KEY_ROOM for n, r in fitted_tables.items()
        }
        room[root] = most
        for attempt in range(ATTEMPTS):
            rng = derive_rng(seed, "families", block, attempt)
            taken = {
                n: r.transformer.plan.taken_combinations(block, blocks)
                for n, r in fitted_tables.items()
            }
            rows = FamilyDraw(self.fitted_dataset, self.networks, taken, rng).block(planned.quotas)
            sizes = {name: len(own.owners) for name, own in rows.items()}
            if blocks == 1 or all(sizes[name] <= room[name] for name in sizes):
                room = sizes if blocks == 1 else room
                tables = {
                    name: fitted_tables[name].transformer.columns.write(
                        own.frame, block * room[name], blocks * room[name], derive_seed(seed, name)
                    )
                    for name, own in rows.items()
                }
                tables = {name: self._recurring(name, own, rows) for name, own in tables.items()}
                tables = {name: self._rising(name, own) for name, own in tables.items()}
                return self.linked(
                    tables, rows, linked_rows(self.fitted_dataset, rows, tables, planned, rng)
                )
        raise TrainingError("The model draws far more children than the source has. Fit it again.")

    def _recurring(self, name: str, table: pa.Table, rows: Families) -> pa.Table:
        sets = JoinedRows(self.fitted_dataset.graph, name, rows).sibling_sets
        for column in self.fitted_dataset.fitted_tables[name].recurring:
            values = recurring(table[column], rows[name].frame[lag_key(column)].numbers, sets)
            table = _with_column(table, column, values)
        return table

    def _rising(self, name: str, table: pa.Table) -> pa.Table:
        """A made-up key that is also the table's order must rise from row to row."""
        graph = self.fitted_dataset.graph
        if not (key := graph.fresh_column(name)) or key != graph.tables[name].order:
            return table
        return _with_column(table, key, table[key].take(pc.sort_indices(arrow.plain(table[key]))))

    def linked(
        self, tables: dict[str, pa.Table], rows: Families, parents: Mapping[Link, np.ndarray]
    ) -> dict[str, pa.Table]:
        """The tables with their foreign keys, and with the columns that copy another table's."""
        graph, fitted_dataset = self.fitted_dataset.graph, self.fitted_dataset
        parents = dict(parents)
        tables |= {
            name: public_table.table for name, public_table in fitted_dataset.public_tables.items()
        }
        for name in (name for name in graph.parents_first if name in rows):
            tables[name] = with_foreign_keys(graph, name, tables, parents, self.schemas[name])
        for name in rows:
            joined = JoinedRows(graph, name, rows, parents, tables)
            for copy in fitted_dataset.fitted_tables[name].written_copies:
                tables[name] = _with_column(tables[name], copy.column, copy.written(joined))
        return {name: tables[name] for name in rows}


def _with_column(table: pa.Table, name: str, values: pa.Array | pa.ChunkedArray) -> pa.Table:
    return table.set_column(table.column_names.index(name), table.field(name), values)
