"""Close a subset: a link to a row that was not read is moved to one that was.

Such a link, as to a friend or a payee in another family, then keeps its nulls and its number, and
loses what tied its two ends together. Which row it goes to follows from hashes of the keys alone,
so it stays as the source grows.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from synth.dataset.keys import ORPHAN, Tables, referenced_rows, repeats, row_codes
from synth.dataset.split import chosen_rows
from synth.dataset.tables import taken_rows
from synth.spec.database import ForeignKey

# Each parent has this many places among the hashes, which evens out how many links it gets.
PLACES = 8

UniqueSets = Mapping[str, Sequence[Sequence[str]]]


def relinked(
    tables: Tables, links: Sequence[ForeignKey], owning: Collection[ForeignKey], unique: UniqueSets
) -> tuple[dict[str, pa.Table], dict[ForeignKey, int]]:
    """The tables, and how many rows of each link were moved. `links` may point outside.

    A row is left out if it finds no parent or would repeat a unique set, and so are its children.
    """
    found, moved, sizes = dict(tables), dict.fromkeys(links, 0), None
    while sizes != (sizes := [len(table) for table in found.values()]):
        for link in links:
            if not (is_lost := referenced_rows(found, link) == ORPHAN).any():
                continue
            table, is_kept = found[link.child], ~is_lost
            if link not in owning or found[link.parent] is tables[link.parent]:
                others = {
                    c
                    for k in links
                    if k.child == link.child and k.columns != link.columns
                    for c in k.columns
                }
                table, is_kept = _moved(table, found[link.parent], link, is_lost, others)
                moved[link] += int(is_lost.sum())
            for names in (own for own in unique[link.child] if set(own) & set(link.columns)):
                order = np.argsort(is_lost, kind="stable")
                is_kept[order[repeats(row_codes([table[name] for name in names])[order])]] = False
            found[link.child] = table if is_kept.all() else chosen_rows(table, is_kept)
    return found, {link: count for link, count in moved.items() if count}


def _moved(
    child: pa.Table, parent: pa.Table, link: ForeignKey, is_lost: np.ndarray, held: set[str]
) -> tuple[pa.Table, np.ndarray]:
    """The `held` columns are part of other links too, so the new parent must match them."""
    lost, is_kept = chosen_rows(child, is_lost), ~is_lost
    if not len(parent):
        return child, is_kept
    pairs = [(own, key) for own, key in zip(link.columns, link.keys, strict=True) if own in held]
    groups = _hashes(parent, [key for _, key in pairs]), _hashes(lost, [own for own, _ in pairs])
    wanted, places = _hashes(lost, link.columns), [_hashes(parent, link.keys)]
    if link.child == link.parent:  # Only to a lower hash, so that nobody is their own boss's boss.
        wanted = (_hashes(lost, link.keys) * (wanted / 2**32)).astype(np.uint64)
    else:
        places += [_hashes(parent, link.keys, salt) for salt in range(1, PLACES)]
    ring = np.concatenate([groups[0] << 32 | own for own in places])
    order = np.argsort(ring, kind="stable")
    first = np.searchsorted(ring[order], groups[1] << 32)
    at = np.maximum(np.searchsorted(ring[order], groups[1] << 32 | wanted) - 1, first)
    rows = order[np.minimum(at, len(ring) - 1)] % len(parent)
    is_kept[is_lost] = groups[0][rows] == groups[1]
    taken = np.where(is_lost, len(child) + np.cumsum(is_lost) - 1, np.arange(len(child)))
    for own, key in zip(link.columns, link.keys, strict=True):
        field, keys = child.field(own), taken_rows(parent[key], rows)
        both = pa.chunked_array([*child[own].chunks, *keys.cast(field.type).chunks], field.type)
        child = child.set_column(child.column_names.index(own), field, taken_rows(both, taken))
    return child, is_kept


def _hashes(table: pa.Table, names: Sequence[str], salt: int = 0) -> np.ndarray:
    """32 bits for each row."""
    texts = {name: table[name].to_pandas().astype(str) for name in names}
    frame = pd.DataFrame(texts | {"": np.full(len(table), salt)})
    return np.asarray(pd.util.hash_pandas_object(frame, index=False)) >> 32
