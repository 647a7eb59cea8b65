"""A public table, lined up so that a link to it can be learned as a number."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from scipy.stats import rankdata

from synth.context.tokens import ContextToken, share_token
from synth.dataset.graph import Graph
from synth.dataset.keys import Tables, parent_rows
from synth.dataset.tables import taken_rows
from synth.parsing import arrow

MAX_TRAITS = 8
MAX_LEVELS = 100

Named = dict[str, pa.ChunkedArray]


@dataclass(frozen=True)
class PublicTable:
    """`rows` are the table's row numbers with like rows side by side, so a row too rarely chosen
    to be remembered is replaced by one like it. `traits` describe the rows in that order."""

    table: pa.Table
    rows: np.ndarray
    traits: dict[str, ContextToken]

    @classmethod
    def of(cls, graph: Graph, tables: Tables, name: str, *, is_joined: bool = True) -> Self:
        """If it `is_joined`, the rows that it looks up give further traits."""
        table, found = tables[name], _smallest(_columns(graph, tables, name), {})
        if is_joined:
            found |= _smallest(_looked_up(graph, tables, name), found)
        kept = sorted(found, key=lambda name: (found[name].size, name))
        rows = np.lexsort([np.arange(len(table)), *(found[name].codes for name in kept[::-1])])
        return cls(table, rows, {name: found[name].at(rows) for name in kept})

    @property
    def ranks(self) -> np.ndarray:
        return np.argsort(self.rows)


def _columns(graph: Graph, tables: Tables, name: str) -> Named:
    """None whose values differ between the source and a sample, or the rows' order would too."""
    table, untold = tables[name], [*graph.tables[name].key, *graph.copied.get(name, [])]
    return {
        f.name: table[f.name]
        for f in table.schema
        if f.name not in untold and arrow.is_supported(f.type)
    }


def _looked_up(graph: Graph, tables: Tables, name: str) -> Named:
    """The columns of its parents, and of theirs, for each of its rows."""
    found: Named = {}
    for link in (link for link in graph.links if link.child == name != link.parent):
        rows, ids = parent_rows(graph, tables, link), graph.foreign_columns(link.parent)
        theirs = _columns(graph, tables, link.parent) | _looked_up(graph, tables, link.parent)
        found |= {f"{link} {n}": taken_rows(own, rows) for n, own in theirs.items() if n not in ids}
    return found


def _smallest(columns: Named, known: dict[str, ContextToken]) -> dict[str, ContextToken]:
    """The traits with the fewest values. Beside `known` ones, none that tells the same again."""
    found = {name: trait for name, column in columns.items() if (trait := _trait(column))}
    seen, kept = {trait.codes.tobytes() for trait in known.values()}, []
    for name in sorted(found, key=lambda name: (found[name].size, name)):
        if not known or found[name].codes.tobytes() not in seen:
            seen.add(found[name].codes.tobytes())
            kept.append(name)
    return {name: found[name] for name in kept[:MAX_TRAITS]}


def _trait(column: pa.ChunkedArray) -> ContextToken | None:
    codes = arrow.codes(column) + 1
    counts = np.bincount(codes)
    if np.count_nonzero(counts) < 2:
        return None
    if arrow.is_number(column.type) and len(counts) > MAX_LEVELS / 4:
        numbers = arrow.plain(column).cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return share_token(rankdata(numbers, nan_policy="omit") / len(numbers))
    if len(counts) > len(codes) / 2:
        return None
    size = min(len(counts), MAX_LEVELS)
    by_count = np.argsort(np.argsort(-counts, kind="stable"))
    return ContextToken(np.minimum(by_count[codes], size - 1), size, 0)
