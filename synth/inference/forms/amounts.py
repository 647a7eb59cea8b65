"""Whether numbers in text are amounts or codes, and how a column writes its amounts."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.inference.column_names import ends_in_code, mentions_amount
from synth.inference.forms.cells import Reading
from synth.parsing.amounts import Amounts
from synth.parsing.texts import mask, matches, spread
from synth.parsing.words import GROUP_MARKS
from synth.spec.columns import Role

MAX_JUDGED = 500
MAX_LEVELS = 20
MIN_ID_DIGITS = 7
# With more, a number was not rounded at all.
MAX_DECIMALS = 9
_DIGITS = re.compile(rf"(?:\d(?:[\d{GROUP_MARKS}]*\d)?|(?<![^\W\d])[.,]\d+)(?:[eE][-+]?\d+)?")


def are_amounts(reading: Reading, form: Amounts) -> bool:
    """Else they are codes, or categories such as 1, 2 and 3+, and are better left as text."""
    cells = reading.cells
    if cells.spec.role:
        return cells.spec.role == Role.NUMBER
    if reading.is_read.sum() <= MAX_LEVELS and not reading.is_read.all():
        return False
    if form.unit:
        return True
    name, unread = cells.name, cells.texts.filter(reading.is_unread)
    if ends_in_code(name) or matches(unread, r"^\pL{1,3}\d").sum() > 2:
        return False
    if not form.is_whole:
        return True
    if matches(unread, r"^(0\d+|\d{19,}|\pL{1,3}\d+|\d+\pL)$").any():
        return False
    texts = cells.texts.filter(reading.is_read)
    if mentions_amount(name) or matches(texts, r"^-|\d,\d").any():
        return True
    digits = pc.utf8_length(pc.replace_substring_regex(spread(texts, MAX_JUDGED), r"\D", ""))
    shortest, longest = np.quantile(digits.to_numpy(), [0.05, 0.95], method="nearest")
    if shortest >= max(MIN_ID_DIGITS, longest - 1):
        return False
    return not (shortest == longest > 2 and cells.tally.rare_share(cells.min_rows) < 0.5)


def styled_amounts(reading: Reading, form: Amounts) -> Amounts:
    """In the signs, marks and decimals that most distinct values have."""
    texts, numbers = reading.cells.texts, reading.values.cast(pa.float64(), safe=False)

    def some(is_wanted: pa.Array) -> list[str]:
        return list(spread(texts.filter(mask(is_wanted)), MAX_JUDGED).to_pylist())

    def digits(is_wanted: pa.Array) -> list[str]:
        return [found[0] for found in map(_DIGITS.search, some(is_wanted)) if found]

    def template(is_wanted: pa.Array, default: str) -> str:
        return _commonest((_DIGITS.sub("#", text) for text in some(is_wanted)), default)

    size = pc.abs(numbers)
    large = [text.partition(form.point)[0] for text in digits(pc.greater_equal(size, 1000))]
    small = digits(pc.and_(pc.less(size, 1), pc.greater(size, 0)))
    padded = (re.match(r"(0\d+)?", text) for text in digits(pc.is_valid(numbers)))
    positive = template(pc.greater(numbers, 0), "#")
    least, most = _decimals(reading, form)
    style = {
        "positive": positive,
        "negative": template(pc.less(numbers, 0), "-" + positive.replace("+", "")),
        "group": _commonest((re.sub(r"\d", "", text)[:1] for text in large), "").strip("eE"),
        "has_lakhs": any(re.search(r",\d\d,", text) for text in large),
        "has_leading_zero": _commonest((text[0] for text in small), "0") != form.point,
        "least_digits": int(_commonest((str(found.end()) for found in padded if found), "0")),
        "least_decimals": least,
        "most_decimals": most,
    }
    return form.model_copy(update=style)


def _decimals(reading: Reading, form: Amounts) -> tuple[int, int | None]:
    """A length of fraction counts if a few rows have it, so that one slip sets nothing."""
    if form.is_whole:
        return 0, 0
    cells = reading.cells
    found = pc.extract_regex(cells.texts.filter(reading.is_read), rf"[{form.point}](?P<d>\d+)")
    lengths = pc.utf8_length(found.flatten()[0]).fill_null(0).to_numpy()
    rows = np.bincount(lengths, cells.tally.rows[reading.is_read])
    usual = np.flatnonzero(rows >= min(cells.min_rows, rows.max()))
    most = int(usual[-1])
    # Only a zero that ends a fraction shows that fractions are filled up to a length.
    ends_in_zero = matches(cells.texts, rf"[{form.point}]\d*0(\D|$)")[reading.is_read]
    padded = int(np.bincount(lengths[ends_in_zero], minlength=1).argmax())
    least = padded if rows[:padded].sum() < rows.sum() / 2 else 0
    return least, None if most > MAX_DECIMALS else max(most, least)


def _commonest(texts: Iterable[str], default: str) -> str:
    return next((text for text, _ in Counter(texts).most_common(1)), default)
