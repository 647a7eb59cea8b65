"""What a column of text holds, by a noisy vote among fixed kinds: each cell votes for one."""

from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.fitting.noisy.column_budget import ColumnBudget
from synth.inference.personal_data import UUID
from synth.parsing import arrow
from synth.parsing.amounts import Amounts
from synth.parsing.dates import Dates
from synth.parsing.documents import EMPTY_ARRAY, EMPTY_OBJECT, NoValue, parsed
from synth.parsing.texts import is_blank, mask, matches, trimmed
from synth.spec.columns import Fake


class Documents(NamedTuple):
    """JSON, whose cells are mostly objects or mostly arrays."""

    empty: Literal["{}", "[]"]


Kind = Amounts | Dates | Documents | Fake

COST = 0.05
# There are some twenty kinds, and a wrong one loses the column.
SIGMAS = 3.5
MAX_UNREAD_SHARE = 0.02

_DAYS = "%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y"
_MOMENTS = [
    f"%Y-%m-%d{gap}%H:%M{rest}"
    for gap in " T"
    for rest in ("", ":%S", ":%S.%f", ":%S%#z", ":%S.%f%#z")
]
# Within a family, a later kind is taken if it has any votes: it also reads the earlier one's cells.
_FAMILIES: list[list[Kind]] = [
    [Amounts(is_whole=True), Amounts()],
    [Dates(patterns=["%d/%m/%Y"]), Dates(patterns=["%m/%d/%Y"])],
]
_FAMILIES += [[Dates(patterns=[one])] for one in (*_DAYS, "%H:%M:%S", *_MOMENTS)]
_FAMILIES += [[Documents(EMPTY_ARRAY), Documents(EMPTY_OBJECT)]]
_FAMILIES += [[fake] for fake in (Fake.EMAIL, Fake.UUID, Fake.CODE, Fake.BLANK)]
_KINDS = [kind for family in _FAMILIES for kind in family]
_LOOKS = {Fake.EMAIL: r"^[^@\s]+@[^@\s]+$", Fake.UUID: f"^{UUID}$", Fake.CODE: r"^\S*\d\S*$"}


def noisy_kind(column: pa.ChunkedArray, budget: ColumnBudget) -> Kind:
    """A way to read it as dates or amounts, or else what to make up if its values are too rare."""
    encoded = pc.dictionary_encode(arrow.plain(column))
    votes = np.append(_votes(encoded.dictionary), -1)[encoded.indices.fill_null(-1).to_numpy()]
    told = budget.counts("kinds of columns", votes, len(_KINDS), COST)
    sure = np.where(told.counts > SIGMAS * told.deviation, told.counts, 0)
    if not sure.any():
        return Fake.BLANK
    by_family = np.split(sure, np.cumsum([len(family) for family in _FAMILIES])[:-1])
    best = int(np.argmax([counts.sum() for counts in by_family]))
    kind = _FAMILIES[best][np.flatnonzero(by_family[best])[-1]]
    is_mixed = by_family[best].sum() < (1 - MAX_UNREAD_SHARE) * sure.sum()
    return Fake.CODE if is_mixed and isinstance(kind, Amounts | Dates) else kind


def _votes(texts: pa.Array) -> np.ndarray:
    """For each text, the first kind that fits it. A blank has no vote."""
    texts, votes = trimmed(texts), np.full(len(texts), -1)
    is_open = ~is_blank(texts)
    for at, kind in enumerate(_KINDS):
        rows = np.flatnonzero(is_open)
        fitting = rows[_fits(kind, texts.filter(is_open))]
        votes[fitting], is_open[fitting] = at, False
    return votes


def _fits(kind: Kind, texts: pa.Array) -> np.ndarray:
    if isinstance(kind, Dates):
        return mask(kind.read(texts).is_valid())
    if isinstance(kind, Documents):
        fits = mask(pc.starts_with(texts, kind.empty[0])).copy()
        fits[fits] = [
            not isinstance(parsed(one), NoValue) for one in texts.filter(fits).to_pylist()
        ]
        return fits
    if isinstance(kind, Amounts):  # Plain ones only: 1,234 could mean two things.
        decimals = "" if kind.is_whole else r"(\.\d+)?([eE][-+]?\d\d?)?"
        return matches(texts, rf"^-?(0|[1-9]\d{{0,17}}){decimals}$")
    return matches(texts, _LOOKS.get(kind, ""))
