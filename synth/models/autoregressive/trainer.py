"""Maximum likelihood, with Muon on the towers, AdamW on the rest, and a moving average."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor

from synth.models.autoregressive.batches import Batches, validation_split
from synth.models.autoregressive.budget import Budget
from synth.models.autoregressive.muon import Muon
from synth.models.autoregressive.network import Network
from synth.models.autoregressive.replay import replays
from synth.models.autoregressive.stopping import Judged, Stopper
from synth.models.autoregressive.trainable import TrainableNetwork
from synth.models.autoregressive.traits import fresh_cells
from synth.models.checkpoint import Stateful
from synth.models.device import fast_dtype, graphed
from synth.models.layout import Span
from synth.models.training import Run
from synth.spec.autoregressive import AutoregressiveSettings

ADAM_RATE = 0.015
MUON_RATE = 0.03
WARM_UP_STEPS = 10
AVERAGE_EVERY = 4
JUDGEMENTS = 12


def train(
    spans: Sequence[Span], codes: Tensor, settings: AutoregressiveSettings, seed: int, run: Run
) -> Network:
    held, kept = validation_split(len(codes), run)
    budget, training = Budget.of(len(kept), settings, run), codes[kept].T
    trainable = TrainableNetwork(spans, training, budget, seed).to(run.device)
    probes = min(max(len(held), 512), len(kept) // 2)
    training = training[trainable.spans]
    is_scored = training != trainable.unused[:, None]
    if run.people is not None:
        is_scored &= fresh_cells(training, run.people[kept])
    training, is_scored = _with_replays(spans, trainable, training, is_scored, probes, budget, run)
    learner = Learner(trainable, training, is_scored, budget, run.generator("dropout"))
    validation, probed = (
        Judged.of(codes[rows].T[trainable.spans], None if run.people is None else run.people[rows])
        for rows in (held, kept[len(kept) - probes :])
    )
    stopper = Stopper(learner.average, validation, probed, settings.max_gap)
    batches = Batches(training.shape[1], budget.batch, probes, run)
    _descend(learner, stopper, batches, budget.steps, run)
    return stopper.best.forward()


def _with_replays(
    spans: Sequence[Span],
    trainable: TrainableNetwork,
    codes: Tensor,
    is_scored: Tensor,
    probes: int,
    budget: Budget,
    run: Run,
) -> tuple[Tensor, Tensor]:
    """(slots, rows) codes with the replayed rows in front, and which cells the loss counts."""
    passes = budget.steps * budget.batch / codes.shape[1]
    slots = [spans[at] for at in trainable.spans.tolist()]
    again, after = replays(slots, trainable.order, codes[:, :-probes], passes, run)
    codes, is_scored = (torch.cat([own[:, again], own], 1) for own in (codes, is_scored))
    is_scored[:, : len(again)] &= trainable.order.argsort()[:, None] > after
    return codes, is_scored


class Learner:
    """A step takes its rows and rates from tensors, so that a GPU can replay it as a graph."""

    def __init__(
        self,
        trainable: TrainableNetwork,
        codes: Tensor,
        is_scored: Tensor,
        budget: Budget,
        generator: torch.Generator,
    ) -> None:
        self.average = copy.deepcopy(trainable).requires_grad_(False)
        self._trainable, self._codes, self._budget, self._generator = (
            trainable,
            codes,
            budget,
            generator,
        )
        self._dtype = fast_dtype(codes.device)
        self._is_scored = None if is_scored.all() else is_scored
        self._rows = codes.new_zeros(budget.batch)
        self._rate = torch.tensor(ADAM_RATE, device=codes.device)
        self._muon = Muon(trainable.layers, self._dtype)
        self._adam = torch.optim.AdamW(
            [each for each in trainable.parameters() if each is not trainable.layers],
            lr=self._rate,
            betas=(0.9, 0.99),
            weight_decay=budget.decay,
            fused=True,
            capturable=codes.is_cuda,
        )
        self._update = graphed(self._one_update, [generator])

    def state(self) -> dict[str, Stateful]:
        weights = {"live": self._trainable, "mean": self.average}
        return {**weights, "adam": self._adam, "muon": self._muon, "noise": self._generator}

    def step(self, step: int, rows: Tensor, pace: float) -> None:
        self._rows.copy_(rows)
        rate = ADAM_RATE * pace * self._budget.pace
        self._adam.param_groups[0]["lr"] = self._rate.fill_(rate)
        self._update()
        if step < 8 * AVERAGE_EVERY or step % AVERAGE_EVERY == 0:
            # About the last eighth of the steps so far.
            share = 8 / (step + 8) * (1 if step < 8 * AVERAGE_EVERY else AVERAGE_EVERY)
            live = [each.detach() for each in self._trainable.parameters()]
            torch._foreach_lerp_(list(self.average.parameters()), live, share)

    def _one_update(self) -> None:
        self._trainable.zero_grad()
        codes, network = self._codes.index_select(1, self._rows), self._trainable()
        logits = network.computing_in(self._dtype).logits(codes, self._dropout())
        # The L1 penalty closes the links from columns that tell nothing.
        penalty = network.mix.detach().sign() * self._trainable.link_costs
        penalty *= self._budget.link_penalty * self._budget.batch
        slopes = self._slopes(network, logits, codes)
        torch.autograd.backward([*logits, network.mix], [*slopes, penalty])
        self._adam.step()
        self._muon.step(self._trainable.layers, self._rate * (MUON_RATE / ADAM_RATE))

    def _slopes(self, network: Network, logits: list[Tensor], codes: Tensor) -> list[Tensor]:
        """The loss's gradient at the logits, softmax less one-hot, without forming the loss."""
        slopes = [each.detach().softmax(2) for each in logits]
        for slope, own in zip(slopes, codes[..., None].split(network.group_sizes), strict=True):
            slope.scatter_add_(2, own, slope.new_full((), -1).expand_as(own))
        if self._is_scored is not None:
            masks = self._is_scored.index_select(1, self._rows)[..., None].to(self._dtype)
            for slope, mask in zip(slopes, masks.split(network.group_sizes), strict=True):
                slope *= mask
        return slopes

    def _dropout(self) -> Tensor | None:
        """One mask for all columns: drawing one each would cost more than the products."""
        budget = self._budget
        if not budget.dropout:
            return None
        shape, device = (budget.batch, budget.width), self._codes.device
        kept = torch.rand(shape, generator=self._generator, device=device) > budget.dropout
        return kept.to(self._dtype) / (1 - budget.dropout)


def _descend(learner: Learner, stopper: Stopper, batches: Batches, steps: int, run: Run) -> None:
    """The rate warms up, holds, and falls to zero over the second half of the budget."""
    every = max(min(steps // JUDGEMENTS, batches.steps_before_probes), 1)

    def judge(done: int) -> None:
        saw_probes = done > batches.steps_before_probes
        run.report(stopper.judge(learner.average, saw_probes=saw_probes), force=True)

    for step in run.steps(steps, learner.state() | {"stopper": stopper}):
        pace = min((step + 1) / WARM_UP_STEPS, 1, 2 * (1 - run.fraction))
        learner.step(step, batches[step], pace)
        if (step + 1) % every == 0:
            judge(step + 1)
            if stopper.is_done:
                return
    if run.step % every:
        judge(run.step)
