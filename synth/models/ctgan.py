"""CTGAN (Xu et al., NeurIPS 2019, arXiv 1907.00503)."""

import logging
from collections.abc import Sequence
from typing import TypeVar

import torch
from torch import Tensor, nn

from synth.models.adversarial.conditions import Conditions, TrainingSampler
from synth.models.adversarial.critic import Critic
from synth.models.adversarial.generator import RowGenerator
from synth.models.base import keep_wanted
from synth.models.layers import normal, with_one_hot
from synth.models.layout import Encoded, Span, Wanted
from synth.models.neural import CHUNK_ROWS, NeuralModel, Trainer, descend
from synth.models.training import Step
from synth.models.vectors import RowVectors, cross_entropy
from synth.spec.gans import GanSettings

logger = logging.getLogger(__name__)

DECAY = 1e-6
NORM_ROWS = 4096
"""The size of the batch whose statistics batch normalisation keeps for sampling."""
MATCHING_ROUNDS = 50

S = TypeVar("S", bound=GanSettings)


class Ctgan(NeuralModel[S]):
    def __init__(self, spans: Sequence[Span], settings: S, seed: int) -> None:
        super().__init__(settings, seed)
        self.vectors = RowVectors(spans)
        self.conditions = Conditions(self.vectors, settings.target_share)
        rng, conditions = self.weights_rng("generator"), self.conditions.width
        flow = self.new_flow(settings.noise + conditions, rng)
        self.generator = RowGenerator(settings, conditions, self.vectors.width, rng, flow)
        if settings.warm_start:
            self.generator.start_at(self.vectors.marginal_logits(), self.conditions.slots, rng)

    def new_critic(self, inputs: int, rng: torch.Generator) -> Critic:
        return Critic(inputs, self.settings, rng)

    def new_flow(self, width: int, rng: torch.Generator) -> nn.Module | None:
        """A map of the generator's input to itself, if this model has one."""
        return None

    def new_step(self, trainer: Trainer) -> Step:
        settings, data, rng = self.settings, trainer.data, trainer.rng
        size = self._whole_packs(trainer.batch_size)
        sampler = TrainingSampler(self.conditions, data.codes, settings.training_by_sampling)
        inputs = settings.pack * (self.vectors.width + self.conditions.width)
        critic = trainer.add_network("critic", self.new_critic(inputs, self.weights_rng("critic")))
        options = {"betas": settings.betas, "weight_decay": DECAY}
        adam = trainer.add_adam("generator", self.parameters(), **options)
        critic_adam = trainer.add_adam("critic", critic.parameter_groups(), **options)

        def step() -> dict[str, Tensor]:
            conditions, rows = sampler.draw(size, rng)
            with torch.set_grad_enabled(settings.reuse_batch):
                fake, disobedience = self._fake_packs(size, conditions, rng)
            real = self._real_packs(data[rows], conditions, rng)
            mix = torch.rand(len(real), 1, generator=rng, device=rng.device)
            losses = critic.set_gradients(real, fake.detach(), mix, rng)
            critic_adam.step()
            critic.constrain()
            if not settings.reuse_batch:
                fake, disobedience = self._fake_packs(size, sampler.draw(size, rng)[0], rng)
            loss = disobedience - critic(fake, rng, slope_only=True).mean()
            return losses | {"generator": descend(loss, adam), "condition": disobedience}

        return step

    def finish(self, trainer: Trainer) -> None:
        codes, rng = trainer.data.codes, trainer.rng
        sampler = TrainingSampler(self.conditions, codes, self.settings.training_by_sampling)
        self._output(NORM_ROWS, sampler.draw(NORM_ROWS, rng)[0], rng)
        self.eval()
        if self.settings.match_marginals:
            self._match_marginals(codes, min(int(trainer.steps), MATCHING_ROUNDS), rng)

    def draw(self, rows: int, rng: torch.Generator) -> Encoded:
        conditions = self.conditions.for_generation(rows, rng)
        return self.vectors.sample(self._output(rows, conditions, rng), rng)

    def draw_wanted(self, rows: int, wanted: Wanted, rng: torch.Generator) -> Encoded:
        """Ask the generator for the hardest part of the condition, and reject on the rest."""
        asked = self.conditions.rarest_wanted(wanted)
        if asked is None:
            return super().draw_wanted(rows, wanted, rng)
        conditions = self.conditions.meeting(asked, wanted[asked], rows, rng)
        drawn = self.vectors.sample(self._output(rows, conditions, rng), rng)
        obedient = drawn[drawn.codes[:, asked] == self.conditions.codes[conditions]]
        # The conditions were drawn by their chances, so those do not count a second time.
        return keep_wanted(obedient, {**wanted, asked: wanted[asked].sign()}, rng)

    @torch.no_grad()
    def interpolate(self, rows: int, generator: torch.Generator) -> Encoded:
        """The likeliest row at even steps from one noise vector to another, under one condition."""
        self.eval()
        start, end = normal(2, self.settings.noise, generator)
        path = start.lerp(end, torch.linspace(0, 1, rows, device=start.device)[:, None])
        condition = self.conditions.for_generation(1, generator)
        output = self.generator(path, None if condition is None else condition.expand(rows))
        return self.vectors.likeliest(output, generator)

    def _output(self, rows: int, conditions: Tensor | None, rng: torch.Generator) -> Tensor:
        return self.generator(normal(rows, self.settings.noise, rng), conditions)

    def _whole_packs(self, rows: int) -> int:
        pack, asked = self.settings.pack, self.settings.batch_size
        rows = max(2, -(-rows // pack)) * pack
        if asked not in (None, rows):
            message = "batch_size %d is raised to %d, to hold whole packs of %d rows."
            logger.warning(message, asked, rows, pack)
        return rows

    def _fake_packs(
        self, rows: int, conditions: Tensor | None, rng: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """Generated packs, and the mean cross-entropy of the codes that the conditions name."""
        output = self._output(rows, conditions, rng)
        fake, chances = self.vectors.activate(output, self.settings.temperature, rng)
        if conditions is None:
            return self._packs(fake, None), fake.new_zeros(())
        asked = self.conditions.slots.take(conditions)[:, None]
        return self._packs(fake, conditions), cross_entropy(chances, asked) / rows

    def _real_packs(self, rows: Encoded, conditions: Tensor | None, rng: torch.Generator) -> Tensor:
        """Shuffled, so that the penalty mixes rows of different conditions."""
        order = torch.rand(len(rows), generator=rng, device=rng.device).argsort()
        shuffled = None if conditions is None else conditions.take(order)
        return self._packs(self.vectors.expand(rows[order]), shuffled)

    def _packs(self, rows: Tensor, conditions: Tensor | None) -> Tensor:
        rows = with_one_hot(rows, conditions, self.conditions.width)
        return rows.reshape(len(rows) // self.settings.pack, -1)

    def _match_marginals(self, codes: Tensor, rounds: int, rng: torch.Generator) -> None:
        """Iterative proportional fitting of the output's biases, on a fresh batch each round.

        Training-by-sampling shows the generator rare categories mostly when it is asked for them,
        so it makes too few of them unasked.
        """
        expected = self.vectors.count_slots(codes) * (CHUNK_ROWS / len(codes))
        for done in range(rounds):
            output = self._output(CHUNK_ROWS, self.conditions.for_generation(CHUNK_ROWS, rng), rng)
            made = self.vectors.softmax(self.vectors.split(output)[0]).sum(1)
            shift = ((expected - made) / (expected + 1)).clamp(min=-1)
            self.generator.output.bias[: len(shift)] += (1 - done / rounds) * shift


build = Ctgan
