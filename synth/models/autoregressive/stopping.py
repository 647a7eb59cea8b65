"""When to stop, and which weights to keep.

The gap is how much likelier the model finds rows that it trained on (the probes) than rows that
it did not. It is what membership inference feeds on, and it passes a safe size well before the
validation loss stops falling, so it has a limit of its own. Below the limit it has a price, so that
training does not go on to gain a little and give away much.
"""

import copy

import torch
from torch import Tensor, nn

from synth.models.autoregressive.trainable import TrainableNetwork
from synth.models.device import fast_dtype

PATIENCE = 5
# Under this limit, a nat of gap is as bad as a nat of loss. Under a laxer one it counts for less.
EVEN_GAP = 0.04


class Stopper(nn.Module):
    """Keeps in `best` the weights with the least loss and priced gap, of those within the limit."""

    least_loss: Tensor
    chance_gap: Tensor
    stale: Tensor

    def __init__(
        self, start: TrainableNetwork, validation: Tensor, probes: Tensor, max_gap: float
    ) -> None:
        super().__init__()
        self.best = copy.deepcopy(start)
        self._validation, self._probes, self._max_gap = validation, probes, max_gap
        self.register_buffer("least_loss", torch.tensor(torch.inf))
        self.register_buffer("chance_gap", torch.tensor(0.0))
        self.register_buffer("stale", torch.tensor(0))
        self.judge(start, saw_probes=False)

    @property
    def is_done(self) -> bool:
        return int(self.stale) >= PATIENCE

    @torch.no_grad()
    def judge(self, trainable: TrainableNetwork, *, saw_probes: bool) -> dict[str, float]:
        """Measure `trainable`, and return its losses in nats a row."""
        network = trainable().computing_in(fast_dtype(self._probes.device))
        validation, training = (
            -network.log_prob(codes).sum(0).mean().item()
            for codes in (self._validation, self._probes)
        )
        if not saw_probes:
            # Two sets of rows differ by luck too. That part shows while neither has been seen.
            self.chance_gap.fill_(validation - training)
        gap = validation - training - float(self.chance_gap)
        cost = validation + gap * EVEN_GAP / self._max_gap
        self.stale += 1
        if gap > self._max_gap * validation:
            self.stale.fill_(PATIENCE)
        elif cost < self.least_loss:
            self.least_loss.fill_(cost)
            self.stale.zero_()
            self.best.load_state_dict(trainable.state_dict())
        return {"validation_loss": validation, "training_loss": validation - gap}
