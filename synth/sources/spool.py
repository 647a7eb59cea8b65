"""A source that is read once, into a temporary file, and given its types when all is seen."""

import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Self

import pyarrow as pa

from synth.parsing.schema import empty_table
from synth.sources.source import Source, check_limits

_COMPRESSED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


class Spool(Source):
    """Blocks, each with a schema of its own. The file has no name, so no other user can open
    it, and a killed process leaves no real rows behind. It is a source once `typed`."""

    def __init__(self, label: str, blocks: Iterable[pa.Table]) -> None:
        self._label, self.rows = label, 0
        self.schemas: list[pa.Schema] = []
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as this object)
        weakref.finalize(self, self._file.close)
        self._offsets = [0]
        for block in blocks:
            self.rows += block.num_rows
            subject = f"{label}, as far as it was read,"
            check_limits(subject, self.rows, block.num_columns, "Give a part of it.")
            with pa.ipc.new_stream(self._file, block.schema, options=_COMPRESSED) as writer:
                writer.write_table(block)
            self.schemas.append(block.schema)
            self._offsets.append(self._file.tell())
        self._file.flush()

    def typed(
        self,
        schema: pa.Schema,
        parse: Callable[[pa.Table], pa.Table] = lambda block: block,
        *,
        may_be_empty: bool = False,
    ) -> Self:
        """`parse` does what a cast cannot."""
        self.schema, self._parse = schema, parse
        if self.rows or not may_be_empty:
            self._check_size(self._label)
        return self

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        schema = self._chosen(columns)
        if not self.rows:
            return iter([empty_table(schema)])
        return (self._parse(block).cast(schema) for block in self.raw_blocks(schema.names))

    def raw_blocks(self, names: Sequence[str]) -> Iterator[pa.Table]:
        """Each block's columns of these names. One that the block lacks is null text."""
        for schema, start, end in zip(self.schemas, self._offsets, self._offsets[1:], strict=False):
            wanted = [schema.get_field_index(name) for name in names if name in schema.names]
            stored = os.pread(self._file.fileno(), end - start, start)
            options = pa.ipc.IpcReadOptions(included_fields=wanted or [0])
            block = pa.ipc.open_stream(stored, options=options).read_all()
            absent = pa.nulls(block.num_rows, pa.string())
            yield pa.table({n: block[n] if n in schema.names else absent for n in names})
