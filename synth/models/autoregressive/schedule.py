"""How long training runs: its budget's steps, and longer while that still pays."""

import torch
from torch import Tensor, nn

from synth.models.autoregressive.hyperparameters import Hyperparameters

JUDGEMENTS = 12
WARM_UP_STEPS = 10


class Schedule(nn.Module):
    """The rate falls over the second half of the steps, so they can be doubled until then."""

    total: Tensor
    loss_at_a_quarter: Tensor

    def __init__(self, hyperparameters: Hyperparameters, steps_before_probes: int) -> None:
        super().__init__()
        self._budget, self._steps_before_probes = hyperparameters, steps_before_probes
        self.register_buffer("total", torch.tensor(hyperparameters.steps))
        self.register_buffer("loss_at_a_quarter", torch.tensor(-torch.inf))

    def steps(self) -> int:
        return int(self.total)

    @property
    def every(self) -> int:
        """The steps between two judgements. The first must come before any probe is seen."""
        return max(min(self.steps() // JUDGEMENTS, self._steps_before_probes), 1)

    def note(self, done: int, loss: float) -> None:
        """Take a judgement's loss, and go on for longer if the last doubling gained enough."""
        total, hyperparameters = self.steps(), self._budget
        if done <= total / 4:
            self.loss_at_a_quarter.fill_(loss)
        elif done <= total / 2 < done + self.every:
            if self.loss_at_a_quarter - loss > hyperparameters.min_gain * loss:
                self.total.fill_(min(2 * total, hyperparameters.max_steps))
            self.loss_at_a_quarter.fill_(loss)
