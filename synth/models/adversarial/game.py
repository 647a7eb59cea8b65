"""The one adversarial step: the critic learns, then the generator, then its average follows."""

from dataclasses import dataclass

import torch
from torch import Tensor

from synth.encoding.layout import Encoded
from synth.models.adversarial.conditions import Conditions, TrainingSampler
from synth.models.adversarial.critic import Critic
from synth.models.adversarial.generator import RowGenerator, with_conditions
from synth.models.checkpoint import Stateful
from synth.models.vectors import CHUNK_ROWS, RowVectors, chances_of
from synth.spec.gans import GanSettings

NORM_ROWS = 4096
"""The size of the batch whose statistics batch normalisation keeps for sampling."""
MATCHING_ROUNDS = 50


@dataclass(frozen=True)
class Batch:
    """Generated rows, and the numbers of training rows that meet the same conditions."""

    conditions: Tensor | None
    real_rows: Tensor
    fake: Tensor
    disobedience: Tensor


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
        rng: torch.Generator,
    ) -> None:
        self.generator, self.critic, self.settings, self.rng = generator, critic, settings, rng
        self.vectors, self.conditions = vectors, conditions
        self.data = data
        self.sampler = TrainingSampler(conditions, data.codes)
        self.weights: list[Tensor] = list(generator.parameters())
        self.averages = [weight.detach().clone() for weight in self.weights]
        self.generator_adam, self.critic_adam = (
            torch.optim.Adam(groups, rate, settings.betas, weight_decay=1e-6, fused=True)
            for groups, rate in (
                ([{"params": self.weights}], settings.learning_rate),
                (critic.parameter_groups(), settings.critic_learning_rate),
            )
        )

    def state(self) -> dict[str, Stateful]:
        """All that a checkpoint needs to carry on exactly."""
        return {
            "generator": self.generator,
            "critic": self.critic,
            "generator_adam": self.generator_adam,
            "critic_adam": self.critic_adam,
            "rng": self.rng,
            **{f"average_{i}": average for i, average in enumerate(self.averages)},
        }

    def step(self, number: int) -> dict[str, Tensor]:
        with torch.set_grad_enabled(self.settings.reuse_batch):
            batch = self._generate()
        fake = self._packs(batch.fake.detach(), batch.conditions)
        losses = self._train_critic(batch, fake)
        if not self.settings.reuse_batch:
            batch = self._generate()
            fake = self._packs(batch.fake.detach(), batch.conditions)
        losses |= self._train_generator(batch, fake)
        if self.settings.average:
            # The average spans about the last `average` of the steps so far, however many follow.
            share = 1 / (1 + self.settings.average * number)
            with torch.no_grad():
                torch._foreach_lerp_(self.averages, self.weights, share)
        return losses

    @torch.no_grad()
    def finish(self, steps: int) -> None:
        """Leave the generator with the weights, and the batch statistics, that sampling uses."""
        if self.settings.average:
            torch._foreach_copy_(self.weights, self.averages)
        self.generator.zero_grad()
        conditions, _ = self.sampler.draw(NORM_ROWS, self.rng)
        self.generator(self.generator.draw_noise(NORM_ROWS, self.rng), conditions)
        self.generator.eval()
        if self.settings.match_marginals:
            self._match_marginals(min(steps, MATCHING_ROUNDS))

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
            made = chances_of(self.vectors.log_softmax(self.vectors.split(output)[0])).sum(1)
            shift = ((expected - made) / (expected + 1)).clamp(min=-1)
            self.generator.output.bias[: len(shift)] += (1 - done / rounds) * shift

    def _train_critic(self, batch: Batch, fake: Tensor) -> dict[str, Tensor]:
        order = torch.randperm(len(batch.fake), generator=self.rng, device=fake.device)
        rows = batch.real_rows[order]
        conditions = None if batch.conditions is None else batch.conditions[order]
        real = self._packs(self.vectors.expand(self.data[rows]), conditions)
        mix = torch.rand(len(real), 1, generator=self.rng, device=fake.device)
        losses = self.critic.set_gradients(real, fake, mix, self.rng)
        self.critic_adam.step()
        self.critic.constrain()
        return losses

    def _train_generator(self, batch: Batch, fake: Tensor) -> dict[str, Tensor]:
        score, slope = self.critic.score_and_slope(fake, self.rng)
        slope = slope.view(len(batch.fake), -1)[:, : self.vectors.width]
        self.generator_adam.zero_grad()
        # This has the gradient of disobedience - score, without a graph through the critic.
        (batch.disobedience - (slope * batch.fake).sum()).backward()
        self.generator_adam.step()
        disobedience = batch.disobedience.detach()
        return {"generator": disobedience - score, "condition": disobedience}

    def _generate(self) -> Batch:
        size = self.settings.batch_size
        conditions, real_rows = self.sampler.draw(size, self.rng)
        output = self.generator(self.generator.draw_noise(size, self.rng), conditions)
        logits, alphas = self.vectors.split(output)
        log_chances = self.vectors.log_softmax(logits)
        if conditions is None:
            disobedience = output.new_zeros(())
        else:
            disobedience = -log_chances.gather(0, self.conditions.slots[conditions][None]).mean()
        if self.settings.temperature is None:
            fake = self._drawn(log_chances, alphas)
        else:
            fake = self._relaxed(log_chances, alphas, self.settings.temperature)
        return Batch(conditions, real_rows, fake, disobedience)

    def _relaxed(self, log_chances: Tensor, alphas: Tensor, temperature: float) -> Tensor:
        """Rows whose every span is a Gumbel softmax."""
        uniform = torch.rand(log_chances.shape, generator=self.rng, device=alphas.device)
        gumbel = -uniform.clamp_(min=1e-20).log_().neg_().log_()
        soft = chances_of(self.vectors.log_softmax((log_chances + gumbel) / temperature))
        return torch.cat([soft.T, alphas], dim=1)

    def _drawn(self, log_chances: Tensor, alphas: Tensor) -> Tensor:
        """Rows exactly as sampling draws them, with the gradient of their chances."""
        chances = chances_of(log_chances).T
        slots = self.vectors.draw(chances.detach(), self.rng)
        one_hot = (chances - chances.detach()).scatter_add_(1, slots, alphas.new_ones(slots.shape))
        return torch.cat([one_hot, alphas * self.vectors.has_spread(slots)], dim=1)

    def _packs(self, rows: Tensor, conditions: Tensor | None) -> Tensor:
        joined = with_conditions(rows, conditions, self.conditions.width)
        return joined.view(len(rows) // self.settings.pack, -1)
