"""The one adversarial step: the critic learns, then the generator, then its average follows."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from synth.models.adversarial.activation import Activation
from synth.models.adversarial.conditions import Conditions, TrainingSampler
from synth.models.adversarial.critic import Critic
from synth.models.adversarial.generator import RowGenerator
from synth.models.checkpoint import Stateful
from synth.models.layers import fused_adam
from synth.models.layout import Encoded
from synth.models.vectors import CHUNK_ROWS, RowVectors
from synth.spec.gans import GanSettings

NORM_ROWS = 4096
"""The size of the batch whose statistics batch normalisation keeps for sampling."""
MATCHING_ROUNDS = 50


@dataclass(frozen=True)
class Batch:
    """Generated rows, and the numbers of training rows that meet the same conditions."""

    conditions: Tensor | None
    real_rows: Tensor
    output: Tensor
    activation: Activation
    fake: Tensor


class Game:
    """A generator and a critic in training. No step of its own waits for the device."""

    def __init__(
        self,
        generator: RowGenerator,
        critic: Critic,
        vectors: RowVectors,
        conditions: Conditions,
        data: Encoded,
        settings: GanSettings,
        batch_size: int,
        rng: torch.Generator,
    ) -> None:
        self.generator, self.critic, self.settings, self.rng = generator, critic, settings, rng
        self.vectors, self.conditions = vectors, conditions
        self.data, self.batch_size = data, batch_size
        self.sampler = TrainingSampler(conditions, data.codes, settings.training_by_sampling)
        self.weights: list[Tensor] = list(generator.parameters())
        self.averages = [weight.detach().clone() for weight in self.weights]
        self.steps = torch.zeros((), device=rng.device)
        self.generator_adam, self.critic_adam = (
            fused_adam(groups, rate, settings.betas, 1e-6, rng.device)
            for groups, rate in (
                ([{"params": self.weights}], settings.learning_rate),
                (critic.parameter_groups(), settings.critic_learning_rate),
            )
        )
        self.rates = [group["lr"] for group in self._groups()]
        for group in self._groups():
            group["lr"] = self.steps.new_tensor(group["lr"])

    def state(self) -> dict[str, Stateful]:
        """All that a checkpoint needs to carry on exactly."""
        return {
            "generator": self.generator,
            "critic": self.critic,
            "generator_adam": self.generator_adam,
            "critic_adam": self.critic_adam,
            "rng": self.rng,
            "steps": self.steps,
            **{f"average_{i}": average for i, average in enumerate(self.averages)},
        }

    def step(self) -> dict[str, Tensor]:
        if self.settings.steady_steps:
            self._slow_down(self.settings.steady_steps)
        with torch.set_grad_enabled(self.settings.reuse_batch):
            batch = self._generate()
        losses = self._train_critic(batch)
        if not self.settings.reuse_batch:
            batch = self._generate()
        losses |= self._train_generator(batch)
        if self.settings.average:
            self._follow_weights()
        self.steps += 1
        return losses

    @torch.no_grad()
    def finish(self) -> None:
        """Leave the generator with the weights, and the batch statistics, that sampling uses."""
        if self.settings.average:
            torch._foreach_copy_(self.weights, self.averages)
        self.generator.zero_grad()
        conditions, _ = self.sampler.draw(NORM_ROWS, self.rng)
        self.generator(self.generator.draw_noise(NORM_ROWS, self.rng), conditions)
        self.generator.eval()
        if self.settings.match_marginals:
            self._match_marginals(min(int(self.steps), MATCHING_ROUNDS))

    def _groups(self) -> list[dict[str, Any]]:
        return [*self.generator_adam.param_groups, *self.critic_adam.param_groups]

    def _slow_down(self, steady_steps: int) -> None:
        """Past `steady_steps` the rates fall as 1 / steps, which needs no knowledge of the end."""
        share = steady_steps / self.steps.clamp(min=steady_steps)
        for group, rate in zip(self._groups(), self.rates, strict=True):
            torch.mul(share, rate, out=group["lr"])

    @torch.no_grad()
    def _follow_weights(self) -> None:
        """The average spans about the last `average` of the steps so far, however many follow."""
        share = 1 / (1 + self.settings.average * self.steps)
        for average, weight in zip(self.averages, self.weights, strict=True):
            average.lerp_(weight, share)

    def _match_marginals(self, rounds: int) -> None:
        """Iterative proportional fitting of the output's biases, on a fresh batch each round.

        Training-by-sampling shows the generator rare categories mostly when it is asked for them,
        so it makes too few of them unasked.
        """
        columns = zip(self.data.codes.T, self.vectors.spans, strict=True)
        counts = torch.cat([codes.bincount(minlength=span.size) for codes, span in columns])
        expected = counts * (CHUNK_ROWS / len(self.data))
        for done in range(rounds):
            noise = self.generator.draw_noise(CHUNK_ROWS, self.rng)
            output = self.generator(noise, self.conditions.for_generation(CHUNK_ROWS, self.rng))
            made = self.vectors.softmax(self.vectors.split(output)[0]).sum(1)
            shift = ((expected - made) / (expected + 1)).clamp(min=-1)
            self.generator.output.bias[: len(shift)] += (1 - done / rounds) * shift

    def _generate(self) -> Batch:
        conditions, real_rows = self.sampler.draw(self.batch_size, self.rng)
        output = self.generator(self.generator.draw_noise(self.batch_size, self.rng), conditions)
        asked = None if conditions is None else self.conditions.slots.take(conditions)
        activation = Activation(
            self.vectors, output, asked, self.settings.temperature, self.conditions.width, self.rng
        )
        fake = self._packs(activation.rows, conditions)
        return Batch(conditions, real_rows, output, activation, fake)

    def _train_critic(self, batch: Batch) -> dict[str, Tensor]:
        order = torch.rand(self.batch_size, generator=self.rng, device=self.rng.device).argsort()
        rows = self.vectors.expand(self.data[batch.real_rows.take(order)], self.conditions.width)
        real = self._packs(rows, None if batch.conditions is None else batch.conditions.take(order))
        mix = torch.rand(len(real), 1, generator=self.rng, device=self.rng.device)
        losses = self.critic.set_gradients(real, batch.fake, mix, self.rng)
        self.critic_adam.step()
        self.critic.constrain()
        return losses

    def _train_generator(self, batch: Batch) -> dict[str, Tensor]:
        score, slope = self.critic.score_and_slope(batch.fake, self.rng)
        pull = batch.activation.gradient(slope.view(self.batch_size, -1))
        gradients = torch.autograd.grad(batch.output, self.weights, pull)
        for weight, gradient in zip(self.weights, gradients, strict=True):
            weight.grad = gradient.contiguous()
        self.generator_adam.step()
        disobedience = batch.activation.disobedience()
        return {"generator": disobedience - score, "condition": disobedience}

    def _packs(self, rows: Tensor, conditions: Tensor | None) -> Tensor:
        """Write each row's condition into its spare columns, and lay the rows out in packs."""
        if conditions is not None:
            rows[:, self.vectors.width :].scatter_(1, conditions[:, None], 1.0)
        return rows.view(len(rows) // self.settings.pack, -1)
