"""Other values to try in the rows that break a declared constraint, the least changed first.

None comes from a real row: they come from the written table, and from the constraint itself.
"""

import random
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rstr.xeger import Xeger

from synth.constraints.declared.evaluation import ExpressionError, evaluated, literal, quoted
from synth.constraints.declared.kinds import Check, Expression
from synth.parsing import arrow

DRAWS = 12
"""How often a random candidate is drawn."""
MAX_FILLED = 2000
_FILLER = "Lorem ipsum dolor sit amet. "
_STEPS = (0, 1, -1, 2, -2, 3, 5, 8, 13, 21, 50, 100, 1000)


def cut(texts: Sequence[str | None], length: int) -> list[str | None]:
    """An email address loses its start, since its end keeps it valid, unique and undeliverable."""
    return [
        text
        if text is None or len(text) <= length
        else text[-length:].lstrip(".")
        if "@example." in text
        else text[:length].rstrip()
        for text in texts
    ]


def numbered(texts: Sequence[str | None], numbers: Sequence[str], length: int | None) -> list:
    made: list[str | None] = []
    for text, number in zip(texts, numbers, strict=True):
        start, at, end = (text or "").partition("@")
        end = number + at + end if at or not start else f" {number}"
        room = max((length or len(start) + len(end)) - len(end), 0)
        made.append(None if text is None else (start[:room].rstrip() + end).lstrip())
    return made


def matching(pattern: str, count: int, rng: np.random.Generator) -> list[str]:
    """Texts that match a regular expression; none if Python cannot read it."""
    maker = Xeger(random.Random(int(rng.integers(2**63))))
    # Left to itself, it repeats up to a hundred times, and any character is a control character.
    pattern = re.sub(r"(\\.|\[(?:\\.|[^\]])+\]|\(\?)|[.*+]", _bounded, pattern)
    try:
        return [maker.xeger(pattern) for _ in range(count)]
    except (re.error, KeyError):
        return []


def _bounded(match: re.Match) -> str:
    if (match[1] or "").startswith("[^") or match[0] in (r"\S", r"\w"):
        return "[a-z]"
    return match[1] or {".": "[a-z]", "*": "{4,8}", "+": "{4,8}"}[match[0]]


def texts(
    held: pa.Array, broken: Expression, length: int | None, rng: np.random.Generator
) -> Iterator[pa.Array]:
    """For a made-up column of text."""
    count, own = len(held), held.to_pylist()
    if not isinstance(broken, Check):
        return
    sizes = [int(one) for one in broken.literals if one.isdecimal() and int(one) <= MAX_FILLED]
    yield from (pc.utf8_lower(held), pc.utf8_upper(held), pc.utf8_trim_whitespace(held))
    for size in filter(None, [length, *sizes, *(size - 1 for size in sizes if size)]):
        yield pa.array(cut(own, size), held.type)
    yield pc.replace_substring_regex(held, r"[^\pL\pN]", "")
    for pattern in broken.patterns * DRAWS:
        if made := matching(pattern, count, rng):
            yield pa.array(made, held.type)
    words = [one for one in broken.literals if not one.isdecimal() or len(sizes) > 2]
    for _ in range(DRAWS * bool(words)):
        yield pa.array(rng.choice(words, count), held.type)
    for size in [min(11, length or 11), *sizes, *(size + 1 for size in sizes)]:
        yield pa.array([(_FILLER * size)[:size].strip().ljust(size, ".")] * count, held.type)
    for size in [min(8, length or 8), *sizes, *(size + 1 for size in sizes)]:
        yield pa.array(matching(f"[a-z]{{{size}}}", count, rng), held.type)


def nearby(rows: pa.Table, name: str, broken: Expression) -> Iterator[pa.Array]:
    """For a number or a time: near itself, the constraint's literals and its other columns."""
    kind, own = rows.field(name).type, quoted(name)
    if not (arrow.is_number(kind) or arrow.is_instant(kind)):
        return
    unit = "INTERVAL 1 DAY" if arrow.is_instant(kind) else "1"
    starts = [*map(quoted, broken.columns), *map(literal, getattr(broken, "literals", []))]
    for step in _STEPS:
        for start in starts:
            moved = f"cast_to_type(cast_to_type({start}, {own}) + {step} * {unit}, {own})"
            with suppress(ExpressionError):
                values = evaluated(rows, [moved])[0].combine_chunks()
                if not values.null_count:
                    yield values


def others(column: pa.ChunkedArray, count: int, rng: np.random.Generator) -> Iterator[pa.Array]:
    """Other rows' values."""
    held = column.drop_null().combine_chunks()
    for _ in range(DRAWS * bool(len(held))):
        yield held.take(rng.integers(len(held), size=count))
