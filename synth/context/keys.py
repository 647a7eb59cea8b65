"""The keys of a frame: columns, and the parts in which a column is learned."""

_SEPARATOR = "\x1f\x1e"


def part_of(column: str, part: str) -> str:
    """The key in a frame of one part of a column."""
    return f"{column}{_SEPARATOR}{part}"


def column_of(key: str) -> str:
    return key.partition(_SEPARATOR)[0]


def is_part(key: str) -> bool:
    return _SEPARATOR in key


def shown(key: str) -> str:
    column, *parts = key.split(_SEPARATOR)
    return f"the time of day of {column!r}" if parts[-1:] == ["clock"] else repr(column)
