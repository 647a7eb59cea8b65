"""CTGAN's condition vector and training-by-sampling, for a whole batch at once."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from synth.models.vectors import RowVectors


class Conditions(nn.Module):
    """A condition is one category of one discrete column, numbered across all of them.

    `slots` gives each condition's slot. With no discrete column, `width` is 0.
    """

    slots: Tensor
    spans: Tensor
    counts: Tensor

    def __init__(self, vectors: RowVectors) -> None:
        super().__init__()
        discrete = torch.tensor([not span.has_alpha and span.size > 1 for span in vectors.spans])
        slots = discrete[vectors.span_of_slot].nonzero()[:, 0]
        self.width = len(slots)
        self.columns: list[int] = discrete.nonzero()[:, 0].tolist()
        self.register_buffer("slots", slots, persistent=False)
        self.register_buffer("spans", vectors.span_of_slot[slots], persistent=False)
        self.register_buffer("counts", vectors.counts[slots], persistent=False)

    def shares(self, weights: Tensor) -> Tensor:
        """Each condition's chance, if a column is picked uniformly and a category by `weights`."""
        totals = weights.new_zeros(self.columns[-1] + 1).index_add_(0, self.spans, weights)
        return weights / totals[self.spans] / len(self.columns)

    def for_generation(self, rows: int, rng: torch.Generator) -> Tensor | None:
        """(rows,) conditions at the categories' true frequencies; None with no discrete column."""
        if not self.width:
            return None
        return draw_indices(self.shares(self.counts).double().cumsum(0), rows, rng)

    def rarest_wanted(self, chances: Mapping[int, Tensor]) -> int | None:
        """The discrete column whose condition the fewest rows meet, if any has a condition."""
        met = {
            span: float(self.counts @ chances[span][self.slots])
            for span in self.columns
            if span in chances
        }
        return min(met, key=met.__getitem__, default=None)

    def meeting(self, chance: Tensor, rows: int, rng: torch.Generator) -> Tensor:
        """(rows,) conditions on one column, at true frequency times the (slots,) `chance`."""
        return draw_indices((self.counts * chance[self.slots]).double().cumsum(0), rows, rng)


class TrainingSampler:
    """Draws conditions at log frequency, each with a training row that meets it.

    It holds row numbers, so it lives only as long as training does.
    """

    def __init__(self, conditions: Conditions, slots: Tensor) -> None:
        self._rows = len(slots)
        self._unconditional = conditions.width == 0
        if self._unconditional:
            return
        columns = [slots[:, span] for span in conditions.columns]
        self._by_condition = torch.cat([column.argsort(stable=True).int() for column in columns])
        counts = slots.flatten().bincount(minlength=int(conditions.slots[-1]) + 1)
        self._counts = counts[conditions.slots]
        self._starts = self._counts.cumsum(0) - self._counts
        self._edges = conditions.shares(self._counts.double().log1p()).cumsum(0)

    def draw(self, rows: int, rng: torch.Generator) -> tuple[Tensor | None, Tensor]:
        """(rows,) conditions, or None for a table with no discrete column, and (rows,) rows."""
        if self._unconditional:
            return None, torch.randint(self._rows, (rows,), generator=rng, device=rng.device)
        conditions = draw_indices(self._edges, rows, rng)
        draws = torch.randint(2**62, (rows,), generator=rng, device=rng.device)
        places = self._starts[conditions] + draws % self._counts[conditions]
        return conditions, self._by_condition[places]


def draw_indices(edges: Tensor, count: int, rng: torch.Generator) -> Tensor:
    """Inverse-CDF draws from cumulative weights. Unlike `multinomial`, it never waits for a GPU."""
    uniform = torch.rand(count, generator=rng, device=edges.device, dtype=edges.dtype)
    return torch.searchsorted(edges, (1 - uniform) * edges[-1])
