"""p(row) = mean over components k of prod over columns j of p[k, j](code j)."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.quasirandom import SobolEngine

from synth.errors import InputError
from synth.models.base import CompletingModel, LikelihoodModel
from synth.models.draws import codes_at, draw_each
from synth.models.layout import Encoded, Span, Wanted
from synth.models.training import Run
from synth.spec.marginals import MarginalsSettings

BLOCK_ROWS = 8192


class Marginals(LikelihoodModel, CompletingModel):
    """chances: (all codes, components), each column's codes adding up to 1 in each component."""

    chances: Tensor

    def __init__(self, spans: Sequence[Span], settings: MarginalsSettings, seed: int) -> None:
        super().__init__()
        self.sizes, self.settings = [span.size for span in spans], settings
        shares = torch.cat([span.counts / span.counts.sum() for span in spans])
        self.register_buffer("chances", shares[:, None].repeat(1, settings.components))

    def fit(self, data: Encoded, run: Run) -> None:
        raise InputError("The marginals model learns from noisy counts only. Set epsilon.")

    def sample(self, rows: int, generator: torch.Generator, wanted: Wanted) -> Encoded:
        tables = [
            table.double() * wanted[j][:, None] if j in wanted else table.double()
            for j, table in enumerate(self.chances.split(self.sizes))
        ]
        log_weights = torch.stack([table.sum(0).log() for table in tables]).sum(0)
        if not rows or log_weights.max() == -math.inf:
            return Encoded.of_codes(self.chances.new_zeros(0, len(tables)).long())
        first, *points = _even_points(rows, len(tables) + 1, generator).T
        components = codes_at(log_weights.softmax(0)[None], first.new_zeros(rows), first)
        codes = [codes_at(t.T, components, at) for t, at in zip(tables, points, strict=True)]
        return Encoded.of_codes(torch.stack(codes, 1))

    def draw_weighted(
        self, rows: int, generator: torch.Generator, wanted: Wanted
    ) -> tuple[Tensor, Tensor]:
        """Exact: a component given the conditions, and then each column given both."""
        tables = self.chances.split(self.sizes)
        logits = self.chances.new_zeros(rows, self.settings.components)
        for j, chances in wanted.items():
            logits += (chances @ tables[j]).log()
        components = draw_each(logits.softmax(1), generator)
        weights = (table.T[components] * wanted.get(j, 1.0) for j, table in enumerate(tables))
        codes = torch.stack([draw_each(own, generator) for own in weights], 1)
        return codes, self.chances.new_zeros(rows)

    def log_prob(self, codes: Tensor) -> Tensor:
        tables = self.chances.log().split(self.sizes)

        def of_block(block: Tensor) -> Tensor:
            joint = block.new_zeros(len(block), self.settings.components, dtype=torch.float32)
            for table, column in zip(tables, block.T, strict=True):
                joint += table[column]
            return joint.logsumexp(1) - math.log(self.settings.components)

        return torch.cat([of_block(block) for block in codes.split(BLOCK_ROWS)])


def _even_points(rows: int, dimensions: int, generator: torch.Generator) -> Tensor:
    """Each row is uniform in the unit cube, and together they fill it more evenly than chance.

    The counts that the model was fitted to are noisy already, and this adds little more.
    """
    seed = int(torch.randint(2**62, (), generator=generator, device=generator.device))
    engine = SobolEngine(dimensions, scramble=True, seed=seed)
    return engine.draw(rows, dtype=torch.float64).to(generator.device)
