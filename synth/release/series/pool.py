"""All of a table's releases together, also those that were rolled back or have been deleted."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa

from synth.dataset.fingerprints import row_fingerprints
from synth.dataset.keys import Tables
from synth.dataset.tables import reordered
from synth.metrics.subsets import MAX_CELLS, MAX_ROWS
from synth.parsing import arrow
from synth.parsing.schema import empty_table


@dataclass(frozen=True)
class Pool:
    releases: list[str] = field(default_factory=list)
    rows: Tables = field(default_factory=dict)
    """By table, their distinct rows, or a uniform subset of as many as an attack reads."""
    keys: Tables = field(default_factory=dict)
    """By table, every key that they issued."""

    def with_rows(
        self, blocks: Mapping[str, Iterable[pa.Table]], schemas: Mapping[str, pa.Schema]
    ) -> Self:
        """Keeping the lowest fingerprints gives one subset, however often a row is offered."""
        pooled = dict(self.rows)
        for name, schema in schemas.items():
            plain = pa.schema((one.name, arrow.plain_type(one.type)) for one in schema)
            rows = conformed(pooled.get(name), plain)
            for block in blocks.get(name, ()):
                rows = pa.concat_tables([rows, conformed(block, plain)])
                firsts = np.unique(row_fingerprints(rows.columns, len(rows)), return_index=True)[1]
                rows = reordered(rows, firsts[: min(MAX_ROWS, MAX_CELLS // len(plain))])
            pooled[name] = rows
        return replace(self, rows=pooled)


def conformed(table: pa.Table | None, schema: pa.Schema) -> pa.Table:
    """An earlier release's rows in today's columns, with nulls where it had nothing like them."""
    if table is None:
        return empty_table(schema)

    def column(wanted: pa.Field) -> pa.ChunkedArray | pa.Array:
        with suppress(KeyError, pa.ArrowException):
            return table[wanted.name].cast(wanted.type)
        return pa.nulls(len(table), wanted.type)

    return pa.table(list(map(column, schema)), names=schema.names)
