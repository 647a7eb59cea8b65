"""When to stop, and which weights to keep.

The gap is how much likelier the model finds rows that it trained on (the probes) than rows that
it did not. It is what membership inference feeds on, and it passes a safe size well before the
validation loss stops falling, so it has a limit of its own. Below the limit it has a price, so that
training does not go on to gain a little and give away much.

Two sets of rows also differ by luck, and with few people that is as large as the limit. A *twin*
then trains beside the model, on the validation rows in place of the probes. It has the same luck
and the opposite gap, so half of the difference between the two is the gap alone.
"""

import copy
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from synth.models.autoregressive.ensemble import Ensemble, TrainableEnsemble
from synth.models.device import fast_dtype

PATIENCE = 5
STEPS_BACK = 4
# An attack gains by the gap's nats. Where the context decides nearly every cell, a share of the
# loss would be less than luck, and would stop training before those cells are learned.
MIN_LOSS = 3.0
# An attack gains as the root of the gap, so the first nats of it are the dearest.
FIRST_GAP, FIRST_PRICE = 0.35, 0.9


class WeightedRows(NamedTuple):
    """(slots, rows) codes, and each row's or drawn cell's weight in their mean loss."""

    codes: Tensor
    weights: Tensor

    @classmethod
    def of(cls, codes: Tensor, is_free: Tensor | None, people: Tensor | None) -> Self:
        """Each person weighs the same, or one with many rows would decide when to stop.

        With a context, each row is new evidence. A history of a row or two would then weigh as
        much as a long one, and its luck would pass for a gap. So there each row weighs the same.
        """
        weights = torch.ones(codes.shape[1], device=codes.device)
        if people is not None and is_free is None:
            _, whose, rows = people.unique(return_inverse=True, return_counts=True)
            weights /= rows[whose]
        weights /= weights.sum()
        return cls(codes.long(), weights if is_free is None else weights * is_free)


class Allowance(NamedTuple):
    """The limit on the gap, as a share of the loss. Two networks that draw different cells of the
    same rows share one: the second counts the first's `loss` and `gap` beside its own."""

    max_gap: float
    min_loss: float = MIN_LOSS
    loss: float = 0.0
    gap: float = 0.0

    def limit(self, validation: float) -> float:
        own, both = (max(validation + other, self.min_loss) for other in (0, self.loss))
        return min(self.max_gap * own, self.max_gap * both - self.gap)

    def halved(self) -> "Allowance":
        """For the first of two networks, so that something is left for the second."""
        return self._replace(min_loss=self.min_loss / 2)


class EarlyStopping(nn.Module):
    """Keeps in `best` the weights with the least loss and priced gap, of those within the limit."""

    least_loss: Tensor
    kept_training_loss: Tensor
    chance_gap: Tensor
    kept_chance_gap: Tensor
    stale: Tensor

    def __init__(
        self,
        start: TrainableEnsemble,
        validation: WeightedRows,
        probes: WeightedRows,
        allowance: Allowance,
        is_unsteady: bool = False,
        *,
        to_limit: bool = False,
    ) -> None:
        """`is_unsteady`: so few people validate that one's loss can wobble past the limit.
        `to_limit`: keep the least training loss within the limit, whatever the gap's price."""
        super().__init__()
        self.best, self._is_unsteady = copy.deepcopy(start), is_unsteady
        self._validation, self._probes, self._allowance = validation, probes, allowance
        self._to_limit = to_limit
        self.register_buffer("least_loss", torch.tensor(torch.inf))
        self.register_buffer("kept_training_loss", torch.tensor(torch.inf))
        self.register_buffer("chance_gap", torch.tensor(0.0))
        self.register_buffer("kept_chance_gap", torch.tensor(0.0))
        self.register_buffer("stale", torch.tensor(0))
        self.judge(start, saw_probes=False)

    @property
    def is_done(self) -> bool:
        return int(self.stale) >= PATIENCE

    @torch.no_grad()
    def judge(
        self,
        trainable: TrainableEnsemble,
        twin: TrainableEnsemble | None = None,
        *,
        saw_probes: bool,
    ) -> dict[str, float]:
        """Measure `trainable`, and return its losses in nats a row."""
        validation, gap = self._measure(trainable())
        if not saw_probes:
            # While neither set has been seen, all of their difference is luck.
            self.chance_gap += gap
            gap = 0.0
        elif twin is not None:
            luck = (gap + self._measure(twin())[1]) / 2
            self.chance_gap += luck
            gap -= luck
        # Overfitting lowers the training loss. Where that is up too, the rate is still too high.
        self.stale += validation - gap < self.kept_training_loss
        if not self._offer(trainable, validation, gap):
            self._step_back(trainable)
            if not self._is_unsteady:
                self.stale.fill_(PATIENCE)
        return {"validation_loss": validation, "training_loss": validation - gap}

    def allows(self, ensemble: Ensemble) -> bool:
        """Whether weights that were changed after training are still within the limit."""
        validation, gap = self.measured(ensemble)
        return gap <= self._allowance.limit(validation)

    @torch.no_grad()
    def measured(self, ensemble: Ensemble) -> tuple[float, float]:
        """The validation loss and the gap of the weights that were kept."""
        self.chance_gap.copy_(self.kept_chance_gap)
        return self._measure(ensemble)

    def _measure(self, ensemble: Ensemble) -> tuple[float, float]:
        """The validation loss, and the gap."""
        ensemble = ensemble.computing_in(fast_dtype(self._probes.codes.device))
        validation, training = (
            -float((ensemble.log_prob(codes) * weights).sum())
            for codes, weights in (self._validation, self._probes)
        )
        return validation, validation - training - float(self.chance_gap)

    def _offer(self, trainable: TrainableEnsemble, validation: float, gap: float) -> bool:
        """Keep the weights if they are the best yet. False if they are past the limit."""
        if gap > (limit := self._allowance.limit(validation)):
            return False
        cost = validation + (-gap if self._to_limit else _price(gap, limit))
        if cost < self.least_loss:
            self.least_loss.fill_(cost)
            self.kept_training_loss.fill_(validation - gap)
            self.kept_chance_gap.copy_(self.chance_gap)
            self.stale.zero_()
            self.best.load_state_dict(trainable.state_dict())
        return True

    def _step_back(self, trainable: TrainableEnsemble) -> None:
        """A small table can pass the limit between two checks, so try the weights in between."""
        between = copy.deepcopy(trainable)
        for parts in range(STEPS_BACK + 1, 1, -1):
            for weights, best in zip(between.parameters(), self.best.parameters(), strict=True):
                weights.lerp_(best, 1 / parts)
            self.chance_gap.lerp_(self.kept_chance_gap, 1 / parts)
            if self._offer(between, *self._measure(between())):
                return


def _price(gap: float, limit: float) -> float:
    """In nats of loss. Past FIRST_GAP it is flat for a while, then rises towards the limit."""
    return FIRST_PRICE * min(gap, FIRST_GAP) + gap**3 / limit**2 if gap > 0 else 0.0
