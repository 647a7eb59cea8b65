"""A DCGAN over rows as squares, which also matches moments and keeps a target predictable."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from synth.models.checkpoint import Stateful
from synth.models.device import graphed
from synth.models.layers import fused_adam
from synth.models.layout import Encoded, Span
from synth.models.plain_gan import BETAS, MATCHING_ROWS, PlainGan, descend, logistic_loss
from synth.models.tablegan.networks import SquareGenerator, new_judge
from synth.models.tablegan.squares import Squares
from synth.models.training import Run, Step
from synth.models.vectors import CHUNK_ROWS
from synth.seeds import derive_seed
from synth.spec.plain_gans import TableganSettings

ADAM_EPSILON = 1e-3
DECAY = 1e-5
MOST_START = 0.99


class Tablegan(PlainGan):
    settings: TableganSettings

    def __init__(self, spans: Sequence[Span], settings: TableganSettings, seed: int) -> None:
        super().__init__()
        self.settings, self.seed = settings, seed
        self.squares = Squares(spans)
        rng = torch.Generator().manual_seed(derive_seed(seed, "generator"))
        self.generator = SquareGenerator(settings.noise, self.squares.side, settings.channels, rng)

    def new_step(self, data: Encoded, run: Run) -> tuple[Step, dict[str, Stateful]]:
        rng, size = run.generator("batches"), self.settings.batch_on(run.device, run.epochs)
        cells, label = self.squares.cells(data), self._label_cell()
        if self.settings.warm_start:
            self.generator.start.copy_(cells.mean(0).clamp(-MOST_START, MOST_START).atanh())
        names = ["critic"] if label is None else ["critic", "classifier"]
        networks = {name: self._new_judge(name).to(run.device) for name in names}
        networks["generator"] = self.generator.train()
        adams = {name: self._new_adam(network, rng.device) for name, network in networks.items()}

        def step() -> dict[str, Tensor]:
            real = cells[torch.randint(len(cells), [size], generator=rng, device=rng.device)]
            fake, critic = self._scores(size, rng).tanh(), networks["critic"]
            loss = logistic_loss(critic(real), critic(fake.detach()))
            losses = {"critic": descend(loss, adams["critic"])}
            loss = F.softplus(-critic(fake)).mean() + moment_gaps(real, fake)
            losses["generator"] = descend(loss, adams["generator"])
            if label is not None:
                fake, classifier = self._scores(size, rng).tanh(), networks["classifier"]
                losses["label"] = descend(label_loss(classifier, fake, label), adams["generator"])
                loss = label_loss(classifier, real, label)
                losses["classifier"] = descend(loss, adams["classifier"])
            return losses

        optimisers = {f"{name}_adam": adam for name, adam in adams.items()}
        return graphed(step, [rng]), {**networks, **optimisers, "rng": rng}

    def finish(self, data: Encoded, rng: torch.Generator) -> None:
        self._scores(CHUNK_ROWS, rng)  # Batch normalisation keeps this batch's statistics.
        self.eval()
        if self.settings.match_marginals:
            scores = [self._scores(CHUNK_ROWS, rng) for _ in range(MATCHING_ROWS // CHUNK_ROWS)]
            self.squares.match(torch.cat(scores), data)

    def draw(self, rows: int, rng: torch.Generator) -> Encoded:
        # A map of no rows has no shape to infer.
        return self.squares.rows(self._scores(max(rows, 1), rng)[:rows])

    def _scores(self, rows: int, rng: torch.Generator) -> Tensor:
        noise = torch.randn(rows, self.settings.noise, generator=rng, device=rng.device)
        return self.generator(noise)

    def _label_cell(self) -> int | None:
        """The cell of a target that has two values."""
        for at, span in enumerate(self.squares.spans):
            if span.is_target and span.size == 2 and not span.has_alpha:
                return self.squares.code_cells[at]
        return None

    def _new_judge(self, name: str) -> nn.Module:
        rng = torch.Generator().manual_seed(derive_seed(self.seed, name))
        return new_judge(self.squares.side, self.settings.channels, rng)

    def _new_adam(self, network: nn.Module, device: torch.device) -> torch.optim.Adam:
        weights = [weight for weight in network.parameters() if weight.requires_grad]
        groups = [{"params": weights, "eps": ADAM_EPSILON}]
        return fused_adam(groups, self.settings.learning_rate, BETAS, DECAY, device)


def moment_gaps(real: Tensor, fake: Tensor) -> Tensor:
    """The information loss: the L1 gaps between the cells' means, and their deviations."""
    return (real.mean(0) - fake.mean(0)).abs().sum() + (real.std(0) - fake.std(0)).abs().sum()


def label_loss(classifier: nn.Module, cells: Tensor, label: int) -> Tensor:
    """How badly the other cells tell the sign of cell `label`."""
    others = torch.arange(cells.shape[1], device=cells.device) != label
    logits = classifier(cells * others)[:, 0]
    return F.binary_cross_entropy_with_logits(logits, (cells[:, label] > 0).float())
