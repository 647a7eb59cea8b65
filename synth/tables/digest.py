"""A digest of what a table holds, whatever its files, row groups and compression."""

import hashlib

import pyarrow as pa
import pyarrow.compute as pc


class ContentDigest:
    """Feed it a table's blocks in order. Of a nested column, which is never released, only the
    nulls count."""

    def __init__(self, schema: pa.Schema) -> None:
        self._fields = repr([(field.name, str(field.type), field.nullable) for field in schema])
        # One hash each for nulls, lengths and bytes, so that it is no matter where a block ends.
        self._columns = [[hashlib.sha256() for _ in range(3)] for _ in schema]

    def update(self, block: pa.Table) -> pa.Table:
        """Add `block`, and hand it back for the next step of a stream."""
        for hashes, column in zip(self._columns, block.columns, strict=True):
            for chunk in column.chunks:
                for running, part in zip(hashes, _parts(chunk), strict=False):
                    running.update(part)
        return block

    def hexdigest(self) -> str:
        parts = [running.digest() for hashes in self._columns for running in hashes]
        return hashlib.sha256(self._fields.encode() + b"".join(parts)).hexdigest()


def _parts(values: pa.Array) -> list[pa.Buffer]:
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if isinstance(values, pa.ExtensionArray):
        values = values.storage
    nulls = _fixed_width_bytes(values.is_null())
    if pa.types.is_nested(values.type) or values.null_count == len(values):
        return [nulls]
    if pa.types.is_primitive(values.type) or pa.types.is_decimal(values.type):
        return [nulls, _fixed_width_bytes(values.drop_null())]
    strings = pa.concat_arrays([values.cast(pa.large_binary()).drop_null()])
    lengths = pc.binary_length(strings)
    return [nulls, _fixed_width_bytes(lengths), strings.buffers()[2][: pc.sum(lengths).as_py()]]


def _fixed_width_bytes(values: pa.Array) -> pa.Buffer:
    if pa.types.is_boolean(values.type):
        values = values.cast(pa.uint8())
    width = values.type.byte_width
    return values.buffers()[1].slice(values.offset * width, len(values) * width)
