"""A map's keys must differ, but all that protection withholds come out as the same word."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.dataset.tables import places
from synth.parsing import arrow
from synth.parsing.texts import mask
from synth.parsing.words import OTHER


def entry_names(name: str) -> tuple[str, str]:
    """The columns of a map's entries. One named `key` would be taken for an id."""
    return f"{name}.keys", f"{name}.values"


def numbered(keys: pa.Array, owners: np.ndarray) -> pa.Array:
    """A map's second withheld key becomes "(other) 2", and so on."""
    if not _is_plain_text(keys.type):
        return keys
    is_withheld = mask(pc.is_in(arrow.plain(keys), pa.array(["", OTHER], pa.large_string())))
    earlier = places(np.where(is_withheld, owners, -1))
    words = pa.array([f"{OTHER} {count + 1}" if count else None for count in earlier.tolist()])
    return pc.coalesce(words.cast(keys.type), keys)


def unnumbered(keys: pa.Array) -> pa.Array:
    if not _is_plain_text(keys.type):
        return keys
    return pc.replace_substring_regex(keys, rf"^{re.escape(OTHER)} \d+$", OTHER)


def _is_plain_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string())
