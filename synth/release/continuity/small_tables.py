"""Point carried rows at today's small tables, which get new keys whenever a real row changes."""

from collections import defaultdict

import numpy as np
import pyarrow as pa

from synth.dataset.keys import NULL, Tables, referenced_rows
from synth.dataset.tables import looked_up, taken_rows
from synth.spec.database import foreign_keys
from synth.synthesizer.engine import Engine


def relinked(engine: Engine, live: Tables) -> dict[str, pa.Table]:
    """A row whose parent has no successor keeps its link, and is retired if that is broken."""
    graph, tables = engine.decisions.graph, dict(live)
    links = foreign_keys(engine.decisions.spec.tables)
    for link in (k for k in links if k.parent in graph.small and k.child not in graph.public):
        old, new = live[link.parent], engine.fitted.public[link.parent]
        if len(link.keys) > 1 or link.keys[0] not in new.column_names:
            continue
        keys = {*engine.decisions.spec.tables[link.parent].key}
        keys |= {key for other in links if other.parent == link.parent for key in other.keys}
        kept = [name for name in graph.shown[link.parent] if name not in keys]
        successors = _successors(old, new, link.keys[0], kept)
        rows = looked_up(successors, referenced_rows(live, link), NULL)
        child, column = tables[link.child], link.columns[0]
        own = child[column]
        both = pa.chunked_array([*own.chunks, *new[link.keys[0]].cast(own.type).chunks], own.type)
        values = taken_rows(both, np.where(rows >= 0, len(own) + rows, np.arange(len(own))))
        at = child.column_names.index(column)
        tables[link.child] = child.set_column(at, child.field(at), values)
    return tables


def _successors(old: pa.Table, new: pa.Table, key: str, kept: list[str]) -> np.ndarray:
    """For each old row, a new one with the same `kept` columns, and if possible the same key."""
    found = np.full(len(old), NULL)
    for names in ([key, *kept], kept):
        free = defaultdict(list)
        for row in np.setdiff1d(np.arange(len(new)), found):
            free[repr([new[name][row].as_py() for name in names])].append(row)
        for row in np.flatnonzero(found == NULL):
            if alike := free[repr([old[name][row].as_py() for name in names])]:
                found[row] = alike.pop()
    return found
