"""The contract that every model keeps."""

from abc import ABC, abstractmethod

import torch
from torch import nn

from synth.models.layout import Encoded, Wanted
from synth.models.training import Run


class Model(nn.Module, ABC):
    """A distribution over encoded rows, built as `Model(spans, settings, seed)`.

    Its `state_dict` is all that is saved, so it holds what sampling needs and no training row.
    Building, fitting and sampling leave the global random state alone.
    """

    @abstractmethod
    def fit(self, data: Encoded, run: Run) -> None:
        """Learn from `data`. The model and the data are already on `run.device`."""

    @abstractmethod
    def sample(self, rows: int, generator: torch.Generator, wanted: Wanted) -> Encoded:
        """Try `rows` times, and return draws from p(row) * prod(wanted[j][code j]), normalised.

        With nothing wanted every try succeeds. `generator` is on the model's device.
        """


class LikelihoodModel(Model):
    @abstractmethod
    def log_prob(self, codes: torch.Tensor) -> torch.Tensor:
        """The exact log-probability of each row of codes."""


class CompletingModel(Model):
    @abstractmethod
    def draw_weighted(
        self, rows: int, generator: torch.Generator, wanted: Wanted
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Codes for rows that each have their own conditions, as (rows, codes) in `wanted`, and
        their log-weights. Weighted, a row's draws follow the distribution that `sample` gives."""


def keep_wanted(rows: Encoded, wanted: Wanted, generator: torch.Generator) -> Encoded:
    """Rejection: keep each row with its chance of meeting the condition."""
    if not wanted:
        return rows
    chance = torch.stack([wanted[j][rows.codes[:, j]] for j in wanted]).prod(0)
    return rows[torch.rand(len(rows), generator=generator, device=chance.device) < chance]
