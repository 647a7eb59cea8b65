"""The trained network, as plain weights.

    context_j = sum over earlier columns i of mix[j, i] * embedding_i(code_i)
    p(code_j | earlier columns) = softmax(outputs_j @ tower_j(context_j) + prior_j)

A column that is always given, such as a parent's, has an embedding and no tower.
Activations are (columns, rows, width), so that all towers run in one batched product.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional

from synth.models.layout import Span

NEVER = -1e4
"""The logit of a code that is never drawn: padding, and a switched span's unused code."""
WEIGHTS = ("layers", "biases", "embeddings", "outputs")


def size_groups(spans: Sequence[Span], among: Iterable[int]) -> list[list[int]]:
    """Spans of about one size, which are padded to the largest and handled together."""
    by_size = sorted(among, key=lambda at: spans[at].size)
    groups: list[list[int]] = []
    for at in by_size:
        if groups and spans[at].size <= 1.5 * spans[groups[-1][0]].size + 12:
            groups[-1].append(at)
        else:
            groups.append([at])
    return groups


@dataclass(frozen=True)
class Network:
    """A slot is a span's place once the groups are laid end to end, the drawn ones first.

    spans: (slots,) the span in each slot.  order: (slots,) the slots as they are filled.
    unused: (drawn,) the code that a switch forces, which costs nothing; -1 without a switch.
    mix: (drawn, slots).  layers: each (drawn, width, width).  biases: each (drawn, 1, width).
    For each group, embeddings: (columns, codes, width). For each drawn group, outputs of the same
    shape, and priors: (columns, 1, codes), or (columns, classes, codes) where each class of the
    first column drawn has its own.
    """

    spans: Tensor
    order: Tensor
    unused: Tensor
    mix: Tensor
    layers: list[Tensor]
    biases: list[Tensor]
    embeddings: list[Tensor]
    outputs: list[Tensor]
    priors: list[Tensor]

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Tensor], prefix: str) -> Self:
        def numbered(name: str) -> list[Tensor]:
            keys = (f"{prefix}{name}_{at}" for at in itertools.count())
            return [tensors[key] for key in itertools.takewhile(tensors.__contains__, keys)]

        single = {name: tensors[prefix + name] for name in ("spans", "order", "unused", "mix")}
        parts: dict[str, Any] = single | {name: numbered(name) for name in (*WEIGHTS, "priors")}
        return cls(**parts)

    def tensors(self) -> dict[str, Tensor]:
        flat: dict[str, Tensor] = {}
        for name in self.__dataclass_fields__:
            if isinstance(value := getattr(self, name), list):
                flat |= {f"{name}_{at}": tensor for at, tensor in enumerate(value)}
            else:
                flat[name] = value
        return flat

    def computing_in(self, dtype: torch.dtype) -> Self:
        """The same network with its products in `dtype`."""
        cast: dict[str, Any] = {
            name: [tensor.to(dtype) for tensor in getattr(self, name)] for name in WEIGHTS
        }
        return replace(self, mix=self.mix.to(dtype), **cast)

    @cached_property
    def group_sizes(self) -> list[int]:
        return [len(prior) for prior in self.priors]

    @cached_property
    def offsets(self) -> Tensor:
        """(slots, 1): where each slot's embeddings start once they are laid end to end."""
        sizes = torch.cat([self.order.new_full((len(e),), e.shape[1]) for e in self.embeddings])
        return (sizes.cumsum(0) - sizes)[:, None]

    def targets(self, codes: Tensor) -> tuple[Tensor, ...]:
        """Of (slots, rows) codes, each drawn group's as (columns, 1, rows)."""
        return codes[: len(self.mix), None].split(self.group_sizes)

    def towers(self, context: Tensor, slots: slice = slice(None)) -> Tensor:
        hidden = context
        for layer, bias in zip(self.layers, self.biases, strict=True):
            hidden = functional.silu(torch.baddbmm(bias[slots], hidden, layer[slots])).add_(hidden)
        # One unit scales all logits, which lets a tower sharpen its column in a few steps.
        return hidden * (hidden[..., :1] / 4).clamp(max=4).exp()

    def logits(self, codes: Tensor, dropout: Tensor | None = None) -> list[Tensor]:
        """(slots, rows) codes to one (columns, codes, rows) tensor a group.

        With the rows last, a softmax runs over many at once, which is four times as fast.
        """
        table = torch.cat([embedding.flatten(0, 1) for embedding in self.embeddings])
        embedded = _looked_up(table, codes + self.offsets)
        context = (self.mix @ embedded.flatten(1)).view(-1, *embedded.shape[1:])
        hidden = self.towers(context)
        if dropout is not None:
            hidden = hidden * dropout
        priors = self.priors
        if priors[0].shape[1] > 1:
            priors = [prior[:, codes[self.order[0]]] for prior in priors]
        heads = zip(priors, self.outputs, hidden.split(self.group_sizes), strict=True)
        return [
            torch.baddbmm(prior.to(own.dtype).mT, outputs, own.mT) for prior, outputs, own in heads
        ]


def _looked_up(table: Tensor, rows: Tensor) -> Tensor:
    """index_select's gradient is four times as fast on a CPU, but on a GPU it is not repeatable."""
    if table.is_cpu:
        return table.index_select(0, rows.flatten()).unflatten(0, rows.shape)
    return functional.embedding(rows, table)
