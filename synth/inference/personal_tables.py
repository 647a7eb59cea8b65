"""Which of a table's columns hold personal data, and whether its rows are people."""

import json
import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.people import ValueCounts
from synth.dataset.tables import taken_rows
from synth.inference import vocabulary as known
from synth.inference.column_names import describe_a_human, is_named_like_id, name_words, named_as
from synth.inference.forms import unwrap
from synth.inference.personal_data import contacts_among, find_in_text, find_in_whole_numbers
from synth.parsing import arrow
from synth.spec.columns import Fake

MAX_JUDGED_ROWS = 20_000
MAX_STRAYS = 5
"""Contacts are strays in up to so many cells if that is at most one in 20, or in one of 100."""
_MAY_HAVE_CONTACT = r"@|[A-Z]{2}\d\d|\pN(\PN{0,3}\pN){5}"
_SECRETS = (
    r"\b(pass(word|wd|phrase|port)|pwd?|secret|salary|wage|income|savings|user ?name|ssn|api key"
    r"|(access|api|auth|refresh|reset|session) token)\b"
)
_ROLES = (
    "staff|people|personnel|worker|teacher|instructor|tutor|coach|nurse|physician|admin|clerk|"
    "cashier|operator|courier|lawyer|provider|seller|payee|landlord|host|reviewer|participant|rep"
)


def personal_columns(table: pa.Table, keys: Collection[str] = ()) -> dict[str, str]:
    """Each with the reason. Of the `keys` and foreign keys, a mere code is not counted."""
    found = {}
    for source in table.column_names:
        own = pa.table({source: _judged(table[source])})
        if pa.types.is_list(own[0].type) or pa.types.is_large_list(own[0].type):
            own = pa.table({source: own[0].combine_chunks().flatten()})
        _, own = unwrap(own, {})
        reasons = (_why_personal(name, own[name], source in keys) for name in own.column_names)
        if reason := next(filter(None, reasons), None):
            found[source] = reason
    return found


def unfit_to_copy(table: pa.Table, keys: Collection[str] = ()) -> dict[str, str]:
    """The personal columns, and those with more than stray contacts in a text, a map or JSON."""
    inside = {name: _why_inside(table[name], name in keys) for name in table.column_names}
    return {name: why for name, why in inside.items() if why} | personal_columns(table, keys)


def contact_cells(column: pa.ChunkedArray) -> np.ndarray:
    """Which cells have an email address, or a phone, card or account number, in them."""
    texts = _as_texts(column)
    found = contacts_among(_matching(texts, _MAY_HAVE_CONTACT))
    return np.asarray(pc.is_in(texts, pa.array(found, texts.type)))


def holds_people(name: str, table: pa.Table, keys: Collection[str] = ()) -> bool:
    is_named = is_named_like_people(name) or describe_a_human(table.column_names)
    return is_named or bool(personal_columns(table, keys))


def names_a_secret(column: str) -> bool:
    return bool(re.search(_SECRETS, " ".join(name_words(column)))) or describe_a_human([column])


def is_named_like_people(table: str) -> bool:
    last = "".join(name_words(table)[-1:])
    return bool(re.fullmatch(f"({'|'.join(known.HOLDERS)}|{_ROLES})e?s?", last))


def _judged(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Filled cells from all over the column."""
    rows = np.flatnonzero(column.is_valid())
    return taken_rows(column, rows[:: len(rows) // MAX_JUDGED_ROWS + 1])


def _as_texts(column: pa.ChunkedArray) -> pa.Array:
    """A nested cell as JSON, and null for a type that holds no text."""
    if arrow.is_text(column.type):
        return arrow.plain(column)
    if not pa.types.is_nested(column.type):
        return pa.nulls(len(column), pa.large_string())
    cells = column.combine_chunks().to_pylist(maps_as_pydicts="lossy")
    texts = [json.dumps(cell, default=str, skipkeys=True, ensure_ascii=False) for cell in cells]
    return pa.array(texts, pa.large_string())


def _matching(texts: pa.Array, regex: str) -> list[str]:
    return list(texts.filter(pc.match_substring_regex(texts, regex)).unique().to_pylist())


def _why_inside(column: pa.ChunkedArray, is_key: bool) -> str | None:
    """A key's cell cannot be withheld, and its digits often look like a phone number."""
    if is_key:
        has_email = contacts_among(_matching(_as_texts(column), "@"))
        return "it is a key with an email address in it" if has_email else None
    filled = len(column) - column.null_count
    if contact_cells(column).sum() > max(filled / 100, min(MAX_STRAYS, filled / 20)):
        return "it has email addresses, or phone, card or account numbers, in it"
    texts = _matching(_as_texts(column), r'"\s*:')
    fields = {name for text in texts for name in re.findall(r'"([\w -]{1,40})"\s*:', text)}
    is_named = any(names_a_secret(name) or named_as(name) for name in fields)
    return "one of its fields is named like personal data" if is_named else None


def _why_personal(name: str, column: pa.ChunkedArray, is_key: bool) -> str | None:
    if column.null_count == len(column):
        return None
    is_flag = pa.types.is_boolean(column.type)
    if not is_flag and names_a_secret(name):
        return "its name suggests a person's secret or birth"
    if arrow.is_text(column.type):
        finding = find_in_text(name, ValueCounts.of(column, None))
    elif pa.types.is_integer(column.type):
        finding = find_in_whole_numbers(name, ValueCounts.of(column, None))
    else:
        return None
    if not finding or finding.fake == Fake.UUID:
        return None
    is_code = finding.fake == Fake.CODE and is_key and is_named_like_id(name)
    return None if is_code else finding.reason
