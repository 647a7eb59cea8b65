"""What kind of thing an Arrow type holds, whichever way it is laid out."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MAX_JUDGED_VALUES = 500


def plain_type(kind: pa.DataType) -> pa.DataType:
    """The type of a column's values, without its dictionary and with one type for all text."""
    if pa.types.is_dictionary(kind):
        return plain_type(kind.value_type)
    if isinstance(kind, pa.JsonType) or pa.types.is_string(kind) or pa.types.is_string_view(kind):
        return pa.large_string()
    return kind


def plain(column: pa.ChunkedArray | pa.Array) -> pa.Array:
    values = column.cast(plain_type(column.type))
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def storage(column: pa.ChunkedArray) -> pa.Array:
    """`plain`, and with an extension type such as UUID as its bytes, which Arrow can compare."""
    values = plain(column)
    return getattr(values, "storage", values)


def spread(values: pa.Array, most: int = MAX_JUDGED_VALUES) -> pa.Array:
    """At most so many of them, evenly spaced."""
    return values[:: len(values) // most + 1]


def matching_share(texts: pa.Array, regex: str) -> float:
    """Of the texts, the share in which the regular expression matches; 0 if there are none."""
    return pc.mean(pc.match_substring_regex(texts, regex)).as_py() or 0.0


def dressed(values: pa.Array, kind: pa.DataType) -> pa.Array:
    """The inverse of `plain`."""
    if pa.types.is_dictionary(kind):
        values = dressed(values, kind.value_type)
        levels = pc.unique(values).drop_null().sort()
        indices = pc.index_in(values, levels).cast(kind.index_type)
        return pa.DictionaryArray.from_arrays(indices, levels, ordered=kind.ordered)
    if pa.types.is_decimal(kind) and pa.types.is_integer(values.type):
        return values.cast(pa.decimal256(76, 0)).cast(kind)  # Arrow asks for room for any int64.
    if isinstance(kind, pa.BaseExtensionType):
        return kind.wrap_array(values.cast(kind.storage_type))
    return values.cast(kind)


def without_nulls(values: pa.Array) -> pa.Array:
    """For a required field. Another row's value stands in, or else an empty or zero one."""
    present, kind = values.is_valid().to_numpy(zero_copy_only=False), values.type
    if present.all() or pa.types.is_null(kind):
        return values
    if present.any():
        return values.take(np.where(present, np.arange(len(values)), present.argmax()))
    return pa.repeat(pa.array([_zero(kind)], kind)[0], len(values))


def _zero(kind: pa.DataType) -> object:
    kind = getattr(kind, "storage_type", plain_type(kind))
    if pa.types.is_struct(kind):
        return {field.name: _zero(field.type) for field in kind}
    if pa.types.is_nested(kind):
        return [_zero(kind.value_type)] * kind.list_size if hasattr(kind, "list_size") else []
    if is_text(kind) or is_binary(kind):
        return bytes(kind.byte_width if pa.types.is_fixed_size_binary(kind) else 0)
    return False if pa.types.is_boolean(kind) else 0


def most_levels(kind: pa.DataType) -> int | None:
    """How many distinct values a dictionary with a narrow index holds, as pandas makes them."""
    is_narrow = pa.types.is_dictionary(kind) and kind.index_type.bit_width < 32
    return 2 ** (kind.index_type.bit_width - 1) - 1 if is_narrow else None


def codes(column: pa.ChunkedArray) -> np.ndarray:
    """A number from 0 for each distinct value, and -1 for null."""
    values = storage(column)
    if is_number(values.type):  # Arrow can hash any bytes, but not every type of number.
        values = values.view(pa.binary(values.type.byte_width))
    return pc.dictionary_encode(values).indices.fill_null(-1).to_numpy().astype(np.int64)


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_large_string(plain_type(kind)))


def is_uuid(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.UuidType)


def is_binary(kind: pa.DataType) -> bool:
    types = pa.types
    tests = (types.is_binary, types.is_large_binary, types.is_binary_view)
    return any(test(plain_type(kind)) for test in (*tests, types.is_fixed_size_binary))


def is_period(kind: pa.DataType) -> bool:
    return getattr(kind, "extension_name", None) == "pandas.period"


def is_interval(kind: pa.DataType) -> bool:
    return getattr(kind, "extension_name", None) == "pandas.interval"


def is_struct(kind: pa.DataType) -> bool:
    """A pandas interval is one, of its two ends."""
    return is_interval(kind) or (pa.types.is_struct(kind) and kind.num_fields > 0)


def is_number(kind: pa.DataType) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return any(test(plain_type(kind)) for test in tests)


def whole_limit(kind: pa.DataType) -> int | None:
    """The top of the whole numbers that a type holds exactly, if it is one that ids come in.

    Warehouses export ids as decimals, and pandas makes doubles of those with a null.
    """
    kind = plain_type(kind)
    if pa.types.is_integer(kind):
        return min(int(np.iinfo(kind.to_pandas_dtype()).max), 2**63 - 1)
    if pa.types.is_decimal(kind) and kind.scale == 0:
        return min(int(10**kind.precision), 2**63) - 1
    return 2**53 if kind == pa.float64() else None


def as_integers(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Doubles and decimals as int64, and null where that cannot hold them. Other types stay."""
    values, limit = plain(column), whole_limit(column.type)
    if limit is None or pa.types.is_integer(values.type):
        return column
    if pa.types.is_decimal(values.type):
        values = values.cast(pa.decimal256(76, 0))
    floats = values.cast(pa.float64())
    fits = pc.and_(pc.equal(pc.floor(floats), floats), pc.less(pc.abs(floats), float(limit + 1)))
    return pa.chunked_array([pc.if_else(fits, values, None).cast(pa.int64())])


def is_instant(kind: pa.DataType) -> bool:
    """Whether its values are on the calendar."""
    return bool(pa.types.is_timestamp(plain_type(kind)) or pa.types.is_date(plain_type(kind)))


def is_time(kind: pa.DataType) -> bool:
    kind = plain_type(kind)
    return is_instant(kind) or bool(pa.types.is_time(kind) or pa.types.is_duration(kind))


def is_supported(kind: pa.DataType) -> bool:
    is_flag = pa.types.is_boolean(plain_type(kind)) or pa.types.is_null(kind)
    return is_flag or is_text(kind) or is_number(kind) or is_time(kind) or is_uuid(kind)
