"""Fit a mixture to noisy marginals.

    loss = sum over measured cells of (rows * p(cell) - count)^2 / (2 deviation^2)
           + independence * sum over columns of I(component; column)

The second term keeps columns independent wherever the counts do not say otherwise, and so keeps
the mixture from learning the noise.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from synth.models.marginals.model import Marginals
from synth.privacy.curator import Noisy
from synth.privacy.marginals import Clique

LEARNING_RATE = 0.1
FIRST_SPREAD = 0.5
# Smaller chances make denormal floats, which are very slow.
MIN_LOG = -25.0


class Mixture:
    """Columns are padded to one size, and one more is added that has a single code.

    Any marginal is then a stack of slabs, each a matrix of two columns at one code of a third,
    and all slabs are one batched product.
    """

    def __init__(
        self, model: Marginals, rows: int, independence: float, generator: torch.Generator
    ) -> None:
        self._sizes, self._rows, self._independence = [*model.sizes, 1], rows, independence
        tables = [*model.chances.split(model.sizes), torch.ones_like(model.chances[:1])]
        start = pad_sequence(tables, batch_first=True)
        self._is_code = pad_sequence([torch.ones_like(t[:, :1]) for t in tables], batch_first=True)
        shared = start[..., :1].clamp(min=1e-6).log().masked_fill(self._is_code == 0, -1e4)
        own = FIRST_SPREAD * torch.randn(start.shape, generator=generator, device=start.device)
        self._logits = [shared.requires_grad_(), own.requires_grad_()]
        self._optimizer = torch.optim.Adam(self._logits, LEARNING_RATE, betas=(0.9, 0.99))
        self._slabs = start.new_zeros(0, 4, dtype=torch.long)
        self._counts = self._precisions = start.new_zeros(0, start.shape[1], start.shape[1])

    def add(self, clique: Clique, measured: Noisy[np.ndarray]) -> None:
        order = np.argsort([-self._sizes[at] for at in clique], kind="stable")
        spare = [len(self._sizes) - 1] * (3 - len(clique))
        first, second, third = [clique[at] for at in order] + spare
        shape = [self._sizes[at] for at in (first, second, third)]
        counts = self._counts.new_tensor(measured.counts.transpose(order).reshape(shape))
        size = self._counts.shape[1]
        slabs = pad(counts.permute(2, 0, 1), (0, size - shape[1], 0, size - shape[0]))
        precisions = self._is_code[first] * self._is_code[second].T / measured.deviation**2
        places = [[first, second, third, code] for code in range(shape[2])]
        self._slabs = torch.cat([self._slabs, self._slabs.new_tensor(places)])
        self._counts = torch.cat([self._counts, slabs])
        self._precisions = torch.cat([self._precisions, precisions.expand_as(slabs)])

    def fit(self, steps: int, *, settle: bool = False) -> Tensor:
        """The mean squared error of a cell, in deviations: about 1 for a good fit."""
        for step in range(steps):
            self._optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - settle * step / steps)
            logs = self._logs()
            chances = logs.exp()
            error, shares = self._error(chances), chances.mean(2)
            information = (chances * logs).mean(2).sum() - (shares * shares.log()).sum()
            self._optimizer.zero_grad()
            (error / 2 + self._independence * information).backward()
            self._optimizer.step()
        return error.detach() / self._precisions.count_nonzero()

    def tables(self) -> list[Tensor]:
        """For each column, its chances as (codes, components)."""
        chances = self._logs().detach().exp()[:-1]
        return [table[:size] for table, size in zip(chances, self._sizes[:-1], strict=True)]

    def _logs(self) -> Tensor:
        shared, own = self._logits
        return (shared + own).log_softmax(1).clamp(min=MIN_LOG)

    def _error(self, chances: Tensor) -> Tensor:
        first, second, third, code = self._slabs.T
        left = chances.index_select(0, first) * chances[third, code][:, None]
        fitted = left @ chances.index_select(0, second).mT * (self._rows / chances.shape[2])
        return ((fitted - self._counts).square() * self._precisions).sum()
