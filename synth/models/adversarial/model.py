"""A conditional GAN as a `Model`. A subclass supplies the critic, and may supply a flow."""

import logging
from abc import abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn

from synth.models.adversarial.conditions import Conditions
from synth.models.adversarial.critic import Critic
from synth.models.adversarial.game import Game
from synth.models.adversarial.generator import RowGenerator
from synth.models.base import Model, keep_wanted
from synth.models.device import graphed
from synth.models.layout import Encoded, Span, Wanted
from synth.models.training import Run
from synth.models.vectors import RowVectors, in_chunks
from synth.seeds import derive_seed
from synth.spec.gans import GanSettings

logger = logging.getLogger(__name__)

S = TypeVar("S", bound=GanSettings)


class AdversarialModel(Model, Generic[S]):
    """Only the generator is kept: the critic and the row numbers end with training."""

    def __init__(self, spans: Sequence[Span], settings: S, seed: int) -> None:
        super().__init__()
        self.settings, self.seed = settings, seed
        self.vectors = RowVectors(spans)
        self.conditions = Conditions(self.vectors, settings.target_share)
        rng = torch.Generator().manual_seed(derive_seed(seed, "generator"))
        self.generator = RowGenerator(
            settings.noise,
            self.conditions.width,
            settings.generator_widths,
            self.vectors.width,
            rng,
            self.build_flow(settings.noise + self.conditions.width, rng),
        )
        if settings.warm_start:
            self.generator.start_at(self.vectors.marginal_logits(), self.conditions.slots, rng)

    @abstractmethod
    def build_critic(self, inputs: int, rng: torch.Generator) -> Critic:
        """A critic of packs that are `inputs` wide."""

    def build_flow(self, width: int, rng: torch.Generator) -> nn.Module | None:
        """A map of the generator's input to itself, if this model has one."""
        return None

    @property
    def has_fixed_step(self) -> bool:
        """Whether every step runs the same operations, so that a CUDA graph can replay it."""
        return True

    def new_game(self, data: Encoded, run: Run) -> Game:
        settings = self.settings
        batch = (
            max(2, -(-settings.batch_on(run.device, run.epochs) // settings.pack)) * settings.pack
        )
        if settings.batch_size not in (None, batch):
            message = "batch_size %d is raised to %d, to hold whole packs of %d rows."
            logger.warning(message, settings.batch_size, batch, settings.pack)
        rng = torch.Generator().manual_seed(derive_seed(self.seed, "critic"))
        inputs = settings.pack * (self.vectors.width + self.conditions.width)
        return Game(
            self.generator.train(),
            self.build_critic(inputs, rng).to(run.device),
            self.vectors,
            self.conditions,
            data,
            settings,
            batch,
            run.generator("game"),
        )

    def fit(self, data: Encoded, run: Run) -> None:
        game = self.new_game(data, run)
        step = graphed(game.step, [game.rng]) if self.has_fixed_step else game.step
        run.repeat(step, self.settings.steps(len(data), run.epochs), game.state())
        game.finish()

    @torch.no_grad()
    def sample(self, rows: int, generator: torch.Generator, wanted: Wanted) -> Encoded:
        self.generator.eval()
        return in_chunks(rows, lambda size: self._try(size, wanted, generator))

    @torch.no_grad()
    def interpolate(self, rows: int, generator: torch.Generator) -> Encoded:
        """The likeliest row at even steps from one noise vector to another, under one condition."""
        self.generator.eval()
        start, end = self.generator.draw_noise(2, generator)
        path = start.lerp(end, torch.linspace(0, 1, rows, device=start.device)[:, None])
        condition = self.conditions.for_generation(1, generator)
        output = self.generator(path, None if condition is None else condition.expand(rows))
        return self.vectors.likeliest(output, generator)

    def _try(self, rows: int, wanted: Wanted, rng: torch.Generator) -> Encoded:
        """Ask the generator for the hardest part of the condition, and reject on the rest."""
        asked = self.conditions.rarest_wanted(wanted)
        if asked is None:
            return keep_wanted(
                self._draw(rows, self.conditions.for_generation(rows, rng), rng), wanted, rng
            )
        conditions = self.conditions.meeting(asked, wanted[asked], rows, rng)
        drawn = self._draw(rows, conditions, rng)
        obedient = drawn[drawn.codes[:, asked] == self.conditions.codes[conditions]]
        # The conditions were drawn by their chances, so those do not count a second time.
        return keep_wanted(obedient, {**wanted, asked: wanted[asked].sign()}, rng)

    def _draw(self, rows: int, conditions: Tensor | None, rng: torch.Generator) -> Encoded:
        output = self.generator(self.generator.draw_noise(rows, rng), conditions)
        return self.vectors.sample(output, rng)
