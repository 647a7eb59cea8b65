"""A digest of what a table holds, whatever its files, row groups and compression."""

import hashlib

import pyarrow as pa
import pyarrow.compute as pc


class ContentDigest:
    """Feed it a table's blocks in order."""

    def __init__(self, schema: pa.Schema) -> None:
        self._fields = repr([(field.name, str(field.type), field.nullable) for field in schema])
        # A hash for each part, so that it is no matter where a block ends.
        self._hashes = [[hashlib.sha256() for _ in _parts(pa.nulls(0, t))] for t in schema.types]

    def update(self, block: pa.Table) -> pa.Table:
        """Add `block`, and hand it back for the next step of a stream."""
        for hashes, column in zip(self._hashes, block.columns, strict=True):
            for chunk in column.chunks:
                for running, part in zip(hashes, _parts(chunk), strict=True):
                    running.update(part)
        return block

    def hexdigest(self, purpose: str = "") -> str:
        """The digest for one `purpose` cannot be worked out from that for another."""
        parts = (running.digest() for hashes in self._hashes for running in hashes)
        return hashlib.sha256((purpose + self._fields).encode() + b"".join(parts)).hexdigest()


def _parts(values: pa.Array) -> list[pa.Buffer | bytes]:
    """Its nulls, its fixed-width values or lengths, and its text; then each field's or item's."""
    if pa.types.is_dictionary(values.type):
        return _parts(values.dictionary_decode())
    if isinstance(values, pa.ExtensionArray):
        return _parts(values.storage)
    if isinstance(values, pa.MapArray):
        return _parts(values.cast(pa.list_(values.type.field(0))))
    nulls = _fixed_width_bytes(values.is_null())
    # `flatten` leaves out whatever the buffers still hold under a null.
    if pa.types.is_struct(values.type):
        return [nulls, b"", b"", *(part for field in values.flatten() for part in _parts(field))]
    if pa.types.is_nested(values.type):
        lengths = pc.list_value_length(values).drop_null()
        return [nulls, _fixed_width_bytes(lengths), b"", *_parts(values.flatten())]
    if values.null_count == len(values):
        return [nulls, b"", b""]
    if pa.types.is_primitive(values.type) or pa.types.is_decimal(values.type):
        return [nulls, _fixed_width_bytes(values.drop_null()), b""]
    strings = pa.concat_arrays([values.cast(pa.large_binary()).drop_null()])
    lengths = pc.binary_length(strings)
    return [nulls, _fixed_width_bytes(lengths), strings.buffers()[2][: pc.sum(lengths).as_py()]]


def _fixed_width_bytes(values: pa.Array) -> pa.Buffer | bytes:
    if not len(values):  # An empty array may have no buffer.
        return b""
    if pa.types.is_boolean(values.type):
        values = values.cast(pa.uint8())
    width = values.type.byte_width
    return values.buffers()[1].slice(values.offset * width, len(values) * width)
