"""The trained model: one network or several, whose logits are averaged."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import torch
from torch import Tensor, nn

from synth.models.autoregressive.network import Network
from synth.models.autoregressive.order import MAX_CLASSES

BLOCK_ROWS = 256
MAIN, OPENING, MEASURES = "", "opening_", "measures_"
"""What the names of each part's tensors start with."""


@dataclass(frozen=True)
class Ensemble:
    """Its members have the same slots, in the same order, and differ in their weights.

    An expert takes over the later columns in the rows of one class of the first column drawn.
    In long histories, `parts` draw the first rows (OPENING) and later rows' measures (MEASURES).
    """

    members: list[Network]
    experts: Mapping[int, "Ensemble"] = field(default_factory=dict)
    parts: Mapping[str, "Ensemble"] = field(default_factory=dict)
    lifts: Tensor | None = None
    """With a context, (lifts, 5): a given place and code, a drawn place and code, and its share."""

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Tensor], prefix: str = "") -> Self:
        prefixes = (prefix + _member_prefix(at) for at in itertools.count())
        stored = itertools.takewhile(lambda own: f"{own}mix" in tensors, prefixes)
        experts = {
            code: cls.from_tensors(tensors, own)
            for code in range(MAX_CLASSES)
            if f"{(own := prefix + _expert_prefix(code))}mix" in tensors
        }
        parts = {
            part: cls.from_tensors(tensors, prefix + part)
            for part in (OPENING, MEASURES)
            if f"{prefix}{part}mix" in tensors
        }
        members = [Network.from_tensors(tensors, own) for own in stored]
        return cls(members, experts, parts, tensors.get(f"{prefix}lifts"))

    def tensors(self) -> dict[str, Tensor]:
        parts = {_member_prefix(at): one.tensors() for at, one in enumerate(self.members)}
        parts |= {_expert_prefix(code): one.tensors() for code, one in self.experts.items()}
        parts |= {part: one.tensors() for part, one in self.parts.items()}
        parts[""] |= {} if self.lifts is None else {"lifts": self.lifts}
        return {prefix + name: own[name] for prefix, own in parts.items() for name in own}

    @property
    def lead(self) -> int:
        """The span that is drawn first."""
        return int(self.members[0].spans[self.members[0].order[0]])

    def computing_in(self, dtype: torch.dtype) -> Self:
        return replace(self, members=[member.computing_in(dtype) for member in self.members])

    def with_priors_for(self, classes: int) -> "Ensemble":
        """A copy in which each of the first column's `classes` has priors of its own."""
        members = [
            replace(member, priors=[prior.repeat(1, classes, 1) for prior in member.priors])
            for member in self.members
        ]
        return Ensemble(members, {c: one.with_priors_for(1) for c, one in self.experts.items()})

    def log_prob(self, codes: Tensor) -> Tensor:
        """(slots, rows) codes to the log-probability of each drawn one."""
        shared = torch.cat([self._log_prob(block) for block in codes.split(BLOCK_ROWS, 1)], 1)
        order = self.members[0].order
        for code, expert in self.experts.items():
            if len(rows := (codes[order[0]] == code).nonzero()[:, 0]):
                shared[order[1:, None], rows] = expert.log_prob(codes[:, rows])[order[1:]]
        return shared

    def _log_prob(self, codes: Tensor) -> Tensor:
        first, votes = self.members[0], [member.logits(codes) for member in self.members]
        groups = zip(first.targets(codes), *votes, strict=True)
        parts = [averaged(logits).log_softmax(1).gather(1, own)[:, 0] for own, *logits in groups]
        return torch.cat(parts) * (codes[: len(first.unused)] != first.unused[:, None])


class TrainableEnsemble(nn.ModuleList):
    def forward(self) -> Ensemble:
        return Ensemble([member() for member in self])


def averaged(logits: list[Tensor]) -> Tensor:
    return logits[0].float() if len(logits) == 1 else torch.stack(logits).float().mean(0)


def _member_prefix(member: int) -> str:
    return f"member_{member}_" if member else ""


def _expert_prefix(code: int) -> str:
    return f"class_{code}_"
