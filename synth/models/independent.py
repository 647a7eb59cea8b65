"""p(row) is the product of each column's own frequencies: the floor for every other model."""

from collections.abc import Sequence

import torch
from torch import Tensor

from synth.models.base import CompletingModel
from synth.models.draws import draw_each
from synth.models.layout import Encoded, Span, Wanted
from synth.models.training import Run
from synth.spec.baselines import IndependentSettings


class Independent(CompletingModel):
    counts: Tensor

    def __init__(self, spans: Sequence[Span], settings: IndependentSettings, seed: int) -> None:
        super().__init__()
        self._sizes = [span.size for span in spans]
        self.register_buffer("counts", torch.zeros(sum(self._sizes)))

    def fit(self, data: Encoded, run: Run) -> None:
        for _ in run.steps(1, {"model": self}):
            for counts, codes in zip(self.counts.split(self._sizes), data.codes.T, strict=True):
                counts.copy_(codes.bincount(minlength=len(counts)))
            run.report({"loss": torch.special.entr(self.counts / len(data)).sum()}, force=True)

    def sample(self, rows: int, generator: torch.Generator, wanted: Wanted) -> Encoded:
        weights = [
            counts * wanted.get(j, 1.0) for j, counts in enumerate(self.counts.split(self._sizes))
        ]
        if not rows or not all(column.any() for column in weights):
            return Encoded.of_codes(self.counts.new_zeros(0, len(weights)).long())
        codes = [column.multinomial(rows, True, generator=generator) for column in weights]
        return Encoded.of_codes(torch.stack(codes, 1))

    def draw_weighted(
        self, rows: int, generator: torch.Generator, wanted: Wanted
    ) -> tuple[Tensor, Tensor]:
        columns = enumerate(self.counts.split(self._sizes))
        weights = (counts.expand(rows, -1) * wanted.get(j, 1.0) for j, counts in columns)
        codes = torch.stack([draw_each(own, generator) for own in weights], 1)
        return codes, self.counts.new_zeros(rows)


build = Independent
