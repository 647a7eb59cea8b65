"""CTGAN's condition vector and training-by-sampling, for a whole batch at once."""

import torch
from torch import Tensor, nn

from synth.models.draws import draw_indices
from synth.models.layout import Wanted
from synth.models.vectors import RowVectors


class Conditions(nn.Module):
    """A condition is one category of one discrete column, numbered across all of them.

    `spans`, `codes` and `slots` say which each is. With no discrete column, `width` is 0.
    Columns are picked uniformly, after `target_share` of the picks have gone to a discrete target.
    """

    slots: Tensor
    spans: Tensor
    codes: Tensor
    counts: Tensor
    column_chances: Tensor

    def __init__(self, vectors: RowVectors, target_share: float = 0.0) -> None:
        super().__init__()
        discrete = torch.tensor([not span.has_alpha and span.size > 1 for span in vectors.spans])
        slots = discrete[vectors.span_of_slot].nonzero()[:, 0]
        self.width = len(slots)
        self.sizes = {j: span.size for j, span in enumerate(vectors.spans) if discrete[j]}
        """Each discrete column's number of categories, by span."""
        spans = vectors.span_of_slot[slots]
        targets = discrete & torch.tensor([span.is_target for span in vectors.spans])
        favoured = target_share * targets.double()
        tables = {
            "column_chances": (favoured + (1 - favoured.sum()) / discrete.sum())[spans],
            "slots": slots,
            "spans": spans,
            "codes": slots - vectors.first_slot[spans],
            "counts": vectors.counts[slots],
        }
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)

    def shares(self, weights: Tensor) -> Tensor:
        """Each condition's chance, if its column's categories are picked by `weights`."""
        totals = weights.new_zeros(max(self.sizes) + 1).index_add_(0, self.spans, weights)
        return weights / totals[self.spans] * self.column_chances

    def for_generation(self, rows: int, rng: torch.Generator) -> Tensor | None:
        """(rows,) conditions at the categories' true frequencies; None with no discrete column."""
        if not self.width:
            return None
        return draw_indices(self.shares(self.counts).double().cumsum(0), rows, rng)

    def rarest_wanted(self, wanted: Wanted) -> int | None:
        """The discrete column whose condition the fewest rows meet, if any has a condition."""
        met = {
            span: float(self.counts[self.spans == span] @ chances)
            for span, chances in wanted.items()
            if span in self.sizes
        }
        return min(met, key=met.__getitem__, default=None)

    def meeting(self, span: int, chances: Tensor, rows: int, rng: torch.Generator) -> Tensor:
        """(rows,) conditions on one column, at true frequency times each code's chance."""
        own = (self.spans == span).nonzero()[:, 0]
        return own[draw_indices((self.counts[own] * chances).double().cumsum(0), rows, rng)]


class TrainingSampler:
    """Draws conditions, at log frequency if `by_log`, each with a training row that meets it.

    It holds row numbers, so it lives only as long as training does.
    """

    def __init__(self, conditions: Conditions, codes: Tensor, by_log: bool = True) -> None:
        self._rows = len(codes)
        self._unconditional = conditions.width == 0
        if self._unconditional:
            return
        sizes = conditions.sizes
        self._by_condition = torch.cat([codes[:, j].argsort(stable=True) for j in sizes])
        self._counts = torch.cat([codes[:, j].bincount(minlength=sizes[j]) for j in sizes])
        self._starts = self._counts.cumsum(0) - self._counts
        counts = self._counts.double()
        self._edges = conditions.shares(counts.log1p() if by_log else counts).cumsum(0)

    def draw(self, rows: int, rng: torch.Generator) -> tuple[Tensor | None, Tensor]:
        """(rows,) conditions, or None for a table with no discrete column, and (rows,) rows."""
        if self._unconditional:
            return None, torch.randint(self._rows, (rows,), generator=rng, device=rng.device)
        conditions = draw_indices(self._edges, rows, rng)
        draws = torch.randint(2**62, (rows,), generator=rng, device=rng.device)
        places = self._starts.take(conditions) + draws % self._counts.take(conditions)
        return conditions, self._by_condition.take(places)
