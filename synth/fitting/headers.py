"""Column names are published as they are, so names that are people's data are refused."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from synth.columns.places import are_places
from synth.errors import InputError
from synth.fitting.person_names import first_names_among, holds_full_name
from synth.fitting.personal_data import holds_contact, holds_street

# "Max Price" and "2 Way Split" read like a person and a street, but never several such at once.
LEAST_ALIKE, LEAST_SHARE, SURELY_MANY = 3, 0.2, 10
LEAST_FIRST_NAMES = 5
MOST_SHOWN = 5


def check_headers(names: Sequence[str], released: Sequence[bool]) -> None:
    """The error gives the columns' numbers, since their names are the secret."""
    open_names = [name for name, is_released in zip(names, released, strict=True) if is_released]
    for kind, found in {
        "email addresses, phone numbers or account numbers": list(
            filter(holds_contact, open_names)
        ),
        "street addresses": _if_several(list(filter(holds_street, open_names)), open_names),
        "people's names": _people(open_names),
    }.items():
        if found:
            numbers = [str(names.index(name) + 1) for name in found[:MOST_SHOWN]]
            raise InputError(
                f"The names of {len(found):,} of the columns read like {kind}, as in a pivot "
                f"table: see column {', '.join(numbers)}. Column names are published as they are. "
                "Unpivot the table, so that these become the values of one column, or rename or "
                "drop those columns."
            )


def _people(names: list[str]) -> list[str]:
    full = [name for name in names if holds_full_name(name)]
    # A table of measures repeats a few words, as in "Max Price", "Max Weight" and "Min Price".
    words = [word for name in full for word in re.findall(r"[^\W\d_]+", name.casefold())]
    is_varied = len(set(words)) > len(full) + 1 or len(set(words)) == len(words)
    found = _if_several(full, names) if is_varied else []
    if len(first := first_names_among(names)) >= max(LEAST_FIRST_NAMES, len(names) / 2):
        found += first
    return [] if not found or are_places(pa.array(found), np.ones(len(found))) else found


def _if_several(found: list[str], names: list[str]) -> list[str]:
    least = min(max(LEAST_ALIKE, LEAST_SHARE * len(names)), SURELY_MANY)
    return found if len(found) >= least else []
