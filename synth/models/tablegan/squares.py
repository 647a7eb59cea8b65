"""Encoded rows as square images: each code and each alpha is one cell in [-1, 1]."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from synth.errors import InputError
from synth.models.layout import Encoded, Span
from synth.models.plain_gan import matching_line
from synth.models.vectors import check_finite

SIDES = (4, 8, 16, 24, 32)


class Squares(nn.Module):
    """A span has a cell for its code, if it has a choice of them, and then one for its alpha.

    cuts: for each span in turn, the scores (cells before their tanh) at which its code steps up.
    line: (2, alphas), the scale and the shift of each alpha's score.
    """

    cuts: Tensor
    line: Tensor
    spread: Tensor

    def __init__(self, spans: Sequence[Span]) -> None:
        super().__init__()
        self.spans, self.sizes = list(spans), [span.size for span in spans]
        self.code_cells: dict[int, int] = {}
        self.alpha_cells: dict[int, int] = {}
        used = 0
        for at, span in enumerate(spans):
            if span.size > 1:
                self.code_cells[at], used = used, used + 1
            if span.has_alpha:
                self.alpha_cells[at], used = used, used + 1
        if used > SIDES[-1] ** 2:
            raise InputError(
                f"The table's columns need {used:,} cells, and tablegan's largest square has "
                f"{SIDES[-1] ** 2:,}. Drop columns, or use the autoregressive model."
            )
        self.used = used
        self.side = next(side for side in SIDES if side**2 >= used)
        halfway = [_scaled(torch.arange(size - 1) + 0.5, size).atanh() for size in self.sizes]
        self.register_buffer("cuts", torch.cat(halfway))
        self.register_buffer("line", torch.tensor([[1.0], [0]]).repeat(1, len(self.alpha_cells)))
        self.register_buffer("spread", torch.cat([s.spread for s in spans]), persistent=False)

    def cells(self, rows: Encoded) -> Tensor:
        """(rows, side^2), padded with zeros."""
        cells = rows.alphas.new_zeros(len(rows), self.side**2)
        for at, cell in self.code_cells.items():
            cells[:, cell] = _scaled(rows.codes[:, at], self.sizes[at])
        cells[:, list(self.alpha_cells.values())] = rows.alphas
        return cells

    def rows(self, scores: Tensor) -> Encoded:
        check_finite(scores)
        cuts, spread = self._cuts_by_span(), self.spread.split(self.sizes)
        codes = scores.new_zeros(len(scores), len(self.sizes), dtype=torch.int64)
        for at, cell in self.code_cells.items():
            codes[:, at] = torch.bucketize(scores[:, cell].contiguous(), cuts[at])
        alphas = (self._of_alphas(scores) * self.line[0] + self.line[1]).tanh()
        for column, at in enumerate(self.alpha_cells):
            alphas[:, column] *= spread[at][codes[:, at]]
        return Encoded(codes, alphas)

    def match(self, scores: Tensor, data: Encoded) -> None:
        """Set the cuts and the line so that these generated scores have the marginals of `data`."""
        cuts = self._cuts_by_span()
        for at, cell in self.code_cells.items():
            below = data.codes[:, at].bincount(minlength=self.sizes[at]).cumsum(0)[:-1]
            cuts[at].copy_(scores[:, cell].quantile(below / len(data)))
        line = matching_line(self.spans, self._of_alphas(scores), self.rows(scores).codes, data)
        self.line.copy_(torch.stack(line))

    def _of_alphas(self, scores: Tensor) -> Tensor:
        return scores[:, list(self.alpha_cells.values())]

    def _cuts_by_span(self) -> Sequence[Tensor]:
        return self.cuts.split([size - 1 for size in self.sizes])


def _scaled(codes: Tensor, size: int) -> Tensor:
    return 2 * codes / (size - 1) - 1
