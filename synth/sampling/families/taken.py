"""Keep a key that holds the owner's, and each unique set that does, apart among siblings."""

import numpy as np

from synth.columns.values import Frame, Values, row_hashes
from synth.constraints.unique_sets import UniqueSet
from synth.dataset.graph import Graph
from synth.fitted.table import FittedTable, link_key

# In place of the hash of a row that has no value to repeat.
NONE = 0


class TakenBySiblings:
    """A set that holds a private second parent is left until that parent is chosen."""

    def __init__(self, graph: Graph, name: str, fitted: FittedTable) -> None:
        owning, key = graph.owning[name], UniqueSet.key_of(graph, name)

        def parts(sets: list[UniqueSet]) -> list[list[str]]:
            return [
                [*one.columns, *(link_key(link) for link in one.links if link != owning)]
                for one in sets
                if owning in one.links
                if all(link == owning or link.parent in graph.public for link in one.links)
            ]

        self._required = parts([] if set(key.columns) & set(fitted.fresh_columns) else [key])
        self._found = parts(fitted.unique_sets)
        self._taken: list[set[int]] = [set() for _ in (*self._required, *self._found)]

    def keys(self, frame: Frame, parents: np.ndarray) -> list[np.ndarray]:
        """For each set, a hash of each row."""
        keys = []
        for at, parts in enumerate([*self._required, *self._found]):
            columns = [frame[part] for part in parts]
            keys.append(row_hashes([Values.of(parents), *columns]))
            if at >= len(self._required):
                keys[-1][~np.logical_and.reduce([own.present for own in columns])] = NONE
        return keys

    def unrepeated(self, keys: list[np.ndarray], rows: np.ndarray, is_last: bool) -> np.ndarray:
        """Those of the `rows` that repeat nothing. In the last try, those that repeat only a found
        set come after them, since that is still better than a history cut short."""
        is_repeat = np.zeros((len(keys), len(rows)), bool)
        for at, (own, taken) in enumerate(zip(keys, self._taken, strict=True)):
            is_repeat[at] = [key in taken for key in own[rows].tolist()]
        is_barred, is_spare = (part.any(0) for part in np.split(is_repeat, [len(self._required)]))
        spare = rows[~is_barred & is_spare & is_last]
        return np.concatenate([rows[~is_barred & ~is_spare], spare])

    def add(self, keys: list[np.ndarray], rows: np.ndarray) -> None:
        for own, taken in zip(keys, self._taken, strict=True):
            taken.update(own[rows].tolist())
            taken.discard(NONE)
