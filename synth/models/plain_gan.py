"""What TableGAN and VEEGAN share. They generate from noise alone, and reject to meet conditions."""

from abc import abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from synth.models.base import Model, keep_wanted
from synth.models.checkpoint import Stateful
from synth.models.layout import Encoded, Span, Wanted
from synth.models.training import Run, Step
from synth.models.vectors import in_chunks
from synth.spec.plain_gans import PlainGanSettings

BETAS = (0.5, 0.9)
MATCHING_ROWS = 8192
"""How many generated rows tell what each column's marginal is."""


class PlainGan(Model):
    """Only the generator is kept: the networks that read real rows end with training."""

    settings: PlainGanSettings

    @abstractmethod
    def new_step(self, data: Encoded, run: Run) -> tuple[Step, dict[str, Stateful]]:
        """A training step, and all that a checkpoint needs to carry on exactly."""

    @abstractmethod
    def finish(self, data: Encoded, rng: torch.Generator) -> None:
        """Set what only sampling uses."""

    @abstractmethod
    def draw(self, rows: int, rng: torch.Generator) -> Encoded:
        """Rows that meet no condition."""

    def fit(self, data: Encoded, run: Run) -> None:
        step, state = self.new_step(data, run)
        run.repeat(step, self.settings.steps(len(data), run.epochs), state)
        with torch.no_grad():
            self.finish(data, run.generator("finish"))

    @torch.no_grad()
    def sample(self, rows: int, generator: torch.Generator, wanted: Wanted) -> Encoded:
        self.eval()
        return in_chunks(rows, lambda n: keep_wanted(self.draw(n, generator), wanted, generator))


def matching_line(
    spans: Sequence[Span], scores: Tensor, codes: Tensor, data: Encoded
) -> tuple[Tensor, Tensor]:
    """For each alpha, the scale and shift that give its generated `scores`, taken before the tanh,
    the mean and deviation of the real ones. A row whose mode is one exact value has no say."""
    scale, shift = scores.new_ones(scores.shape[1]), scores.new_zeros(scores.shape[1])
    with_alpha = [(at, span.exact) for at, span in enumerate(spans) if span.has_alpha]
    for column, (at, exact) in enumerate(with_alpha):
        made, real = scores[:, column], data.alphas[:, column].atanh()
        if exact is not None:
            is_smooth = ~exact.to(codes.device)
            made, real = made[is_smooth[codes[:, at]]], real[is_smooth[data.codes[:, at]]]
        if min(len(made), len(real)) > 1 and made.std() > 0:
            scale[column] = real.std() / made.std()
            shift[column] = real.mean() - scale[column] * made.mean()
    return scale, shift


def descend(loss: Tensor, adam: torch.optim.Adam) -> Tensor:
    """One step of `adam`. No gradient is worked out for the weights of any other network."""
    weights: Sequence[Tensor] = adam.param_groups[0]["params"]
    for weight, gradient in zip(weights, torch.autograd.grad(loss, weights), strict=True):
        weight.grad = gradient.contiguous()
    adam.step()
    return loss.detach()


def logistic_loss(real: Tensor, fake: Tensor) -> Tensor:
    """Of a critic, from its logits."""
    return F.softplus(-real).mean() + F.softplus(fake).mean()
