"""Train a network with given tokens, judged on families that it has not seen."""

import copy
import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from synth.models.autoregressive.batches import Batches, needs_twin
from synth.models.autoregressive.budget import Budget
from synth.models.autoregressive.given import GivenNetwork, TrainableGivenNetwork
from synth.models.autoregressive.learner import ADAM_RATE, MUON_RATE
from synth.models.autoregressive.model import LEAST_ROWS
from synth.models.autoregressive.muon import Muon
from synth.models.autoregressive.schedule import JUDGEMENTS, WARM_UP_STEPS
from synth.models.autoregressive.stopping import PATIENCE
from synth.models.checkpoint import Stateful
from synth.models.layout import Span
from synth.models.training import Run
from synth.spec.autoregressive import AutoregressiveSettings

VALIDATION_SHARE = 0.1
MOST_JUDGED_ROWS = 4096


def train_given(
    spans: Sequence[Span],
    codes: Tensor,
    is_scored: Tensor,
    drawn: list[int],
    settings: AutoregressiveSettings,
    run: Run,
) -> GivenNetwork:
    """From (slots, rows) codes on the run's device. `run.people` numbers the families."""
    assert run.people is not None
    rows, folds = _by_family(run.people, run)
    held, kept = rows[folds == 0], rows[folds != 0]
    budget = Budget.of(len(kept), settings, run)

    def learner(own: Tensor) -> _Learner:
        live = TrainableGivenNetwork(spans, drawn, codes[:, own], budget, run.seed).to(run.device)
        return _Learner(live, own, budget, run)

    learners, probes = [learner(kept)], kept
    if len(kept) < LEAST_ROWS or not len(held):
        return learners[0].average.trained()
    twins_rows = rows[folds != 1]
    if needs_twin(len(run.people[held].unique()), len(kept)) and len(twins_rows) >= budget.batch:
        learners, probes = [*learners, learner(twins_rows)], rows[folds == 1]
    averages = [one.average for one in learners]
    judge = _Judge(averages[0], codes, is_scored, (held, probes), settings.max_gap)
    state = {
        f"{k} {at}": part for at, one in enumerate(learners) for k, part in one.state().items()
    }
    for step in run.steps(budget.steps, state | {"judge": judge}):
        for one in learners:
            one.step(step, codes, is_scored)
        if (step + 1) % max(budget.steps // JUDGEMENTS, 1) == 0:
            run.report(judge(*averages), force=True)
            if judge.is_done:
                break
    else:
        run.report(judge(*averages), force=True)
    return judge.best.trained()


def _by_family(people: Tensor, run: Run) -> tuple[Tensor, Tensor]:
    """The rows, shuffled, and the fold of each: 0 for the validation families, and 1 for as many
    others, which a twin holds out in their place."""
    families, people = people.unique(return_inverse=True)
    generator = run.generator("split")
    luck = torch.randperm(len(families), generator=generator, device=run.device)[people]
    rows = torch.randperm(len(people), generator=generator, device=run.device)
    share = min(VALIDATION_SHARE, MOST_JUDGED_ROWS / len(people))
    held = min(max(math.ceil(share * len(families)), 20), len(families) // 5)
    return rows, luck[rows] // held if held else torch.ones_like(rows)


class _Learner:
    """One network's steps on its `rows`, and the moving average of its weights."""

    def __init__(self, live: TrainableGivenNetwork, rows: Tensor, budget: Budget, run: Run) -> None:
        self.average = copy.deepcopy(live).requires_grad_(False)
        self._live, self._rows, self._budget, self._run = live, rows, budget, run
        others = [each for each in live.parameters() if each is not live.layers]
        decay = budget.decay
        self._adam = torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=decay, fused=True)
        self._muon, self._noise = Muon(live.layers, torch.float32), run.generator("dropout")
        self._batches = Batches(len(rows), budget.batch, 0, run)

    def state(self) -> dict[str, Stateful]:
        weights = {"live": self._live, "mean": self.average}
        return {**weights, "adam": self._adam, "muon": self._muon, "noise": self._noise}

    def step(self, step: int, codes: Tensor, is_scored: Tensor) -> None:
        live, budget, device = self._live, self._budget, self._run.device
        pace = min((step + 1) / WARM_UP_STEPS, 1, 2 * (1 - self._run.fraction)) * budget.pace
        rows = self._rows[self._batches[step]]
        luck = torch.rand(len(rows), budget.width, generator=self._noise, device=device)
        dropout = (luck >= budget.dropout) / (1 - budget.dropout)
        live.zero_grad()
        loss = live(codes[:, rows], is_scored[:, rows], dropout).mean()
        (loss + budget.link_penalty * live.mix.abs().sum()).backward()
        self._adam.param_groups[0]["lr"] = ADAM_RATE * pace
        self._adam.step()
        self._muon.step(live.layers, torch.tensor(MUON_RATE * pace, device=device))
        moved = [each.detach() for each in live.parameters()]
        torch._foreach_lerp_(list(self.average.parameters()), moved, 8 / (step + 8))


class _Judge(nn.Module):
    """Keeps in `best` the weights with the least validation loss, of those under which training
    families are at most `max_gap` likelier than others: membership inference feeds on that gap."""

    least_loss: Tensor
    stale: Tensor

    def __init__(
        self,
        start: TrainableGivenNetwork,
        codes: Tensor,
        is_scored: Tensor,
        sides: tuple[Tensor, Tensor],
        max_gap: float,
    ) -> None:
        super().__init__()
        self.best, self._max_gap = copy.deepcopy(start), max_gap
        judged = [rows[:MOST_JUDGED_ROWS] for rows in sides]
        self._sides = [(codes[:, r], is_scored[:, r]) for r in judged]
        # Two sets of families differ by luck too. That part shows before either is trained on.
        validation, training = self._losses(start)
        self._chance_gap = validation - training
        self.register_buffer("least_loss", torch.tensor(torch.inf))
        self.register_buffer("stale", torch.tensor(0))
        self(start)

    @property
    def is_done(self) -> bool:
        return int(self.stale) >= PATIENCE

    def forward(
        self, network: TrainableGivenNetwork, twin: TrainableGivenNetwork | None = None
    ) -> dict[str, float]:
        """A `twin` has trained on the first side and not the second, so its gap is the opposite."""
        validation, training = self._losses(network)
        gap = validation - training - self._chance_gap
        if twin is not None:
            seen, unseen = self._losses(twin)
            gap = (validation - training + unseen - seen) / 2
        self.stale += 1
        # One check past the limit does not end training: among few families it may be a wobble.
        if gap <= self._max_gap * validation and validation < self.least_loss:
            self.least_loss.fill_(validation)
            self.stale.zero_()
            self.best.load_state_dict(network.state_dict())
        return {"validation_loss": validation, "training_loss": validation - gap}

    @torch.no_grad()
    def _losses(self, network: TrainableGivenNetwork) -> list[float]:
        return [float(network(codes, is_scored).mean()) for codes, is_scored in self._sides]
