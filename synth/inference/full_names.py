"""Find full names that are put together from other columns, so that made-up ones agree too."""

import pyarrow as pa

from synth.columns.roles import Treatment
from synth.parsing import arrow
from synth.spec.columns import Fake, Role

MIN_TRIED = 10
MIN_AGREEING = 0.8
MAX_PARTS = 4
_SEPARATORS = (" ", ", ", ",", "")
_PARTS = (Fake.FIRST_NAME, Fake.LAST_NAME)
_Texts = list[str]


def with_name_parts(table: pa.Table, treatments: list[Treatment]) -> list[Treatment]:
    """Text that joins a first and a last name is a full name, whatever it was taken for."""
    parts = [one.name for one in treatments if one.fake in _PARTS][:MAX_PARTS]
    if len(parts) < 2:
        return treatments
    texts = {name: _tried(table[name]) for name in parts}
    return [_joined(table[one.name], one, texts) or one for one in treatments]


def _joined(
    column: pa.ChunkedArray, treatment: Treatment, texts: dict[str, _Texts]
) -> Treatment | None:
    is_open = not (treatment.is_chosen or treatment.is_public or treatment.fake in _PARTS)
    if not arrow.is_text(column.type) or not (is_open or treatment.fake == Fake.NAME):
        return None
    wholes = _tried(column)
    places = {name: _place(wholes, own) for name, own in texts.items()}
    parts = sorted((name for name in places if places[name] >= 0), key=places.__getitem__)
    rows = [row for row in zip(wholes, *(texts[name] for name in parts), strict=True) if row[0]]
    if len(parts) < 2 or len(rows) < MIN_TRIED:
        return None
    for separator in _SEPARATORS:
        agreeing = sum(whole == separator.join(filter(None, own)) for whole, *own in rows)
        if agreeing >= MIN_AGREEING * len(rows):
            reason = f"it joins {' and '.join(map(repr, parts))}"
            update = {"role": Role.TEXT, "fake": Fake.NAME, "reason": reason, "counted_by": []}
            return treatment.model_copy(update=update | {"parts": parts, "separator": separator})
    return None


def _place(wholes: _Texts, parts: _Texts) -> float:
    """How far into the whole the part starts, on average; -1 if it is mostly not in it."""
    starts = [whole.find(part) for whole, part in zip(wholes, parts, strict=True) if whole and part]
    found = [start for start in starts if start >= 0]
    return sum(found) / len(found) if len(found) > MIN_AGREEING * len(starts) else -1


def _tried(column: pa.ChunkedArray) -> _Texts:
    texts = arrow.spread(arrow.plain(column)).to_pylist()
    return [(text or "").strip().casefold() for text in texts]
