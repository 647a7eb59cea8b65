"""Whether code that reads a real column's values could read the made-up ones."""

import ipaddress
import re
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from synth.fakers.checksums import iban_completed, luhn_completed
from synth.metrics.emptiness import is_empty
from synth.metrics.figures import Figure
from synth.metrics.noise import share_beside
from synth.metrics.subsets import Tables
from synth.parsing import arrow
from synth.spec.columns import Fake

MAX_VALUES = 1000
MAX_LENGTH = 200
USUAL = 0.8
"""A form is the column's if this share of its real values have it."""
MIN_SHAPE_SHARE = 0.02

Parser = Callable[[str], object]


def unparsed(name: str, fake: Fake, subsets: Tables, width: int) -> Figure | None:
    """The share of values that lack a form which the real ones have, for the worst such form."""
    if arrow.is_uuid(subsets.train[name].type):
        return None
    train, holdout, synthetic = (_texts(table[name]) for table in subsets)
    if not (train and holdout and synthetic):
        return None
    figures = [
        share_beside(_failures(parser, synthetic), _failures(parser, holdout), width)
        for parser in _parsers(fake, train)
        if _failures(parser, train).mean() <= 1 - USUAL
    ]
    return max(figures, key=lambda figure: figure.excess, default=None)


def _texts(column: pa.ChunkedArray) -> list[str]:
    """Distinct ones, so that neither a placeholder nor one person's id weighs much."""
    values = arrow.plain(arrow.as_integers(column)).filter(~is_empty(column)).unique().drop_null()
    return [str(value).strip()[:MAX_LENGTH] for value in values[:MAX_VALUES].to_pylist()]


def _failures(parser: Parser, texts: list[str]) -> np.ndarray:
    def fails(text: str) -> bool:
        try:
            return not parser(text)
        except ValueError:
            return True

    return np.array([fails(text) for text in texts])


def _parsers(fake: Fake, train: list[str]) -> Iterator[Parser]:
    yield from _PARSERS.get(fake, [])
    if fake == Fake.CODE:
        yield _has_usual_shape(train, lambda text: re.sub(r"[^\W_]+", "X", text))
        yield _has_usual_shape(train, _letters_and_digits)


def _has_usual_shape(train: list[str], shape: Callable[[str], str]) -> Parser:
    counts = Counter(map(shape, train))
    # With many shapes, as hexadecimal codes have, none is usual and the form does not apply.
    usual = sum(count for count in counts.values() if count >= MIN_SHAPE_SHARE * len(train))
    return lambda text: usual >= USUAL * len(train) and shape(text) in counts


def _letters_and_digits(text: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+", "A", text))


def _is_date(text: str) -> bool:
    return bool(re.match(r"\d{1,4}[-./]\d\d?[-./]\d{1,4}\b", text)) and bool(pd.Timestamp(text))


def _is_card(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9]([ -]?[0-9]){11,18}", text)) and luhn_completed(text) == text


def _is_iban(text: str) -> bool:
    is_shaped = re.fullmatch(r"[A-Z]{2}[0-9]{2}( ?[A-Z0-9]){10,30}", text)
    return bool(is_shaped) and iban_completed(text) == text


_PARSERS: dict[Fake, list[Parser]] = {
    Fake.EMAIL: [re.compile(r"[^@\s]+@[^@\s]+\.\w{2,}").fullmatch],
    Fake.PHONE: [re.compile(r"\+?[\d(][\d ()./-]{5,}\d").match],
    Fake.UUID: [re.compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}").fullmatch],
    Fake.IP: [ipaddress.ip_address],
    Fake.CARD: [_is_card],
    Fake.IBAN: [_is_iban],
    Fake.CODE: [_is_date],
}
