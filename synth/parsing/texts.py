"""Small steps on arrays of text, which every written form shares."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.parsing.words import BLANKS

# No date or amount is longer, so longer text is never put to a regular expression in Python.
MAX_CHARACTERS = 64
_INFINITIES = ("inf", "+inf", "-inf", "infinity", "-infinity")


def trimmed(texts: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(texts)


def is_blank(texts: pa.Array) -> np.ndarray:
    """Which of some trimmed texts are null, empty, or a usual way to say so, such as N/A."""
    return mask(pc.is_in(pc.ascii_lower(texts), pa.array([*BLANKS, None], texts.type)))


def infinities(texts: pa.Array) -> pa.Array:
    """Of trimmed texts, as floats. Null where a text names no infinity."""
    at = pc.index_in(pc.ascii_lower(texts), pa.array(_INFINITIES, texts.type))
    return pa.array(map(float, _INFINITIES), pa.float64()).take(at)


def matches(texts: pa.Array, regex: str) -> np.ndarray:
    return mask(pc.match_substring_regex(texts, regex))


def mask(flags: pa.Array) -> np.ndarray:
    return np.asarray(flags.fill_null(False).to_numpy(zero_copy_only=False))


def by_distinct(values: pa.Array, convert: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """`convert(values)`, which is shown each distinct value once, and no null."""
    encoded = pc.dictionary_encode(values)
    return convert(encoded.dictionary).take(encoded.indices)


def spread(values: pa.Array, most: int) -> pa.Array:
    """At most `most` values, evenly spaced."""
    return values.take(np.arange(0, len(values), len(values) // most + 1))
