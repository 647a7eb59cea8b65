"""Values that suit a column's type and name, and owe nothing to its cells."""

import re
from collections.abc import Callable, Collection
from decimal import Decimal

import numpy as np
import pyarrow as pa

from synth.fakers.words import VOCABULARY, seeded_faker
from synth.parsing import arrow

TRIES = 30
# The first pattern that is found in the name's words decides.
_TEXTS = {
    r"pass(word|wd)|pwd|secret|hash|token|salt|digest": "sha1",
    r"\be ?mail": "safe_email",
    r"user ?name|login|handle|nick": "user_name",
    r"\b(first|given|middle|fore) ?name": "first_name",
    r"\b(last|family|sur) ?name": "last_name",
    r"phone|mobile|\bfax|\btel\b": "basic_phone_number",
    r"zip|post(al)? ?code": "postcode",
    r"url|website|home ?page|\blink|path|photo|image|avatar": "safe_url",
    r"\bip\b": "ipv4_private",
    r"address|street": "street_address",
    r"\b(city|town)\b": "city",
    r"\bcountry\b": "country",
    r"\b(state|province|region|district|territory)\b": "administrative_unit",
    r"company|employer|organi[sz]ation": "company",
    r"description|note|comment|text|body|summary|message|bio\b": "sentence",
    r"\b(code|sku|ref|no|number|extension)$": "code",
}
_NUMBERS = {
    r"\byear": (1990, 2020),
    r"\bage\b": (18, 80),
    r"\bmonth$": (1, 12),
    r"\b(lat|latitude|lon|lng|longitude)\b": (-60, 60),
    r"salary|income|budget|revenue": (20_000, 90_000),
    r"discount|ratio|share|\b(is|has|active|flag)\b": (0, 1),
    r"quantity|qty|rating|level|rank|priority": (1, 5),
}
_YEAR = 365 * 86_400


def plausible_texts(
    words: str,
    count: int,
    rng: np.random.Generator,
    *,
    locale: str,
    length: int | None = None,
    avoided: Collection[str] = (),
    is_unique: bool = False,
) -> list[str]:
    """None of them, case folded, is among the `avoided`. `words` are those of the name."""
    faker = seeded_faker(locale, rng)
    own: dict[str, Callable[[], str]] = {
        "safe_url": lambda: f"https://example.com/{faker.slug()}",
        "code": lambda: faker.lexify("?" * min(length or 6, 6)).upper(),
        "words": lambda: " ".join(faker.words(2)).capitalize(),
    }
    kind = next((kind for pattern, kind in _TEXTS.items() if re.search(pattern, words)), "words")
    makers = [own.get(kind) or getattr(faker, kind, own["words"]), own["words"], own["code"]]
    made, taken = [], set(avoided)
    for _ in range(count if is_unique else min(count, VOCABULARY)):
        tries = (str(make())[:length].strip() for make in makers for _ in range(TRIES))
        made.append(next((text for text in tries if text.casefold() not in taken), "?"))
        taken.update([made[-1].casefold()] * is_unique)
    return made if len(made) == count else rng.choice(made, count).tolist()


def plausible_values(
    words: str, kind: pa.DataType, count: int, rng: np.random.Generator, place: int = 0
) -> pa.Array:
    """For a type that is not text. A table's times follow each other, by their `place` in it."""
    plain = arrow.plain_type(kind)
    if pa.types.is_boolean(plain):
        values = pa.array(rng.random(count) < 0.5)
    elif arrow.is_number(plain):
        values = _numbers(words, plain, count, rng)
    elif arrow.is_instant(plain):
        first, years = (0, 25) if re.search(r"birth|born|dob", words) else (45 + place % 10, 1)
        seconds = rng.integers(first * _YEAR, (first + years) * _YEAR, count)
        values = pa.array(seconds, pa.timestamp("s")).cast(plain, safe=False)
    elif arrow.is_time(plain):
        minutes = rng.integers(8 * 60, 18 * 60, count) * 60
        is_clock = pa.types.is_time(plain)
        values = pa.array(minutes, pa.timestamp("s") if is_clock else pa.duration("s")).cast(plain)
    elif arrow.is_uuid(plain):
        values = pa.array([rng.bytes(16) for _ in range(count)], pa.binary(16))
    else:
        return pa.nulls(count, kind)
    return arrow.dressed(values, kind)


def _numbers(words: str, kind: pa.DataType, count: int, rng: np.random.Generator) -> pa.Array:
    low, high = next((ends for name, ends in _NUMBERS.items() if re.search(name, words)), (1, 99))
    if pa.types.is_floating(kind):
        return pa.array(rng.uniform(low, high, count).round(2).astype(kind.to_pandas_dtype()))
    is_decimal = pa.types.is_decimal(kind)
    digits = min(kind.scale, 2) if is_decimal else 0
    most = (
        10 ** (kind.precision - kind.scale + digits) - 1 if is_decimal else arrow.whole_limit(kind)
    )
    low, high = max(low, 0) * 10**digits, high * 10**digits
    low, high = (low, high) if most is None or high <= most else (0, most)
    ticks = rng.integers(low, high + 1, count)
    if is_decimal:
        return pa.array([Decimal(tick).scaleb(-digits) for tick in ticks.tolist()], kind)
    return pa.array(ticks).cast(kind)
