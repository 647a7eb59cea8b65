"""Rare real keys and strings that come out inside JSON.

It reads the cells as they are written, and so also sees what no learned shape has a field for.
"""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from synth.dataset.documents import field_name
from synth.dataset.map_keys import entry_names
from synth.metrics.figures import Figure
from synth.metrics.noise import LEARNED_ODDS, most_by_chance, wilson
from synth.parsing import arrow
from synth.parsing.documents import CONTAINER
from synth.parsing.texts import matches

_UNGUESSABLE = re.compile(
    r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|"
    r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
)
MIN_UNGUESSABLE_KEY = 5
# Numbers and dates are learned as quantities, which meet real ones all the time.
_QUANTITY = re.compile(r"[\W\dTZ]*")


class Side(NamedTuple):
    """A column of text, and whose each row is."""

    column: pa.ChunkedArray
    people: np.ndarray


class Text(NamedTuple):
    value: str
    is_unguessable: bool
    """No sound model meets it by luck: a worded key, an email address or a UUID."""


class _Pairs(list[tuple[str, Any]]):
    """An object, with every key that it repeats."""


def copied_contents(
    name: str,
    train: Side,
    holdout: Side,
    synthetic: pa.ChunkedArray,
    min_rows: int,
    public: Collection[str],
) -> Figure | None:
    """The share of train's rare texts that come out, for the worse of the two kinds of text.

    `public` are the fields, named as in a spec, whose values are no secret.
    """
    made = {text.value for _, texts in _rows(name, synthetic, public) for text in texts}
    if not made:
        return None
    in_train, in_holdout = (_holders(name, side, min_rows, public) for side in (train, holdout))

    def own(side: dict[Text, set[int]], other: dict[Text, set[int]], kind: bool) -> np.ndarray:
        known = {text.value for text in other}
        known |= {text.value for text, people in side.items() if len(people) >= min_rows}
        rare = (text.value for text in side if text.is_unguessable == kind)
        return np.array([value in made for value in rare if value not in known], bool)

    figures = [
        _beside(hits, own(in_holdout, in_train, kind), kind)
        for kind in (True, False)
        if len(hits := own(in_train, in_holdout, kind))
    ]
    return max(figures, key=lambda figure: figure.excess, default=None)


def _beside(hits: np.ndarray, accidents: np.ndarray, is_unguessable: bool) -> Figure:
    ratio, seen = len(hits) / max(len(accidents), 1), int(accidents.sum())
    allowed = most_by_chance(seen, LEARNED_ODDS * ratio) if seen or not is_unguessable else 0
    return Figure(
        value=hits.mean(),
        real=seen / max(len(accidents), 1),
        chance=min(1.0, allowed / len(hits)),
        interval=wilson(hits.mean(), len(hits)),
    )


def _holders(name: str, side: Side, min_rows: int, public: Collection[str]) -> dict[Text, set[int]]:
    """Of each text, up to `min_rows` of the people who have it."""
    holders: dict[Text, set[int]] = defaultdict(set)
    for row, texts in _rows(name, side.column, public):
        for text in texts:
            if len(holders[text]) < min_rows:
                holders[text].add(int(side.people[row]))
    return holders


def _rows(
    name: str, column: pa.ChunkedArray, public: Collection[str]
) -> Iterator[tuple[int, set[Text]]]:
    cells = arrow.plain(column)
    rows = np.flatnonzero(matches(cells, CONTAINER))
    for row, cell in zip(rows.tolist(), cells.take(rows).to_pylist(), strict=True):
        yield row, set(_texts(name, cell, public))


def _texts(name: str, cell: str, public: Collection[str]) -> Iterator[Text]:
    """A string may hold JSON in its turn. Text that only looks like JSON counts as one string."""
    waiting: list[tuple[str, Any]] = [(name, cell)]
    while waiting:
        path, value = waiting.pop()
        if path in public:
            continue
        value = _opened(value) if isinstance(value, str) else value
        if isinstance(value, _Pairs):
            keys, values = entry_names(path)
            for key, inner in value:
                yield from () if keys in public else _of_string(key, is_key=True)
                waiting.append((values if values in public else field_name(path, key), inner))
        elif isinstance(value, list):
            waiting += [(path, item) for item in value]
        elif isinstance(value, str):
            yield from _of_string(value, is_key=False)


def _opened(text: str) -> Any:
    if not text.lstrip().startswith(("{", "[")):
        return text
    try:
        return json.loads(text, object_pairs_hook=_Pairs)
    except (ValueError, RecursionError):
        return text


def _of_string(text: str, *, is_key: bool) -> Iterator[Text]:
    if "@" in text or "-" in text:
        yield from (Text(found, True) for found in _UNGUESSABLE.findall(text))
    is_quantity = _QUANTITY.fullmatch(text)
    if is_key or not is_quantity:
        yield Text(text, is_key and not is_quantity and len(text) >= MIN_UNGUESSABLE_KEY)
