"""The one training loop of the GANs and TVAE. Each of them supplies its networks and its step."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn

from synth.models.base import Model, keep_wanted
from synth.models.checkpoint import Stateful
from synth.models.device import graphed
from synth.models.layout import Encoded, Wanted
from synth.models.training import Run, Step
from synth.seeds import derive_seed
from synth.spec.gans import NetworkSettings

CHUNK_ROWS = 2048
"""Rows generated at once: few enough to stay in a CPU's cache, and to bound memory."""

S = TypeVar("S", bound=NetworkSettings)
M = TypeVar("M", bound=nn.Module)


class NeuralModel(Model, Generic[S]):
    """Only the network that generates is kept. Those that read real rows end with training."""

    def __init__(self, settings: S, seed: int) -> None:
        super().__init__()
        self.settings, self.seed = settings, seed

    @abstractmethod
    def new_step(self, trainer: "Trainer") -> Step:
        """One step of training, whose other networks and optimisers are added to `trainer`."""

    @abstractmethod
    def draw(self, rows: int, rng: torch.Generator) -> Encoded:
        """Rows that meet no condition."""

    def finish(self, trainer: "Trainer") -> None:
        """Set what only sampling uses."""

    def draw_wanted(self, rows: int, wanted: Wanted, rng: torch.Generator) -> Encoded:
        return keep_wanted(self.draw(rows, rng), wanted, rng)

    @property
    def has_fixed_step(self) -> bool:
        """Whether every step runs the same operations, so that a CUDA graph can replay it."""
        return True

    def weights_rng(self, network: str) -> torch.Generator:
        """On the CPU, so that a network starts the same on every device."""
        return torch.Generator().manual_seed(derive_seed(self.seed, network))

    def fit(self, data: Encoded, run: Run) -> None:
        trainer = Trainer(self.train(), data, run)
        step = graphed(trainer.step, [trainer.rng]) if self.has_fixed_step else trainer.step
        run.repeat(step, self.settings.steps(len(data), run.epochs), trainer.state)
        trainer.finish()

    @torch.no_grad()
    def sample(self, rows: int, generator: torch.Generator, wanted: Wanted) -> Encoded:
        self.eval()
        sizes = [min(CHUNK_ROWS, rows - done) for done in range(0, rows or 1, CHUNK_ROWS)]
        parts = [self.draw_wanted(size, wanted, generator) for size in sizes]
        return Encoded(torch.cat([p.codes for p in parts]), torch.cat([p.alphas for p in parts]))


class Trainer:
    """A model in training. `state` is all that a checkpoint needs to carry on exactly."""

    def __init__(self, model: NeuralModel[Any], data: Encoded, run: Run) -> None:
        self.model, self.data, self.rng = model, data, run.generator("batches")
        self.batch_size = model.settings.batch_on(run.device, run.epochs)
        self.steps = torch.zeros((), device=run.device)
        self.state: dict[str, Stateful] = {"model": model, "rng": self.rng, "steps": self.steps}
        self._rates: list[tuple[torch.optim.Adam, list[float]]] = []
        self._model_step = model.new_step(self)
        weights = list(model.parameters()) if model.settings.average else []
        self._averages = [(weight, weight.detach().clone()) for weight in weights]
        self.state |= {f"average_{i}": pair[1] for i, pair in enumerate(self._averages)}

    def add_network(self, name: str, network: M) -> M:
        self.state[name] = network.to(self.rng.device)
        return network

    def add_adam(self, name: str, weights: Iterable[Any], **options: Any) -> torch.optim.Adam:
        """Adam in one kernel, which a CUDA graph can capture. `options` are torch's own."""
        options.setdefault("lr", self.model.settings.learning_rate)
        adam = torch.optim.Adam(weights, fused=True, capturable=self.steps.is_cuda, **options)
        self._rates.append((adam, [group["lr"] for group in adam.param_groups]))
        for group in adam.param_groups:
            group["lr"] = self.steps.new_tensor(group["lr"])
        self.state[f"{name}_adam"] = adam
        return adam

    def random_rows(self) -> Tensor:
        """The numbers of one batch of training rows."""
        size, rng = [self.batch_size], self.rng
        return torch.randint(len(self.data), size, generator=rng, device=rng.device)

    def step(self) -> dict[str, Tensor]:
        settings = self.model.settings
        if settings.steady_steps:
            self._slow_down(settings.steady_steps)
        losses = self._model_step()
        # The average spans about the last `average` of the steps so far, however many follow.
        share = 1 / (1 + settings.average * self.steps)
        for weight, average in self._averages:
            average.lerp_(weight.detach(), share)
        self.steps += 1
        return {name: loss.detach() for name, loss in losses.items()}

    @torch.no_grad()
    def finish(self) -> None:
        for weight, average in self._averages:
            weight.copy_(average)
        self.model.zero_grad()
        self.model.finish(self)

    def _slow_down(self, steady_steps: int) -> None:
        """Past `steady_steps` the rates fall as 1 / steps, which needs no knowledge of the end."""
        share = steady_steps / self.steps.clamp(min=steady_steps)
        for adam, rates in self._rates:
            for group, rate in zip(adam.param_groups, rates, strict=True):
                torch.mul(share, rate, out=group["lr"])


def descend(loss: Tensor, adam: torch.optim.Adam) -> Tensor:
    """One step of `adam`. No gradient is worked out for the weights of any other network."""
    weights = [weight for weight in adam.param_groups[0]["params"] if weight.requires_grad]
    for weight, gradient in zip(weights, torch.autograd.grad(loss, weights), strict=True):
        weight.grad = gradient.contiguous()
    adam.step()
    return loss
