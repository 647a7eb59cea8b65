"""Real types for a table that is all text, such as a CSV file, judged on every row."""

from collections.abc import Iterable, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from synth.errors import InputError
from synth.parsing import arrow
from synth.parsing.inference import ambiguity, infer_readers, may_be_quantity
from synth.parsing.searches import Reader
from synth.parsing.texts import by_distinct, infinities, trimmed
from synth.spec.columns import ColumnSpec


class TextTypes:
    """A column gets a type only if all its cells fit it. Fitting judges those that stay text."""

    def __init__(self, blocks: Iterable[pa.Table], specs: Mapping[str, ColumnSpec]) -> None:
        columns = (dict(zip(block.column_names, block.columns, strict=True)) for block in blocks)
        found = infer_readers(columns, specs, is_exact=True)
        for name, readers in found.items():
            if len(readers) > 1 and may_be_quantity(specs[name]):
                raise InputError(ambiguity(name, readers))
        self._readers = {name: own[0] for name, own in found.items() if len(own) == 1}
        types = {name: reader.type for name, reader in self._readers.items()}
        self.schema = pa.schema(dict.fromkeys(specs, pa.string()) | types)

    def convert(self, block: pa.Table) -> pa.Table:
        """The block may hold only some of the columns."""
        names = block.column_names
        return pa.table([_converted(block[name], self._readers.get(name)) for name in names], names)


def _converted(column: pa.ChunkedArray, reader: Reader | None) -> pa.Array:
    texts = arrow.plain(column)
    if reader is None:
        return pc.if_else(pc.equal(trimmed(texts), ""), None, texts).cast(pa.string())
    values = by_distinct(texts, reader.read)
    if values.type == pa.float64() and values.null_count > texts.null_count:
        return pc.coalesce(values, infinities(trimmed(texts)))
    return values
