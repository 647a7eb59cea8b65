"""Which of a table's columns hold personal data, and whether its rows are people."""

import json
import re
from collections.abc import Collection

import pyarrow as pa

from synth.columns.people import ValueCounts
from synth.inference import vocabulary as known
from synth.inference.column_names import describe_a_human, is_named_like_id, name_words, named_as
from synth.inference.forms import unwrap
from synth.inference.personal_data import contacts_among, find_in_text, find_in_whole_numbers
from synth.parsing import arrow
from synth.spec.columns import Fake

MAX_JUDGED_ROWS = 20_000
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
    table, found = table.slice(0, MAX_JUDGED_ROWS), {}
    for source in table.column_names:
        own = table.select([source])
        if pa.types.is_list(own[0].type) or pa.types.is_large_list(own[0].type):
            own = pa.table({source: own[0].combine_chunks().flatten()})
        _, own = unwrap(own, {})
        reasons = (_why_personal(name, own[name], source in keys) for name in own.column_names)
        if reason := next(filter(None, reasons), None):
            found[source] = reason
    return found


def unfit_to_copy(table: pa.Table, keys: Collection[str] = ()) -> dict[str, str]:
    """The personal columns, and those with personal data inside a text, a map or JSON."""
    own = table.slice(0, MAX_JUDGED_ROWS)
    inside = {name: _why_inside(own[name]) for name in own.column_names if name not in keys}
    return {name: why for name, why in inside.items() if why} | personal_columns(table, keys)


def holds_people(name: str, table: pa.Table, keys: Collection[str] = ()) -> bool:
    is_named = is_named_like_people(name) or describe_a_human(table.column_names)
    return is_named or bool(personal_columns(table, keys))


def names_a_secret(column: str) -> bool:
    return bool(re.search(_SECRETS, " ".join(name_words(column)))) or describe_a_human([column])


def is_named_like_people(table: str) -> bool:
    last = "".join(name_words(table)[-1:])
    return bool(re.fullmatch(f"({'|'.join(known.HOLDERS)}|{_ROLES})e?s?", last))


def _why_inside(column: pa.ChunkedArray) -> str | None:
    if arrow.is_text(column.type):
        texts = arrow.plain(column).drop_null().unique().to_pylist()
    elif pa.types.is_nested(column.type):
        cells = column.combine_chunks().to_pylist(maps_as_pydicts="lossy")
        texts = [json.dumps(cell, default=str, skipkeys=True) for cell in cells]
    else:
        return None
    if contacts_among(texts):
        return "it has an email address, or a phone, card or account number, in it"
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
