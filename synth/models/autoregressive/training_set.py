"""What a network learns from. A flat table is the case with no context."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from torch import Tensor

from synth.models.autoregressive.order import column_order
from synth.models.layout import Span


@dataclass(frozen=True)
class TrainingSet:
    """`codes` are (spans, rows), and `order` lists the spans as they are drawn.

    In a history or a database, a row comes with a context, such as its parent and the row before.
    `is_free` then marks the cells that the network draws. The others are given to it.
    `sharing` has, for each span, how many rows share one value of it, as siblings do a parent's.
    """

    spans: Sequence[Span]
    codes: Tensor
    order: Sequence[int]
    is_free: Tensor | None = None
    sharing: Tensor | None = None
    is_opening: bool = False
    """These are long histories' first rows. What they miss, every later row misses, and their gap
    is a small part of a family's. So they train up to its limit."""

    @classmethod
    def flat(cls, spans: Sequence[Span], codes: Tensor, lead: int | None = None) -> Self:
        return cls(spans, codes, column_order(spans, lead))

    def __len__(self) -> int:
        return self.codes.shape[1]

    @cached_property
    def drawn(self) -> list[int]:
        """The spans that are free in some row. Only those get a tower."""
        if self.is_free is None:
            return list(range(len(self.spans)))
        return self.is_free.any(1).nonzero()[:, 0].tolist()

    def rows(self, rows: Tensor) -> Self:
        return replace(
            self,
            codes=self.codes[:, rows],
            is_free=None if self.is_free is None else self.is_free[:, rows],
        )

    def to(self, device: str) -> Self:
        is_free = None if self.is_free is None else self.is_free.to(device)
        return replace(self, codes=self.codes.to(device), is_free=is_free)
