"""The trained model: one network or several, whose logits are averaged."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor, nn

from synth.models.autoregressive.network import Network

BLOCK_ROWS = 256


@dataclass(frozen=True)
class Committee:
    """Its members have the same slots, in the same order, and differ in their weights."""

    members: list[Network]

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Tensor]) -> Self:
        prefixes = map(_prefix, itertools.count())
        stored = itertools.takewhile(lambda prefix: f"{prefix}mix" in tensors, prefixes)
        return cls([Network.from_tensors(tensors, prefix) for prefix in stored])

    def tensors(self) -> dict[str, Tensor]:
        return {
            _prefix(at) + name: tensor
            for at, member in enumerate(self.members)
            for name, tensor in member.tensors().items()
        }

    def computing_in(self, dtype: torch.dtype) -> Self:
        return replace(self, members=[member.computing_in(dtype) for member in self.members])

    def with_priors_for(self, classes: int) -> Self:
        """A copy in which each of the first column's `classes` has priors of its own."""
        members = [
            replace(
                member, priors=[prior.detach().repeat(1, classes, 1) for prior in member.priors]
            )
            for member in self.members
        ]
        return replace(self, members=members)

    def log_prob(self, codes: Tensor) -> Tensor:
        """(slots, rows) codes to the log-probability of each."""
        return torch.cat([self._log_prob(block) for block in codes.split(BLOCK_ROWS, 1)], 1)

    def _log_prob(self, codes: Tensor) -> Tensor:
        first, votes = self.members[0], [member.logits(codes) for member in self.members]
        groups = zip(codes[..., None].split(first.group_sizes), *votes, strict=True)
        parts = [averaged(logits).log_softmax(2).gather(2, own)[..., 0] for own, *logits in groups]
        return torch.cat(parts) * (codes != first.unused[:, None])


class TrainableCommittee(nn.ModuleList):
    def forward(self) -> Committee:
        return Committee([member() for member in self])


def averaged(logits: list[Tensor]) -> Tensor:
    return logits[0].float() if len(logits) == 1 else torch.stack(logits).float().mean(0)


def _prefix(member: int) -> str:
    return f"member_{member}_" if member else ""
