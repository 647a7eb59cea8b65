"""The cells that a caller gives, as a condition for each row.

They are read as the model's own formats, which hold no rare value. So a category that few real
people have is read just as one that nobody has, and the same seed draws the same cells for both.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from synth.columns.values import Allowed, State, Values
from synth.encoding.tokens import TokenEncoder
from synth.errors import InputError, UnknownColumnError
from synth.fitted.transformer import Transformer
from synth.models.layout import Wanted
from synth.parsing import arrow
from synth.spec.base import suggestion

NOT_NULL = Allowed(states=frozenset(range(128)) - {State.NULL})
MAX_CONDITIONS = 256
"""For one column. Beyond that, neighbouring values share a condition."""
# No code is ruled out, so that given values which cannot occur together still get a row.
MIN_CHANCE = 1e-9


@dataclass(frozen=True)
class Given:
    """`values` of the columns and their parts count only where `is_known`. A cell of one of the
    `named` columns that is not known is to be drawn as anything but null."""

    transformer: Transformer
    values: dict[str, Values]
    is_known: dict[str, np.ndarray]
    named: list[str]

    @classmethod
    def read(cls, transformer: Transformer, table: pa.Table) -> "Given":
        columns, nowhere = transformer.columns, np.zeros(len(table), bool)
        typed = columns.forms.read(table)
        named = [name for name in columns.formats if name in typed.column_names]
        nulls = Values.of(nowhere.astype(np.int64)).marked(~nowhere, State.NULL)
        values = dict.fromkeys(columns.formats, nulls)
        is_known = dict.fromkeys(columns.formats, nowhere)
        for name in named:
            values[name] = columns.read_column(typed, name)
            is_given = _is_valid(table[columns.forms.source_name(name)])
            is_known[name] = is_given & (values[name].states != State.UNKNOWN)
        for rewrite in transformer.plan.rewrites:
            is_whole = np.all([is_known.get(key, nowhere) for key in rewrite.subjects], axis=0)
            for key, part in rewrite.split(values).items():
                values[key], is_known[key] = part, is_whole & (part.states != State.UNKNOWN)
        return cls(transformer, values, is_known, named)

    def over(self, key: str, drawn: Values, rows: np.ndarray) -> Values:
        """What was `drawn` for those rows, with the known cells in its place."""
        if key not in self.is_known or not self.is_known[key].any():
            return drawn
        return drawn.replaced(self.is_known[key][rows], self.values[key][rows])

    def wanted(self, rows: np.ndarray, device: str) -> Wanted:
        """For each span that has a condition, (rows, codes) chances."""
        wanted: dict[int, torch.Tensor] = {}
        for span, chances, choices in self._factors:
            wanted[span] = wanted.get(span, 1) * chances[choices[rows]]
        return {span: chances.to(device) for span, chances in wanted.items()}

    @cached_property
    def _factors(self) -> list[tuple[int, torch.Tensor, np.ndarray]]:
        """A span, its chances under each of a few conditions, and each row's choice of those."""
        factors = []
        for key, chances, choices in (*self._of_known_parts(), *self._of_implied_parts()):
            if (choices >= 0).any():
                table = np.vstack([chances, np.ones(chances.shape[1])]).clip(min=MIN_CHANCE)
                span = self.transformer.learned.index(key)
                factors.append((span, torch.tensor(table, dtype=torch.float32), choices))
        return factors

    def _of_known_parts(self) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        """A known value asks for its own token. One beyond the model's range asks for the end."""
        for key, encoder in self._encoders.items():
            if key in self.is_known:
                cells = encoder.histogram.nearest_cells(self.values[key])
                choices = np.where(self.is_known[key] & (cells >= 0), encoder.tokens[cells], -1)
                yield key, np.eye(len(encoder.counts)), choices

    def _of_implied_parts(self) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        """What a column's condition implies for the parts that are not known, as in `where`."""
        plan = self.transformer.plan
        for name in self.named:
            is_rebuilt = self.is_known[name] & (name in plan.by_column)
            conditions, choices = _conditions(self.values[name], is_rebuilt)
            choices[~self.is_known[name]] = len(conditions)
            narrowed = [plan.narrow({name: one}) for one in (*conditions, NOT_NULL)]
            for key, encoder in self._encoders.items():
                if any(key in one for one in narrowed):
                    anything = np.ones(len(encoder.counts))
                    chances = [encoder.chances(n[key]) if key in n else anything for n in narrowed]
                    is_open = ~self.is_known.get(key, np.False_)
                    yield key, np.array(chances), np.where(is_open, choices, -1)

    @cached_property
    def _encoders(self) -> dict[str, TokenEncoder]:
        own = {key: self.transformer.encoders[key] for key in self.transformer.learned}
        return {key: one for key, one in own.items() if isinstance(one, TokenEncoder)}


