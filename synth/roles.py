"""Which columns are learned, which are made up, and why."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.encoding import arrow
from synth.errors import InputError
from synth.spec.base import suggestion
from synth.spec.columns import ColumnSpec, Fake, Protection, Role
from synth.stored import Stored

MOST_CODED_LEVELS = 20
LEAST_KEY_ROWS = 20
LEAST_KEY_DIGITS = 7
_KEY_WORDS = {"id", "key", "uuid", "guid", "pk", "no", "nr", "number", "index"}
_MEASURE_WORDS = {"time", "timestamp", "ts", "epoch", "date", "at", "amount", "cents", "bytes"}
_DEFAULT_PROTECTION = Protection()


class Treatment(Stored):
    """A column's role. The reason never quotes a cell."""

    name: str
    role: Role
    reason: str
    fake: Fake | None = None

    @property
    def word(self) -> str:
        """The decision as a spec would write it."""
        return self.role if self.fake in (None, Fake.CODE) else str(self.fake)


def assign_roles(
    table: pa.Table,
    columns: Mapping[str, ColumnSpec] | None = None,
    protection: Protection = _DEFAULT_PROTECTION,
) -> list[Treatment]:
    """A treatment for every column: the spec's where it gives one, and else a guess."""
    columns = columns or {}
    _check_names(table.column_names, columns)
    roles = {name: spec.role for name, spec in columns.items() if spec.role}
    _check_types([field for field in table.schema if roles.get(field.name) != Role.DROP])
    return [
        _chosen(name, column.type, roles[name])
        if name in roles
        else guess_role(name, column, protection)
        for name, column in zip(table.column_names, table.columns, strict=True)
    ]


def guess_role(
    name: str, column: pa.ChunkedArray, protection: Protection = _DEFAULT_PROTECTION
) -> Treatment:
    kind = column.type
    if not arrow.is_supported(kind):
        role, reason = Role.DROP, "nested and binary values cannot be synthesized"
    elif arrow.is_uuid(kind):
        role, reason = Role.KEY, "its type is UUID"
    elif arrow.is_time(kind):
        role, reason = Role.TIME, "its type is a date, a time or a duration"
    elif arrow.is_text(kind):
        role, reason = _guess_text(column, protection.min_rows)
    elif arrow.is_number(kind):
        role, reason = _guess_number(name, column, protection.min_rows)
    else:
        role, reason = Role.CATEGORY, "it is empty" if pa.types.is_null(kind) else "it is a flag"
    return Treatment(name=name, role=role, reason=reason)


def _guess_text(column: pa.ChunkedArray, min_rows: int) -> tuple[Role, str]:
    texts = arrow.plain(column).drop_null()
    counts = pc.value_counts(texts).field("counts").to_numpy()
    # Near-unique text stays unreplayed even with protection off.
    rare_rows = counts[counts < max(min_rows, 2)].sum()
    is_ordered = pa.types.is_dictionary(column.type) and column.type.ordered
    if is_ordered or rare_rows <= len(texts) / 2:
        return Role.CATEGORY, f"text with {len(counts):,} distinct values"
    is_unique = len(counts) == len(column) >= LEAST_KEY_ROWS
    if is_unique and not pc.any(pc.match_substring(texts, " ")).as_py():
        return Role.KEY, "every value is a different code"
    return Role.TEXT, f"{rare_rows / len(texts):.0%} of its values are too rare to keep"


def _guess_number(name: str, column: pa.ChunkedArray, min_rows: int) -> tuple[Role, str]:
    numbers = arrow.plain(column).drop_null()
    if not pa.types.is_integer(numbers.type):
        return Role.NUMBER, "its type is a float or a decimal"
    counts = pc.value_counts(numbers).field("counts").to_numpy()
    if len(counts) <= MOST_CODED_LEVELS and counts[counts < min_rows].sum() <= len(numbers) / 10:
        return Role.CATEGORY, f"whole numbers with {len(counts)} distinct values"
    is_unique = len(counts) == len(column) >= LEAST_KEY_ROWS
    if is_unique and (sign := _sign_of_key(name, numbers.to_numpy())):
        return Role.KEY, f"every value is different, and {sign}"
    return Role.NUMBER, f"whole numbers with {len(counts):,} distinct values"


def _sign_of_key(name: str, numbers: np.ndarray) -> str | None:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    low, high = int(numbers.min()), int(numbers.max())
    if words and words[-1] in _KEY_WORDS:
        return "it is named like a key"
    if low < 0 or high >= 2**53 or _MEASURE_WORDS.intersection(words):
        return None
    if high - low < 2 * len(numbers):
        return "they run in sequence"
    if len(str(low)) == len(str(high)) >= LEAST_KEY_DIGITS:
        return f"all have {len(str(low))} digits"
    return None


def _chosen(name: str, kind: pa.DataType, role: Role) -> Treatment:
    is_code = arrow.is_text(kind) or arrow.is_uuid(kind)
    suits = {
        Role.CATEGORY: not arrow.is_uuid(kind),
        Role.NUMBER: arrow.is_number(kind),
        Role.TIME: arrow.is_time(kind),
        Role.KEY: is_code or pa.types.is_integer(arrow.plain_type(kind)),
        Role.TEXT: arrow.is_text(kind),
        Role.DROP: True,
    }
    if not suits[role]:
        choices = ", ".join(other for other in suits if suits[other])
        raise InputError(
            f"Column {name!r} has type {kind}, so it cannot be a {role}. Choose from {choices}."
        )
    return Treatment(name=name, role=role, reason="the spec says so")


def _check_names(names: list[str], columns: Mapping[str, ColumnSpec]) -> None:
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"Two columns are named {twice!r}. Rename one in the source.")
    for name in columns:
        if name not in names:
            raise InputError(f"columns: the table has no {name!r}; {suggestion(name, names)}")


def _check_types(fields: list[pa.Field]) -> None:
    if refused := [field for field in fields if not arrow.is_supported(field.type)]:
        kinds = ", ".join(f"{f.name!r} ({re.split(r'[<[]', str(f.type))[0]})" for f in refused[:10])
        raise InputError(
            f"Nested and binary columns cannot be synthesized: {kinds}. Convert them to text, "
            f"or drop them in a spec, as in columns: {{{refused[0].name!r}: drop}}"
        )
