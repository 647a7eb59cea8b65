"""What may be copied of a public table. A stray cell with someone's contact in it is withheld."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.dataset.keys import Tables
from synth.dataset.tables import taken_rows
from synth.errors import InputError
from synth.inference.personal_tables import contact_cells, unfit_to_copy
from synth.parsing import arrow
from synth.spec.database import DatabaseSpec, foreign_keys

Strays = dict[str, dict[str, np.ndarray]]
"""By table and column, which cells have a contact in them."""


def linked_columns(spec: DatabaseSpec, name: str) -> set[str]:
    """The table's key, its foreign keys, and whatever else a link points at."""
    links = foreign_keys(spec.tables)
    own = [k.columns for k in links if k.child == name]
    own += [k.keys for k in links if k.parent == name]
    return set(spec.tables[name].key).union(*own)


def check_public(spec: DatabaseSpec, tables: Tables, name: str) -> None:
    links = [link for link in foreign_keys(spec.tables) if link.child == name != link.parent]
    copied = _copied(spec, tables, name)
    # A foreign key has its parent's values, which are judged there.
    foreign = {column for link in links for column in link.columns} & set(copied.column_names)
    if found := unfit_to_copy(copied.drop_columns(list(foreign)), linked_columns(spec, name)):
        listed = ", ".join(f"{column!r} ({why})" for column, why in found.items())
        raise InputError(
            f"it is listed as public, and holds personal data: {listed}. Take it out of `public`. "
            "Or under its `columns`, make each one up, drop it, or mark it {public: true}."
        )


def stray_cells(spec: DatabaseSpec, tables: Tables) -> Strays:
    """Of the public tables that have any."""
    found: Strays = {}
    for name in spec.public:
        copied, keys = _copied(spec, tables, name), linked_columns(spec, name)
        for column in (column for column in copied.column_names if column not in keys):
            if (is_stray := contact_cells(copied[column])).any():
                found.setdefault(name, {})[column] = is_stray
    return found


def stray_notices(strays: Strays) -> Iterator[str]:
    for name, own in strays.items():
        for column, is_stray in own.items():
            yield (
                f"{name}: {column!r} has an email address, or a phone, card or account number, in "
                f"{is_stray.sum():,} of its {len(is_stray):,} cells. Those are withheld, and the "
                "rest are copied. If they are no secret, mark the column {public: true}."
            )


def withheld(column: pa.ChunkedArray, is_stray: np.ndarray) -> pa.ChunkedArray:
    """Cells that differed still do. So a unique column stays so, and the table's rows line up as
    they did for the model."""
    rows = np.flatnonzero(is_stray)
    if arrow.is_text(column.type):
        texts = arrow.plain(column)
        room, strays = pc.max(pc.utf8_length(texts)).as_py(), pc.dictionary_encode(texts.take(rows))
        made = [_stand_in(text, n, room) for n, text in enumerate(strays.dictionary.to_pylist(), 1)]
        texts = pc.replace_with_mask(
            texts, is_stray, pa.array(made, texts.type).take(strays.indices)
        )
        return pa.chunked_array([arrow.dressed(texts, column.type)])
    nothing = arrow.without_nulls(pa.nulls(1, column.type))
    both = pa.chunked_array([*column.chunks, nothing], column.type)
    return taken_rows(both, np.where(is_stray, len(column), np.arange(len(column))))


def _stand_in(text: str, number: int, room: int) -> str:
    """JSON stays JSON, and other text is no longer than the column's longest."""
    ends = text.strip()[0] + text.strip()[-1]
    shapes = {"{}": f'{{"withheld": {number}}}', "[]": f"[{number}]", '""': f'"withheld {number}"'}
    return shapes.get(ends, f"(withheld {number})"[-room:])


def _copied(spec: DatabaseSpec, tables: Tables, name: str) -> pa.Table:
    """The columns of which the spec says nothing."""
    said = {c for c, own in spec.tables[name].columns.items() if own.public or own.role or own.fake}
    return tables[name].select([c for c in tables[name].column_names if c not in said])
