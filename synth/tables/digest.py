"""A digest of what a table holds, whatever its files, row groups and compression."""

import hashlib

import pyarrow as pa
import pyarrow.compute as pc


class ContentDigest:
    """Feed it a table's blocks in order."""

    def __init__(self, schema: pa.Schema) -> None:
        self._fields = repr([(field.name, str(field.type), field.nullable) for field in schema])
        self._columns = [_Cells(field.type) for field in schema]

    def update(self, block: pa.Table) -> pa.Table:
        """Add `block`, and hand it back for the next step of a stream."""
        for cells, column in zip(self._columns, block.columns, strict=True):
            for chunk in column.chunks:
                cells.update(chunk)
        return block

    def hexdigest(self) -> str:
        parts = [cells.digest() for cells in self._columns]
        return hashlib.sha256(self._fields.encode() + b"".join(parts)).hexdigest()


class _Cells:
    """The running hashes of a column, and of each field or item within it."""

    def __init__(self, kind: pa.DataType) -> None:
        # One hash each for nulls, lengths and bytes, so that it is no matter where a block ends.
        self._hashes = [hashlib.sha256() for _ in range(3)]
        _, inner = _parts(pa.nulls(0, kind))
        self._inner = [_Cells(values.type) for values in inner]

    def update(self, values: pa.Array) -> None:
        own, inner = _parts(values)
        for running, part in zip(self._hashes, own, strict=False):
            running.update(part)
        for cells, within in zip(self._inner, inner, strict=True):
            cells.update(within)

    def digest(self) -> bytes:
        return b"".join(
            [one.digest() for one in self._hashes] + [one.digest() for one in self._inner]
        )


def _parts(values: pa.Array) -> tuple[list[pa.Buffer | bytes], list[pa.Array]]:
    """The array's own bytes, and the arrays that its cells are made of."""
    if pa.types.is_dictionary(values.type):
        return _parts(values.dictionary_decode())
    if isinstance(values, pa.ExtensionArray):
        return _parts(values.storage)
    if isinstance(values, pa.MapArray):
        return _parts(values.cast(pa.list_(values.type.field(0))))
    nulls = _fixed_width_bytes(values.is_null())
    # `flatten` leaves out whatever the buffers still hold under a null.
    if pa.types.is_struct(values.type):
        return [nulls], values.flatten()
    if pa.types.is_nested(values.type):
        lengths = pc.list_value_length(values).drop_null()
        return [nulls, _fixed_width_bytes(lengths)], [values.flatten()]
    if values.null_count == len(values):
        return [nulls], []
    if pa.types.is_primitive(values.type) or pa.types.is_decimal(values.type):
        return [nulls, _fixed_width_bytes(values.drop_null())], []
    strings = pa.concat_arrays([values.cast(pa.large_binary()).drop_null()])
    lengths = pc.binary_length(strings)
    content = strings.buffers()[2][: pc.sum(lengths).as_py()]
    return [nulls, _fixed_width_bytes(lengths), content], []


def _fixed_width_bytes(values: pa.Array) -> pa.Buffer | bytes:
    if not len(values):  # An empty array may have no buffer.
        return b""
    if pa.types.is_boolean(values.type):
        values = values.cast(pa.uint8())
    width = values.type.byte_width
    return values.buffers()[1].slice(values.offset * width, len(values) * width)
