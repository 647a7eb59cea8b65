"""Train a network with given tokens, judged on families that it has not seen."""

import copy
import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from synth.models.autoregressive.batches import Batches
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
# The gap between two sets of families counts only beyond this many of its standard errors.
GAP_ERRORS = 2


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
    held, kept = _by_family(run.people, run)
    budget = Budget.of(len(kept), settings, run)
    live = TrainableGivenNetwork(spans, drawn, codes[:, kept], budget, run.seed).to(run.device)
    if len(kept) < LEAST_ROWS or not len(held):
        return live.trained()
    average = copy.deepcopy(live).requires_grad_(False)
    judge = _Judge(average, codes, is_scored, run.people, (held, kept), settings.max_gap)
    others = [each for each in live.parameters() if each is not live.layers]
    adam = torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=budget.decay, fused=True)
    muon, noise = Muon(live.layers, torch.float32), run.generator("dropout")
    batches = Batches(len(kept), budget.batch, 0, run)
    state: dict[str, Stateful] = {
        "live": live,
        "mean": average,
        "adam": adam,
        "muon": muon,
        "judge": judge,
    }
    for step in run.steps(budget.steps, {**state, "noise": noise}):
        pace = min((step + 1) / WARM_UP_STEPS, 1, 2 * (1 - run.fraction)) * budget.pace
        rows = kept[batches[step]]
        luck = torch.rand(len(rows), budget.width, generator=noise, device=run.device)
        dropout = (luck >= budget.dropout) / (1 - budget.dropout)
        live.zero_grad()
        loss = live(codes[:, rows], is_scored[:, rows], dropout).mean()
        (loss + budget.link_penalty * live.mix.abs().sum()).backward()
        adam.param_groups[0]["lr"] = ADAM_RATE * pace
        adam.step()
        muon.step(live.layers, torch.tensor(MUON_RATE * pace, device=run.device))
        moved = [each.detach() for each in live.parameters()]
        torch._foreach_lerp_(list(average.parameters()), moved, 8 / (step + 8))
        if (step + 1) % max(budget.steps // JUDGEMENTS, 1) == 0:
            run.report(judge(average), force=True)
            if judge.is_done:
                break
    else:
        run.report(judge(average), force=True)
    return judge.best.trained()


def _by_family(people: Tensor, run: Run) -> tuple[Tensor, Tensor]:
    """Shuffled validation and training rows."""
    families, people = people.unique(return_inverse=True)
    generator = run.generator("split")
    luck = torch.randperm(len(families), generator=generator, device=run.device)[people]
    rows = torch.randperm(len(people), generator=generator, device=run.device)
    share = min(VALIDATION_SHARE, MOST_JUDGED_ROWS / len(people))
    is_held = luck[rows] < min(max(share * len(families), 20), len(families) // 5)
    return rows[is_held], rows[~is_held]


class _Judge(nn.Module):
    """Keeps in `best` the weights with the least validation loss, until training families are
    likelier than others by more than `max_gap`: that gap is what membership inference feeds on."""

    least_loss: Tensor
    stale: Tensor

    def __init__(
        self,
        start: TrainableGivenNetwork,
        codes: Tensor,
        is_scored: Tensor,
        people: Tensor,
        sides: tuple[Tensor, Tensor],
        max_gap: float,
    ) -> None:
        super().__init__()
        self.best, self._max_gap = copy.deepcopy(start), max_gap
        judged = [rows[:MOST_JUDGED_ROWS] for rows in sides]
        self._sides = [(codes[:, r], is_scored[:, r], people[r]) for r in judged]
        self.register_buffer("least_loss", torch.tensor(torch.inf))
        self.register_buffer("stale", torch.tensor(0))
        self(start)

    @property
    def is_done(self) -> bool:
        return int(self.stale) >= PATIENCE

    @torch.no_grad()
    def forward(self, network: TrainableGivenNetwork) -> dict[str, float]:
        (validation, spread), (training, own_spread) = (
            _mean_and_error(network(codes, is_scored), people)
            for codes, is_scored, people in self._sides
        )
        gap = validation - training - GAP_ERRORS * math.hypot(spread, own_spread)
        self.stale += 1
        if gap > self._max_gap * validation and self.least_loss.isfinite():
            self.stale.fill_(PATIENCE)
        elif validation < self.least_loss:
            self.least_loss.fill_(validation)
            self.stale.zero_()
            self.best.load_state_dict(network.state_dict())
        return {"validation_loss": validation, "training_loss": training}


def _mean_and_error(losses: Tensor, people: Tensor) -> tuple[float, float]:
    """The error counts each family once, since its rows rise and fall together."""
    families, people = people.unique(return_inverse=True)
    mean = losses.mean()
    sums = losses.new_zeros(len(families)).index_add_(0, people, losses - mean)
    return float(mean), float(sums.norm()) / len(losses)
