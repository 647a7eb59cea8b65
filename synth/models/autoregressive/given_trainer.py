"""Train a network with given tokens, judged on families that it has not seen."""

import copy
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
    judge = _Judge(average, codes, is_scored, (held, kept), settings.max_gap)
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

    def forward(self, network: TrainableGivenNetwork) -> dict[str, float]:
        validation, training = self._losses(network)
        gap = validation - training - self._chance_gap
        self.stale += 1
        # One check past the limit does not end training: among few families it may be a wobble.
        if gap <= self._max_gap * validation and validation < self.least_loss:
            self.least_loss.fill_(validation)
            self.stale.zero_()
            self.best.load_state_dict(network.state_dict())
        return {"validation_loss": validation, "training_loss": training}

    @torch.no_grad()
    def _losses(self, network: TrainableGivenNetwork) -> list[float]:
        return [float(network(codes, is_scored).mean()) for codes, is_scored in self._sides]
