"""JSON held as text: reading it, and telling it from other text."""

import json
from enum import Enum
from typing import Any, Final, Literal, NoReturn

import pyarrow as pa

from synth.parsing import arrow
from synth.parsing.texts import is_blank, matches, trimmed

MIN_PARSED_SHARE = 0.9
EMPTY_OBJECT: Final = "{}"
EMPTY_ARRAY: Final = "[]"
CONTAINER = r"(?s)^\s*(\{.*\}|\[.*\])\s*$"


class NoValue(Enum):
    """Unlike JSON's null, which is None."""

    ABSENT = "absent"
    INVALID = "invalid"
    TOO_DEEP = "too deep"


def _refused(word: str) -> NoReturn:
    raise ValueError("Python reads NaN and Infinity, but they are not JSON")


_DECODER = json.JSONDecoder(parse_constant=_refused)


def parsed(cell: str | None) -> Any:
    if not cell or cell.isspace():
        return NoValue.ABSENT
    try:
        return _DECODER.decode(cell)
    except ValueError:
        return NoValue.INVALID
    except RecursionError:
        return NoValue.TOO_DEEP


def holds_json(column: pa.ChunkedArray) -> bool:
    """Of text: whether its type says so, or its cells are JSON, and mostly objects or arrays."""
    if isinstance(column.type, pa.JsonType):
        return True
    texts = _filled_sample(column)
    if 2 * matches(texts, CONTAINER).sum() <= len(texts):
        return False
    valid = sum(parsed(text) is not NoValue.INVALID for text in texts.to_pylist())
    return valid >= MIN_PARSED_SHARE * len(texts)


def empty_document(column: pa.ChunkedArray) -> Literal["{}", "[]"]:
    """Of the kind that most of its cells are."""
    are_arrays = arrow.matching_share(_filled_sample(column), r"^\[") > 0.5
    return EMPTY_ARRAY if are_arrays else EMPTY_OBJECT


def _filled_sample(column: pa.ChunkedArray) -> pa.Array:
    texts = trimmed(arrow.plain(column).drop_null())
    return arrow.spread(texts.filter(~is_blank(texts)))
