"""What every training loop shares: its budget, its progress reports and its checkpoints."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import torch
from torch import Tensor

from synth.errors import TrainingError
from synth.models.checkpoint import Checkpoint, Stateful
from synth.progress import OnProgress, Progress
from synth.seeds import derive_seed

REPORT_SECONDS = 0.5
MIN_CURVE_POINTS = 100

Step = Callable[[], dict[str, Tensor]]
"""One step of training, which returns its losses."""


@dataclass
class Run:
    """One training run. A model loops over `steps(...)` and calls `report(...)` in each step."""

    seed: int = 0
    device: str = "cpu"
    epochs: int | None = None
    max_seconds: float = math.inf
    on_progress: OnProgress | None = None
    checkpoint: Checkpoint | None = None
    people: Tensor | None = None
    """Whose each row is, where one person may have several."""

    step: int = field(default=0, init=False)
    fraction: float = field(default=0.0, init=False)
    """How much of the budget is spent: of the steps or of the time, whichever is further on."""
    _reported_at: float = field(default=-math.inf, init=False)
    _stride: int = field(default=1, init=False)

    def people_of(self, rows: Tensor) -> Tensor | None:
        return None if self.people is None else self.people[rows]

    def generator(self, purpose: str) -> torch.Generator:
        return torch.Generator(self.device).manual_seed(derive_seed(self.seed, purpose))

    def order(self, count: int, purpose: str) -> Tensor:
        """A shuffle that is the same on every device, so that a run can resume on another."""
        generator = torch.Generator().manual_seed(derive_seed(self.seed, purpose))
        return torch.randperm(count, generator=generator).to(self.device)

    def luck(self, count: int, purpose: str) -> Tensor:
        """Uniform draws that are the same on every device."""
        generator = torch.Generator().manual_seed(derive_seed(self.seed, purpose))
        return torch.rand(count, generator=generator).to(self.device)

    def as_begun(self, name: str, number: int) -> int:
        """`number`, or in a resumed run what it was on the device where the run began."""
        return self.checkpoint.first_value(name, number) if self.checkpoint else number

    def steps(self, total: int | Callable[[], int], state: Mapping[str, Stateful]) -> Iterator[int]:
        """Count to `total`, which may grow, or until time is up. `state` is checkpointed, and
        resumed from."""
        self.step, spent = self.checkpoint.restore(state) if self.checkpoint else (0, 0.0)
        started = time.monotonic() - spent
        self.fraction, last = 0.0, total if callable(total) else lambda: total
        while self.step < last() and (spent < self.max_seconds or self.step == 0):
            done = max(self.step / last(), spent / self.max_seconds)
            self.fraction = min(1.0, max(self.fraction, done))
            yield self.step
            self.step += 1
            spent = time.monotonic() - started
            if self.checkpoint:
                self.checkpoint.save_if_due(state, self.step, spent)

    def repeat(self, step: Step, total: int, state: Mapping[str, Stateful]) -> None:
        """The whole loop, for a model whose steps are all alike."""
        losses: dict[str, Tensor] = {}
        for done in self.steps(total, state):
            losses = step()
            # It doubles as the run goes on, since the clock may end the run at any step.
            self._stride = 1 << (done // (2 * MIN_CURVE_POINTS)).bit_length()
            self.report(losses, force=done % self._stride == 0)
        if losses:
            self.report(losses, force=True)

    def report(self, losses: Mapping[str, Tensor | float], force: bool = False) -> None:
        """Pass losses on now and then. Reading one waits for the device, so most calls do not."""
        now = time.monotonic()
        if not force and now - self._reported_at < REPORT_SECONDS:
            return
        self._reported_at = now
        values = {name: torch.as_tensor(loss).item() for name, loss in losses.items()}
        if not all(map(math.isfinite, values.values())):
            raise TrainingError(
                f"Training diverged at step {self.step}. Lower the learning_rate option."
            )
        if self.on_progress:
            self.on_progress(Progress(self.fraction, self.step, values, self._stride))
