"""A source whose written dates and amounts are read as what they stand for."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from synth.encoding.forms import Forms
from synth.sources.source import Source


def typed_source(source: Source, forms: Forms) -> Source:
    return _TypedSource(source, forms) if forms.steps else source


class _TypedSource(Source):
    def __init__(self, written: Source, forms: Forms) -> None:
        self._written, self._forms = written, forms
        self.rows, self.schema = written.rows, forms.typed_schema(written.schema)

    def blocks(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        names = self._chosen(columns).names
        for block in self._written.blocks(list(dict.fromkeys(map(self._forms.source_name, names)))):
            yield self._forms.read(block).select(names)
