"""One network's steps: Muon on the towers, AdamW on the rest, and a moving average."""

import copy
from typing import Any

import torch
from torch import Tensor

from synth.models.autoregressive.adam import AdamW
from synth.models.autoregressive.hyperparameters import Hyperparameters
from synth.models.autoregressive.muon import Muon
from synth.models.autoregressive.network import Network
from synth.models.autoregressive.trainable import TrainableNetwork
from synth.models.checkpoint import Stateful
from synth.models.device import fast_dtype, graphed

ADAM_RATE = 0.015
MUON_RATE = 0.03
AVERAGE_EVERY = 4


class _Loss(torch.autograd.Function):
    """A loss of which only the slopes are known. To hand them to `backward` would import SymPy."""

    @staticmethod
    def forward(context: Any, slopes: list[Tensor], *outputs: Tensor) -> Tensor:
        context.slopes = slopes
        return outputs[0].new_zeros(())

    @staticmethod
    def backward(context: Any, *_: Tensor) -> tuple[Tensor | None, ...]:
        return None, *context.slopes


class Learner:
    """A step takes its rows and rates from tensors, so that a GPU can replay it as a graph."""

    def __init__(
        self,
        trainable: TrainableNetwork,
        codes: Tensor,
        is_scored: Tensor,
        hyperparameters: Hyperparameters,
        generator: torch.Generator,
    ) -> None:
        self.average = copy.deepcopy(trainable).requires_grad_(False)
        self._trainable, self._codes, self._budget, self._generator = (
            trainable,
            codes,
            hyperparameters,
            generator,
        )
        self._dtype = fast_dtype(codes.device)
        self._is_scored = None if is_scored.all() else is_scored
        self._rows = codes.new_zeros(hyperparameters.batch, dtype=torch.long)
        self._rate = torch.tensor(ADAM_RATE, device=codes.device)
        self._muon = Muon(trainable.layers, self._dtype)
        # Listed once, since a walk through the modules costs as much as a product.
        self._weights: list[Tensor] = list(trainable.parameters())
        self._means: list[Tensor] = list(self.average.parameters())
        others = [each for each in self._weights if each is not trainable.layers]
        self._adam = AdamW(others, hyperparameters.decay)
        self._link_costs = trainable.link_costs * hyperparameters.link_penalty * len(self._rows)
        self._update = graphed(self._one_update, [generator])

    def state(self) -> dict[str, Stateful]:
        weights = {"live": self._trainable, "mean": self.average}
        return {**weights, "adam": self._adam, "muon": self._muon, "noise": self._generator}

    def step(self, step: int, rows: Tensor, pace: float) -> None:
        self._rows.copy_(rows)
        self._rate.fill_(ADAM_RATE * pace * self._budget.pace)
        self._update()
        if step < 8 * AVERAGE_EVERY or step % AVERAGE_EVERY == 0:
            # About the last eighth of the steps so far.
            share = 8 / (step + 8) * (1 if step < 8 * AVERAGE_EVERY else AVERAGE_EVERY)
            torch._foreach_lerp_(self._means, [each.detach() for each in self._weights], share)

    def _one_update(self) -> None:
        for each in self._weights:
            each.grad = None
        codes = self._codes.index_select(1, self._rows).long()
        network = self._trainable(self._dtype)
        logits = network.logits(codes, self._dropout())
        # The L1 penalty closes the links from columns that tell nothing.
        penalty = network.mix.detach().sign() * self._link_costs
        slopes = [*self._slopes(network, logits, codes), penalty]
        _Loss.apply(slopes, *logits, network.mix).backward()
        self._adam.step(self._rate)
        self._muon.step(self._trainable.layers, self._rate * (MUON_RATE / ADAM_RATE))

    def _slopes(self, network: Network, logits: list[Tensor], codes: Tensor) -> list[Tensor]:
        """The loss's gradient at the logits, softmax less one-hot, without forming the loss."""
        slopes = [each.detach().softmax(1) for each in logits]
        for slope, own in zip(slopes, network.targets(codes), strict=True):
            slope.scatter_add_(1, own, slope.new_full((), -1).expand_as(own))
        if self._is_scored is not None:
            masks = self._is_scored.index_select(1, self._rows)[:, None].to(self._dtype)
            for slope, mask in zip(slopes, masks.split(network.group_sizes), strict=True):
                slope *= mask
        return slopes

    def _dropout(self) -> Tensor | None:
        """One mask for all columns: drawing one each would cost more than the products."""
        hyperparameters = self._budget
        if not hyperparameters.dropout:
            return None
        shape, device = (hyperparameters.batch, hyperparameters.width), self._codes.device
        kept = torch.rand(shape, generator=self._generator, device=device) > hyperparameters.dropout
        return kept.to(self._dtype) / (1 - hyperparameters.dropout)
