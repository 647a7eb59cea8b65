"""One column at a time: its chances, given the columns before it."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from synth.models.autoregressive.ensemble import MEASURES, OPENING, Ensemble, averaged
from synth.models.autoregressive.network import Network

VECTOR_FLOATS = 16


class Conditionals:
    """A *place* is a span's turn in the order of drawing.

    `sizes` has the number of codes at each place. Without it, the padding's chances of 0 follow.
    """

    def __init__(self, ensemble: Ensemble, sizes: Sequence[int] | None = None) -> None:
        self._members = [_Columns(member, sizes) for member in ensemble.members]
        self._lifts = ensemble.lifts
        parts = {part: Conditionals(one, sizes) for part, one in ensemble.parts.items()}
        self._measures: Conditionals | None = parts.get(MEASURES)
        self.opening: Conditionals = parts.get(OPENING, self)
        """Those of a parent's first row."""

    def draws(self, place: int) -> bool:
        """False for a column that was given in every training row."""
        return place in self._drawing(place)[0].priors

    def shift(self, place: int, logits: Tensor, classes: slice = slice(None)) -> None:
        """Add to a column's priors, in the ensemble's own tensors."""
        for member in self._drawing(place):
            member.priors[place][: len(logits), classes] += logits[:, None]

    def chances(self, codes: Tensor, place: int) -> Tensor:
        """(rows, codes), from (rows, places) codes of which those before `place` are read."""
        if self._measures and self._measures.draws(place):
            return self._measures.chances(codes, place)
        chances = _softmax(averaged([one.logits(codes, place) for one in self._members]))
        if self._lifts is None or not len(own := self._lifts[self._lifts[:, 2] == place]):
            return chances
        given, wanted, _, lifted = own[:, :4].long().T
        shares = (codes[:, given] == wanted) * own[:, 4]
        floors = torch.zeros_like(chances).scatter_reduce(
            1, lifted.expand_as(shares), shares, "amax"
        )
        return raised(chances, floors)

    def _drawing(self, place: int) -> list["_Columns"]:
        measures = self._measures
        return measures._members if measures and measures.draws(place) else self._members


def _softmax(logits: Tensor) -> Tensor:
    """Of (rows, codes). Codes too few to fill a vector register are ten times as fast by column."""
    if logits.shape[1] < VECTOR_FLOATS:
        return logits.T.softmax(0).T.contiguous()
    return logits.softmax(1)


def raised(chances: Tensor, floors: Tensor) -> Tensor:
    """Each chance is at least its floor, and the others share what is left."""
    is_raised = floors > chances
    floors, others = floors * is_raised, chances * ~is_raised
    left = (1 - floors.sum(1, keepdim=True)).clamp(min=1e-3)
    both = floors + left * others / others.sum(1, keepdim=True).clamp(min=1e-12)
    return both / both.sum(1, keepdim=True)


class _Columns:
    """One network's weights, by place."""

    def __init__(self, network: Network, sizes: Sequence[int] | None) -> None:
        self.network, self.slots = network, network.order.tolist()
        embeddings, self.outputs, self.priors = (
            self._by_place(groups, sizes)
            for groups in (network.embeddings, network.outputs, [p.mT for p in network.priors])
        )
        self.table = torch.cat(list(embeddings.values()))
        lengths = torch.tensor([len(own) for own in embeddings.values()], device=self.table.device)
        self.offsets = lengths.cumsum(0) - lengths
        self.mix = network.mix[:, network.order]

    def logits(self, codes: Tensor, place: int) -> Tensor:
        slot, priors = self.slots[place], self.priors[place].T
        hidden = self.network.towers(self._context(codes, place)[None], slice(slot, slot + 1))[0]
        own = priors.index_select(0, codes[:, 0]) if place and len(priors) > 1 else priors[:1]
        return torch.addmm(own, hidden, self.outputs[place].T)

    def _context(self, codes: Tensor, place: int) -> Tensor:
        if place == 0:
            return self.table.new_zeros(len(codes), self.table.shape[1])
        earlier = codes[:, :place] + self.offsets[:place]
        weights = self.mix[self.slots[place], :place].expand_as(earlier)
        return functional.embedding_bag(earlier, self.table, mode="sum", per_sample_weights=weights)

    def _by_place(self, groups: Sequence[Tensor], sizes: Sequence[int] | None) -> dict[int, Tensor]:
        by_slot = [column for group in groups for column in group]
        return {
            place: by_slot[slot][: sizes[place] if sizes else None]
            for place, slot in enumerate(self.slots)
            if slot < len(by_slot)
        }
