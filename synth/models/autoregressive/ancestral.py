"""Ancestral sampling: one column at a time, for a block of rows at once."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from synth.models.autoregressive.conditionals import Conditionals
from synth.models.autoregressive.ensemble import Ensemble
from synth.models.layout import Span, Wanted

BLOCK_ROWS = 4096
GPU_BLOCK_ROWS = 65_536


class AncestralSampler:
    """Draws (rows, spans) codes whose columns are in the order of drawing."""

    def __init__(self, ensemble: Ensemble, spans: Sequence[Span]) -> None:
        first = ensemble.members[0]
        self.drawn_spans: list[int] = first.spans[first.order].tolist()
        self.spans = [spans[at] for at in self.drawn_spans]
        self._shared = Conditionals(ensemble, [span.size for span in self.spans])
        self._device = first.order.device
        self._experts = {
            code: AncestralSampler(expert, spans) for code, expert in ensemble.experts.items()
        }

    def blank(self, rows: int) -> Tensor:
        return torch.zeros(rows, len(self.spans), dtype=torch.long, device=self._device)

    def shift(self, place: int, logits: Tensor, only: int | None = None) -> None:
        """Add to the ensemble's priors of a column, for all rows or `only` one leading class."""
        classes = slice(None) if only is None else slice(only, only + 1)
        self._shared.shift(place, logits, classes)
        for code, expert in self._experts.items():
            if only in (None, code):
                expert.shift(place, logits)

    def chances(self, codes: Tensor, place: int) -> Tensor:
        """(rows, codes): p(column at `place` | the columns before it)."""
        sizes = [span.size for span in self.spans[:place]]
        if math.prod(sizes) < len(codes) / 2:
            # The first columns have fewer combinations than there are rows.
            strides = codes.new_tensor([math.prod(sizes[:at]) for at in range(place)])
            numbers = torch.arange(math.prod(sizes), device=codes.device)[:, None]
            every = self._softmax(numbers // strides % codes.new_tensor(sizes), place)
            chances = every.index_select(0, (codes[:, :place] * strides).sum(1))
        else:
            chances = self._softmax(codes, place)
        if switch := self.spans[place].switch:
            parent = codes[:, self.drawn_spans.index(switch.parent)]
            is_off = torch.isin(parent, parent.new_tensor(switch.codes))
            chances = chances * ~is_off[:, None]
            chances[:, switch.unused] = is_off
        return chances

    def fill(
        self, codes: Tensor, places: range, wanted: Wanted, generator: torch.Generator
    ) -> Tensor:
        """Draw the columns at `places`, each among its wanted codes. Returns each row's weight:
        the log of the chance that free draws would have fallen among them too."""
        weights = torch.zeros(len(codes), device=codes.device)
        size = BLOCK_ROWS if codes.is_cpu else GPU_BLOCK_ROWS
        for start in range(0, len(codes), size):
            block = codes[start : start + size]
            for place in places:
                chances = self.chances(block, place)
                if (allowed := wanted.get(self.drawn_spans[place])) is not None:
                    chances = chances * allowed
                    weights[start : start + size] += chances.sum(1).log()
                block[:, place] = pick(chances, generator)
        return weights

    def _softmax(self, codes: Tensor, place: int) -> Tensor:
        chances = self._shared.chances(codes, place)
        for code, expert in self._experts.items():
            if place and (is_own := codes[:, 0] == code).any():
                chances[is_own] = expert._softmax(codes[is_own], place)
        return chances


def shifted(chances: Tensor, logits: Tensor) -> Tensor:
    """What (rows, codes) chances become once `logits` are added to the priors."""
    chances = chances * logits.exp()
    return chances.div_(chances.sum(1, keepdim=True))


def pick(chances: Tensor, generator: torch.Generator) -> Tensor:
    """Inverse CDF with stratified uniforms, so that a block's shares stray less than by chance."""
    rows, device = len(chances), chances.device
    strata = torch.randperm(rows, generator=generator, device=device)
    spots = (strata + torch.rand(rows, generator=generator, device=device)) / rows
    running = chances.cumsum(1)
    # Short of the total, so that rounding cannot pass the last code that has any chance.
    spots = spots.clamp_(max=1 - 1e-6)[:, None] * running[:, -1:]
    return torch.searchsorted(running, spots, right=True)[:, 0].clamp_(max=chances.shape[1] - 1)
