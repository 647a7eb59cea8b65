"""What stands for rare values in a column whose type or CHECK does not allow `(other)`."""

from collections.abc import Collection

import pyarrow as pa

from synth.constraints.declared.candidates import matching
from synth.constraints.declared.kinds import Declared, failures
from synth.parsing import arrow
from synth.parsing.words import OTHER
from synth.seeds import derive_rng

_PLAIN = [OTHER, "other", "?", *(letter * size for size in range(1, 12) for letter in "Xx0")]


def placeholder(declared: Declared, field: pa.Field, levels: Collection[str]) -> str | None:
    """It follows from the schema alone, and is none of the kept `levels`.

    None if `(other)` will do, or if nothing will: such rows then get one of the levels.
    """
    name, rng = field.name, derive_rng(0, "placeholder")
    is_list = pa.types.is_list(field.type) and field.type.value_type == pa.string()
    if name in declared.listed or not (is_list or arrow.is_text(field.type)):
        return None
    if name in declared.spellings:
        return matching(declared.spellings[name], 1, rng)[0]
    checks = [one for one in declared.checks if one.columns == [name]]
    tried = _PLAIN + [t for one in checks for own in one.patterns for t in matching(own, 9, rng)]
    cells = pa.table({name: [[text] for text in tried] if is_list else tried})
    pairs = zip(tried, failures(checks, cells).sum(0), strict=True)
    chosen = next((text for text, faults in pairs if not faults and text not in levels), OTHER)
    return None if chosen == OTHER else chosen
