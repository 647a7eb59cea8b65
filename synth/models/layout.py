"""All that a model knows of a table: one span a column, and rows as codes."""

from collections.abc import Mapping
from dataclasses import dataclass

from torch import Tensor

from synth.storage.stored import Stored

Wanted = Mapping[int, Tensor]
"""A condition: for some spans, by index, the chance (float32, one a code) that a code meets it."""


class Switch(Stored):
    """A span holds the code `unused` exactly when span `parent` holds one of `codes`."""

    parent: int
    codes: list[int]
    unused: int


@dataclass(frozen=True)
class Span:
    """One column as a choice among `size` codes.

    counts: (size,) float32, the training rows that hold each code.
    has_alpha: the codes are modes, and a scalar in (-1, 1) places the value within its mode.
    exact: (size,) bool for such a span: the modes that are one value, whose alpha is always 0.
    positions: (size,) float32 for ordered tokens: each one's value, NaN if it has none (null).
    switch: when a row has no use for this span. A model may enforce that, or simply learn it.
    is_target: whether this is the column that the user means to predict.
    """

    counts: Tensor
    has_alpha: bool = False
    exact: Tensor | None = None
    positions: Tensor | None = None
    switch: Switch | None = None
    is_target: bool = False

    @property
    def size(self) -> int:
        return len(self.counts)

    @property
    def spread(self) -> Tensor:
        """(size,) 0 for a mode that is one exact value, and 1 for any other code."""
        return self.counts.new_ones(self.size) if self.exact is None else 1 - self.exact.float()


@dataclass(frozen=True)
class Encoded:
    """codes: (rows, spans) int64. alphas: (rows, spans that have one) float32, in span order."""

    codes: Tensor
    alphas: Tensor

    @classmethod
    def of_codes(cls, codes: Tensor) -> "Encoded":
        return cls(codes, codes.new_zeros(len(codes), 0).float())

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Tensor | slice) -> "Encoded":
        return Encoded(self.codes[rows], self.alphas[rows])

    def to(self, device: str) -> "Encoded":
        return Encoded(self.codes.to(device), self.alphas.to(device))
