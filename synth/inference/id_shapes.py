"""Whether a column's distinct values look handed out, as ids are, rather than measured or said."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.public_lists import are_periods
from synth.inference.cutoffs import MAX_TIMES_THE_MEAN, MIN_ID_DIGITS
from synth.parsing import arrow

MIN_RANDOM_DIGITS = 5
MIN_OPAQUE_PLACES = 6
# How far the values may stray from an even spread over their range, as a share of that range.
MAX_UNEVEN = 0.1
# Numbers that take this share of the places between them were counted out, and leave no others.
MIN_TAKEN = 0.5


def are_random_ids(numbers: np.ndarray, counts: np.ndarray) -> bool:
    """Whether they are long, of one length, and evenly spread."""
    is_one_width = len(str(int(numbers.max()))) == len(str(int(np.quantile(numbers, 0.02))))
    return is_one_width and are_long_numbers(numbers) and are_numbered_like_ids(numbers, counts)


def run_in_sequence(numbers: np.ndarray) -> bool:
    """Whether most of the distinct numbers follow closely on another, at the stride they keep."""
    gaps = np.diff(np.sort(numbers))
    if len(gaps) < 2 or are_periods(pa.array(numbers.clip(0, 10**6).astype(int))):
        return False
    gaps = np.sort(gaps)[: max(len(gaps) * 95 // 100, 1)].astype(np.int64)  # Less a few jumps.
    return bool(MIN_TAKEN * gaps.mean(dtype=float) < np.gcd.reduce(gaps))


def are_numbered_like_ids(numbers: np.ndarray, counts: np.ndarray) -> bool:
    """In sequence, or at one number of digits, with their rows evenly spread over the range.

    Measures thin out towards their ends, and amounts are skewed or round.
    """
    order = np.argsort(numbers)
    order = order[numbers[order] > 0]  # 0 and -1 often stand for no id.
    numbers, counts = numbers[order].astype(float), counts[order]
    if len(numbers) < 3 or are_round(numbers):
        return False
    low, high = np.quantile(numbers, [0.02, 0.98])
    rows = np.cumsum(np.minimum(counts, np.quantile(counts, 0.9)))
    strays = np.abs(((numbers - low) / max(high - low, 1)).clip(0, 1) - rows / rows[-1]).max()
    if strays > MAX_UNEVEN + 1.5 / np.sqrt(len(numbers)):
        return False
    digits = [len(str(int(number))) for number in (low, high)]
    is_one_width = digits[0] == digits[1] >= MIN_RANDOM_DIGITS
    return bool(high - low < 3 * len(numbers) or is_one_width or are_long_numbers(numbers))


def are_listed_codes(numbers: np.ndarray, counts: np.ndarray, min_share: float = 0.3) -> bool:
    """Whether they are scattered and of one length, and recur in `min_share` of the rows."""
    if len(numbers) < 3 or numbers.min() < 1000 or are_round(numbers):
        return False
    is_one_width = len(str(numbers.min())) == len(str(numbers.max()))
    is_scattered = np.median(np.diff(np.sort(numbers))) >= 10
    is_gridded = np.gcd.reduce(numbers - numbers.min()) > 1
    recurs = counts[counts >= 5].sum() > min_share * counts.sum()
    return bool(is_one_width and is_scattered and recurs and not is_gridded)


def are_long_numbers(numbers: np.ndarray, digits: int = MIN_ID_DIGITS) -> bool:
    return bool(np.median(numbers) >= 10 ** (digits - 1)) and not are_round(numbers)


def are_round(numbers: np.ndarray) -> bool:
    return bool(np.mean((numbers % 10 == 0) | (numbers % 100 == 99)) > 0.5)


def are_single_words(values: pa.Array) -> bool:
    """As user names are, and the names of kinds of account are not. Only text can fail this."""
    return (
        not arrow.is_text(values.type) or arrow.matching_share(arrow.spread(values), r"^\S+$") > 0.8
    )


def are_tokens(texts: pa.Array) -> bool:
    """Whether most are one word with a digit in it, and neither a date nor an amount."""
    tried = arrow.spread(texts)
    is_token = pc.match_substring_regex(tried, r"^\S*\d\S*$")
    is_written = pc.match_substring_regex(
        tried, r"^\W?[\d,]*\d[.,]\d+\W?$|^\d+([-/.:])\d\d?[-/.:]\d"
    )
    return bool(pc.and_not(is_token, is_written).true_count > 0.8 * len(tried))


def are_serial(texts: pa.Array, counts: np.ndarray) -> bool:
    """Whether most are the same letters and then as many digits, as C-0042 is.

    A list of diagnoses or wards has shorter numbers, or a few entries with most of the rows.
    """
    tried = arrow.spread(texts)
    numbered = tried.filter(pc.match_substring_regex(tried, r"^\pL+[-_#/]?\d{4,}$"))
    shapes = pc.value_counts(pc.replace_substring_regex(numbered, r"\d", "0"))
    is_one_shape = shapes.field("counts").to_numpy().max(initial=0) > 0.8 * len(tried)
    return bool(is_one_shape and counts.max() <= MAX_TIMES_THE_MEAN * counts.mean())


def are_opaque(texts: pa.Array) -> bool:
    """Whether they vary in so many places that they are drawn at random, and not counted up."""
    tried = arrow.spread(texts).to_pylist()
    varying = sum(len(set(place)) > 3 for place in zip(*tried, strict=False))
    return varying >= MIN_OPAQUE_PLACES
