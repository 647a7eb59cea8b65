"""Give the new rows their keys, ids and second parents, and write the source's tables."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.context.joined import JoinedRows
from synth.dataset.keys import Tables, repeats, row_codes
from synth.errors import TrainingError
from synth.fakers.kinds import Grouped
from synth.fakers.pool import Slot
from synth.fakers.prose.writer import Prose
from synth.fitted.table import FittedTable, lag_key
from synth.metrics.emptiness import is_empty
from synth.parsing import arrow
from synth.release.continuity.growth import CannotContinue
from synth.release.continuity.keys import id_columns, source_table, taken_keys, unused_keys
from synth.release.continuity.prose import rewritten
from synth.release.continuity.reading import pruned, with_typed
from synth.release.continuity.stack import ByTable, Stack
from synth.sampling.blocks import Block
from synth.sampling.declared import mended
from synth.sampling.families.linking import linked_rows
from synth.sampling.families.recurring import first_uses
from synth.sampling.families.sampler import FamilySampler
from synth.synthesizer.engine import Engine

ROUNDS = 30


def written(
    engine: Engine,
    stack: Stack,
    issued: Tables,
    rng: np.random.Generator,
    new_remade: ByTable | None = None,
) -> dict[str, pa.Table]:
    tables = {
        name: _Ids(stack, name, fitted, issued.get(source_table(engine, name)), rng).given_out()
        for name, fitted in engine.fitted.tables.items()
    }
    if not isinstance(sampler := engine.sampler, FamilySampler):
        return mended(tables, {}, engine.decisions)
    block = Block(0, 1, 0, stack.size(stack.graph.root), (), 0)
    try:
        parents = linked_rows(sampler.fitted_dataset, stack.rows, tables, block, rng, stack.parents)
    except TrainingError:
        raise CannotContinue("too few parents are left to keep the new rows' keys unique") from None
    linked = sampler.linked(tables, stack.rows, parents)
    is_new = {name: ~own for name, own in stack.is_carried.items()} | (new_remade or {})
    block = replace(block, seed=int(rng.integers(2**62)))
    return engine.completed(linked | engine.fitted.public, block, is_new)


@dataclass
class _Ids:
    """The made-up values of one table's new rows that must suit those of the carried ones."""

    stack: Stack
    name: str
    fitted: FittedTable
    issued: pa.Table | None
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self._columns = self.fitted.transformer.columns
        self._is_new = ~self.stack.is_carried[self.name]
        self._typed = self._columns.forms.read(self.stack.tables[self.name])
        self._made: dict[str, pa.Array] = {}

    def given_out(self) -> pa.Table:
        for column, faker in self._columns.fakers.items():
            if column in self.fitted.recurring:
                self._made[column] = self._recurring(column)
            elif isinstance(faker, Grouped):
                self._made[column] = self._grouped(column, faker)
            elif column in id_columns(self._columns):
                self._made[column] = self._keys(column)
        for column, faker in self._columns.fakers.items():
            if isinstance(faker, Prose) and faker.columns & self._made.keys():
                self._made[column] = self._texts(column, faker)
        schema = self._columns.output_schema
        made = {
            name: arrow.dressed(own, schema.field(name).type) for name, own in self._made.items()
        }
        return pruned(with_typed(self._columns, self.stack.tables[self.name], made, self._is_new))

    def _keys(self, column: str) -> pa.Array:
        """One that is also the table's order rises past every key that was issued."""
        rows, taken = self._open_rows(column), self._taken(column)
        is_rising = column == self.stack.graph.tables[self.name].order and len(taken)
        field, faker = self._typed.field(column), self._columns.fakers[column]
        above = pc.max(taken) if is_rising else None
        keys = unused_keys(faker, field, len(rows), taken, self.rng, above)
        if len(keys) < len(rows):
            raise CannotContinue(f"the type of {column!r} has no room for more unused keys")
        return self._replaced(column, rows, keys)

    def _grouped(self, column: str, faker: Grouped) -> pa.Array:
        """The groups, largest first, are filled up to the sizes of a fresh sample's."""
        values, rows = self._values(column), self._open_rows(column)
        is_filled, count = values.is_valid().to_numpy(zero_copy_only=False), len(values)
        if not len(rows):
            return values
        fresh = faker.make(Slot(0, count, count, int(self.rng.integers(2**63))), self.rng)
        wanted = _sizes(fresh.filter(is_filled))[1]
        ids, sizes = _sizes(values.filter(is_filled & ~self._is_new))
        more = max(len(wanted) - len(ids), 0)
        field, taken = self._typed.field(column), self._taken(column)
        ids = pa.concat_arrays([ids, unused_keys(faker.values, field, more, taken, self.rng)])
        if not len(ids):
            return values
        room = np.maximum(wanted - np.append(sizes, np.zeros(more, int))[: len(wanted)], 0)
        groups = self.rng.permutation(np.repeat(np.arange(len(room)), room)) % len(ids)
        for turn in range(2 * ROUNDS):
            made = self._replaced(column, rows, ids.take(groups[: len(rows)]))
            if not len(again := np.flatnonzero(self._repeating(column, made)[rows])):
                break
            # They trade their groups, which keeps every size. The last few move.
            trading = np.append(again, np.arange(len(rows), len(groups)))
            groups[trading] = self.rng.permutation(groups[trading])
            if turn >= ROUNDS:
                groups[again] = self.rng.integers(len(ids), size=len(again))
        return made

    def _repeating(self, column: str, values: pa.Array) -> np.ndarray:
        """Of two ids in one unique set, the later keeps it."""
        found = np.zeros(len(values), bool)
        for one in self.fitted.transformer.plan.unique_sets:
            if column in one.columns:
                own = [values if name == column else self._values(name) for name in one.columns]
                found |= repeats(row_codes([pa.chunked_array([each]) for each in own]))
        return found

    def _recurring(self, column: str) -> pa.Array:
        """A new step takes the value of the earlier row that its lag names."""
        values, rows = self._values(column), self.stack.rows[self.name]
        held = np.flatnonzero(values.is_valid().to_numpy(zero_copy_only=False))
        lags = rows.frame[lag_key(column)].numbers * self._is_new
        sets = JoinedRows(self.stack.graph, self.name, self.stack.rows).sibling_sets
        return self._replaced(column, held, values.take(held[first_uses(lags[held], sets[held])]))

    def _texts(self, column: str, faker: Prose) -> pa.Array:
        rows = np.flatnonzero(self._is_new & ~is_empty(self._typed[column]))
        if not len(rows):
            return self._values(column)
        kinds = {name: self._columns.plain_type(name) for name in faker.columns}
        row = {name: arrow.dressed(self._values(name).take(rows), kinds[name]) for name in kinds}
        return self._replaced(column, rows, arrow.plain(rewritten(faker, row, self.rng)))

    def _values(self, column: str) -> pa.Array:
        return self._made[column] if column in self._made else arrow.storage(self._typed[column])

    def _open_rows(self, column: str) -> np.ndarray:
        return np.flatnonzero(self._is_new & self._typed[column].is_valid().to_numpy())

    def _taken(self, column: str) -> pa.Array:
        carried = pa.chunked_array([self._values(column).filter(~self._is_new)])
        return taken_keys(carried, self.issued, column)

    def _replaced(self, column: str, rows: np.ndarray, values: pa.Array) -> pa.Array:
        at = np.arange(len(self._is_new))
        at[rows] = len(at) + np.arange(len(rows))
        return pa.concat_arrays([self._values(column), values]).take(at)


def _sizes(ids: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Each id and its number of rows, the largest first."""
    values, counts = pc.value_counts(ids).flatten()
    order = np.argsort(-counts.to_numpy(), kind="stable")
    return values.take(order), counts.to_numpy()[order]
