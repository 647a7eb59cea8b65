"""A DCGAN over rows as squares, which also matches moments and keeps a target predictable."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from synth.models.layers import normal
from synth.models.layout import Encoded, Span
from synth.models.neural import CHUNK_ROWS, NeuralModel, Trainer, descend
from synth.models.plain_gan import BETAS, MATCHING_ROWS, logistic_loss
from synth.models.tablegan.networks import SquareGenerator, new_discriminator
from synth.models.tablegan.squares import Squares
from synth.models.training import Step
from synth.spec.plain_gans import TableganSettings

ADAM = {"betas": BETAS, "eps": 1e-3, "weight_decay": 1e-5}
MAX_START = 0.99


class Tablegan(NeuralModel[TableganSettings]):
    def __init__(self, spans: Sequence[Span], settings: TableganSettings, seed: int) -> None:
        super().__init__(settings, seed)
        self.squares, rng = Squares(spans), self.weights_rng("generator")
        self.generator = SquareGenerator(settings.noise, self.squares.side, settings.channels, rng)

    def new_step(self, trainer: Trainer) -> Step:
        size, rng = trainer.batch_size, trainer.rng
        cells, label = self.squares.cells(trainer.data), self._label_cell()
        if self.settings.warm_start:
            self.generator.start.copy_(cells.mean(0).clamp(-MAX_START, MAX_START).atanh())
        learned = self.squares.used if self.settings.zero_padding else cells.shape[1]
        networks: dict[str, nn.Module] = {"generator": self.generator}
        for name in ["critic"] if label is None else ["critic", "classifier"]:
            shape = self.squares.side, self.settings.channels
            network = new_discriminator(*shape, self.weights_rng(name))
            networks[name] = trainer.add_network(name, network)
        adams = {
            name: trainer.add_adam(name, n.parameters(), **ADAM) for name, n in networks.items()
        }

        def fake_cells() -> Tensor:
            return F.pad(self._scores(size, rng)[:, :learned].tanh(), (0, cells.shape[1] - learned))

        def step() -> dict[str, Tensor]:
            real = cells[trainer.random_rows()]
            fake, critic = fake_cells(), networks["critic"]
            loss = logistic_loss(critic(real), critic(fake.detach()))
            losses = {"critic": descend(loss, adams["critic"])}
            gaps = moment_gaps(real[:, :learned], fake[:, :learned])
            loss = F.softplus(-critic(fake)).mean() + gaps
            losses["generator"] = descend(loss, adams["generator"])
            if label is not None:
                fake, classifier = fake_cells(), networks["classifier"]
                losses["label"] = descend(label_loss(classifier, fake, label), adams["generator"])
                loss = label_loss(classifier, real, label)
                losses["classifier"] = descend(loss, adams["classifier"])
            return losses

        return step

    def finish(self, trainer: Trainer) -> None:
        rng = trainer.rng
        self._scores(CHUNK_ROWS, rng)  # Batch normalisation keeps this batch's statistics.
        self.eval()
        if self.settings.match_marginals:
            scores = [self._scores(CHUNK_ROWS, rng) for _ in range(MATCHING_ROWS // CHUNK_ROWS)]
            self.squares.match(torch.cat(scores), trainer.data)

    def draw(self, rows: int, rng: torch.Generator) -> Encoded:
        # A map of no rows has no shape to infer.
        return self.squares.rows(self._scores(max(rows, 1), rng)[:rows])

    def _scores(self, rows: int, rng: torch.Generator) -> Tensor:
        return self.generator(normal(rows, self.settings.noise, rng))

    def _label_cell(self) -> int | None:
        """The cell of a target that has two values."""
        for at, span in enumerate(self.squares.spans):
            if span.is_target and span.size == 2 and not span.has_alpha:
                return self.squares.code_cells[at]
        return None


def moment_gaps(real: Tensor, fake: Tensor) -> Tensor:
    """The information loss: the L1 gaps between the cells' means, and their deviations."""
    return (real.mean(0) - fake.mean(0)).abs().sum() + (real.std(0) - fake.std(0)).abs().sum()


def label_loss(classifier: nn.Module, cells: Tensor, label: int) -> Tensor:
    """How badly the other cells tell the sign of cell `label`."""
    others = torch.arange(cells.shape[1], device=cells.device) != label
    logits = classifier(cells * others)[:, 0]
    return F.binary_cross_entropy_with_logits(logits, (cells[:, label] > 0).float())
