"""One column's way from the source's form to a plain one, and back."""

from abc import abstractmethod
from functools import cached_property

import numpy as np
import pyarrow as pa

from synth.parsing.schema import bare_field, deserialized, serialized
from synth.storage.stored import Stored

Column = tuple[pa.Field, pa.ChunkedArray | pa.Array]


def stored_field(field: pa.Field) -> str:
    return serialized(pa.schema([bare_field(field)]))


class Step(Stored):
    """`source` is the column's field before the step, as `stored_field` gives it."""

    source: str

    @cached_property
    def field(self) -> pa.Field:
        return deserialized(self.source).field(0)

    @property
    def name(self) -> str:
        return str(self.field.name)

    @property
    def typed_names(self) -> list[str]:
        return [self.name]

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def applies_to(self, kind: pa.DataType) -> bool:
        """Whether a column of this type is still to be read."""

    @abstractmethod
    def read(self, column: pa.ChunkedArray) -> list[Column]: ...

    @abstractmethod
    def write(self, typed: pa.Table, rng: np.random.Generator) -> Column:
        """`typed` holds those of `typed_names` that were not dropped."""

    def plainly(self, text: str) -> str:
        """A value in a condition, spelt as for the typed column."""
        return text
