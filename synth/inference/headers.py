"""Column names are published as they are, so names that are people's data are refused."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from synth.columns.public_lists import are_places
from synth.errors import InputError
from synth.inference.person_names import full_name_in, single_names_among
from synth.inference.personal_data import contacts_among, holds_street

# "Max Price" and "2 Way Split" read like a person and a street, but never several such at once.
MIN_ALIKE, MIN_SHARE, SURELY_MANY = 3, 0.2, 10
MIN_FIRST_NAMES = 5
MAX_SHOWN = 5


def check_headers(names: Sequence[str], released: Sequence[bool]) -> None:
    """The error gives the columns' numbers, since their names are the secret."""
    open_names = [name for name, is_released in zip(names, released, strict=True) if is_released]
    for kind, found in {
        "email addresses, phone numbers or account numbers": contacts_among(open_names),
        "street addresses": _streets(open_names),
        "people's names": _people(open_names),
    }.items():
        if found:
            numbers = [str(names.index(name) + 1) for name in found[:MAX_SHOWN]]
            raise InputError(
                f"The names of {len(found):,} of the columns read like {kind}, as in a pivot "
                f"table: see column {', '.join(numbers)}. Column names are published as they are. "
                "Unpivot the table, so that these become the values of one column, or rename or "
                "drop those columns."
            )


def _streets(names: list[str]) -> list[str]:
    found = list(filter(holds_street, names))
    is_varied = len({re.sub(r"\d", "", name) for name in found}) > 1
    return _if_several(found, names) if is_varied else []


def _people(names: list[str]) -> list[str]:
    full = {name: parts for name in names if (parts := full_name_in(name))}
    # A table of measures repeats a few words, as in "Max Price", "Max Weight" and "Min Price".
    first, last = ({parts[at] for parts in full.values()} for at in (0, 1))
    is_varied = min(len(first), len(last)) >= MIN_ALIKE or len(first) >= MIN_FIRST_NAMES
    found = _if_several(list(full), names) if is_varied else []
    ends = {re.split(r"[\W_]+", name)[-1]: name for name in names}  # As in "hours_Megan".
    if len(single := single_names_among(list(ends))) >= max(MIN_FIRST_NAMES, len(ends) / 2):
        found += [ends[end] for end in single]
    return [] if not found or are_places(pa.array(found), np.ones(len(found))) else found


def _if_several(found: list[str], names: list[str]) -> list[str]:
    least = min(max(MIN_ALIKE, MIN_SHARE * len(names)), SURELY_MANY)
    return found if len(found) >= least else []