def _conditions(values: Values, rows: np.ndarray) -> tuple[list[Allowed], np.ndarray]:
    """A few conditions, and the one that each of the masked `rows` meets; -1 for other rows."""
    choices, has_number = np.full(len(values), -1), rows & values.present
    distinct, ranks = np.unique(values.numbers[has_number], return_inverse=True)
    size = len(distinct) // MAX_CONDITIONS + 1
    groups = (distinct[at : at + size].tolist() for at in range(0, len(distinct), size))
    conditions = [Allowed(group[0], group[-1]) for group in groups]
    choices[has_number] = ranks // size
    for state in np.unique(values.states[rows & ~has_number]).tolist():
        choices[rows & (values.states == state)] = len(conditions)
        conditions.append(Allowed.just(state))
    return conditions, choices


def in_types_of(schema: pa.Schema, table: pa.Table) -> pa.Table:
    """The caller's columns in the types that the model writes. No error quotes a cell."""
    for at, name in enumerate(table.column_names):
        if name not in schema.names:
            hint = suggestion(name, schema.names)
            raise UnknownColumnError(f"The model has no column {name!r}; {hint}")
        kind = schema.field(name).type
        try:
            table = table.set_column(at, name, _cast(table[name].combine_chunks(), kind))
        except pa.ArrowException:
            raise InputError(f"Column {name!r} has values that are not of type {kind}.") from None
    return table


def with_cells_of(given: pa.Table, drawn: pa.Table) -> pa.Table:
    """`drawn`, with every cell that is not null in `given` just as it is there."""
    for name in given.column_names:
        at, own = drawn.schema.get_field_index(name), given[name].combine_chunks()
        both = pa.concat_arrays([drawn[name].combine_chunks().cast(own.type), own])
        merged = both.take(np.arange(len(own)) + len(own) * _is_valid(own))
        with suppress(pa.ArrowInvalid):  # New levels may not fit a dictionary's narrow index.
            merged = merged.cast(drawn.field(at).type)
        drawn = drawn.set_column(at, drawn.field(at).with_type(merged.type), merged)
    return drawn


def _cast(values: pa.Array, kind: pa.DataType) -> pa.Array:
    """To `kind`, or to a layout of it that Arrow can take rows from and add levels to."""
    if pa.types.is_string_view(kind) or pa.types.is_binary_view(kind):
        kind = pa.large_string() if arrow.is_text(kind) else pa.large_binary()
    if pa.types.is_dictionary(kind):
        kind = pa.dictionary(pa.int32(), kind.value_type, kind.ordered)
    if values.null_count == len(values):
        return pa.nulls(len(values), kind)
    if pa.types.is_dictionary(kind) and pa.types.is_dictionary(values.type):
        levels, indices = _cast(values.dictionary, kind.value_type), values.indices.cast("int32")
        return pa.DictionaryArray.from_arrays(indices, levels, ordered=kind.ordered)
    if values.type == kind:
        return values
    values = arrow.plain(values)
    if pa.types.is_timestamp(kind) and kind.tz and getattr(values.type, "tz", "") is None:
        values = pc.assume_timezone(values, kind.tz)
    return arrow.dressed(values, kind)


def _is_valid(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return np.asarray(column.is_valid())
