"""The default model behind the contract that all models keep."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from synth.models.autoregressive.ancestral import AncestralSampler, pick
from synth.models.autoregressive.calibration import calibrate
from synth.models.autoregressive.ensemble import Ensemble
from synth.models.autoregressive.fitting import fit_ensemble
from synth.models.autoregressive.trainer import MIN_ROWS, untrained
from synth.models.autoregressive.training_set import TrainingSet
from synth.models.base import CompletingModel, LikelihoodModel
from synth.models.layout import Encoded, Span, Wanted
from synth.models.training import Run
from synth.spec.autoregressive import AutoregressiveSettings

# The largest weight among this many rows stands for the largest there is.
MIN_TRIES = 4096
# Softmax never gives zero. Conditions count as impossible when they exclude each other this
# strongly, and the model also expects fewer than MIN_EXPECTED_ROWS such rows in the table.
MIN_LIFT = 0.02
MIN_EXPECTED_ROWS = 5


class Autoregressive(LikelihoodModel, CompletingModel):
    """Its buffers are the tensors of an Ensemble, whose shapes are known only after training."""

    spans: Tensor

    def __init__(self, spans: Sequence[Span], settings: AutoregressiveSettings, seed: int) -> None:
        super().__init__()
        self._spans, self._settings, self._seed = spans, settings, seed
        self.register_buffer("spans", torch.arange(len(spans)))

    @property
    def ensemble(self) -> Ensemble:
        return Ensemble.from_tensors(dict(self.named_buffers()))

    def fit(self, data: Encoded, run: Run) -> None:
        if len(data) < MIN_ROWS:
            rows = TrainingSet.flat(self._spans, data.codes.T)
            trained = untrained(rows, self._settings, self._seed, run)
        else:
            trained = fit_ensemble(self._spans, data.codes, self._settings, self._seed, run)
        self.load_state_dict(trained.tensors())
        calibrate(AncestralSampler(self.ensemble, self._spans), run.generator("calibration"))

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> Any:
        for name, tensor in state_dict.items():
            blank = torch.empty(tensor.shape, dtype=tensor.dtype, device=self.spans.device)
            self.register_buffer(name, blank)
        return super().load_state_dict(state_dict, strict, assign)

    def log_prob(self, codes: Tensor) -> Tensor:
        return self.ensemble.log_prob(codes.T[self.spans]).sum(0)

    def sample(self, rows: int, generator: torch.Generator, wanted: Wanted) -> Encoded:
        """Columns up to the last conditioned one are drawn among their wanted codes. Keeping each
        such start in proportion to its weight makes it a draw from the true conditional."""
        sampler = AncestralSampler(self.ensemble, self._spans)
        cut = max((sampler.drawn_spans.index(at) + 1 for at in wanted), default=0)
        codes = sampler.blank(max(rows, MIN_TRIES) if wanted else rows)
        if wanted:
            weights = sampler.fill(codes, range(cut), wanted, generator)
            luck = torch.rand(len(codes), generator=generator, device=codes.device)
            is_kept = luck < (weights - weights.max()).exp()
            codes = codes[is_kept & self._is_possible(weights, wanted)][:rows]
        sampler.fill(codes, range(cut, len(self._spans)), {}, generator)
        codes = codes[:, codes.new_tensor(sampler.drawn_spans).argsort()]
        return Encoded(codes, torch.empty(len(codes), 0, device=codes.device))

    def draw_weighted(
        self, rows: int, generator: torch.Generator, wanted: Wanted
    ) -> tuple[Tensor, Tensor]:
        sampler = AncestralSampler(self.ensemble, self._spans)
        codes, weights = sampler.blank(rows), torch.zeros(rows, device=self.spans.device)
        for place, span in enumerate(sampler.drawn_spans):
            chances = sampler.chances(codes, place)
            if span in wanted:
                chances = chances * wanted[span]
                weights += chances.sum(1).log()
            codes[:, place] = pick(chances, generator)
        return codes[:, codes.new_tensor(sampler.drawn_spans).argsort()], weights

    def _is_possible(self, weights: Tensor, wanted: Wanted) -> bool:
        chance, counts = weights.double().exp().mean().item(), self._spans[0].counts
        alone = [(self._spans[at].counts, allowed.cpu()) for at, allowed in wanted.items()]
        if_independent = math.prod(float(own @ allowed / own.sum()) for own, allowed in alone)
        is_expected = chance * float(counts.sum()) >= MIN_EXPECTED_ROWS
        return is_expected or chance >= MIN_LIFT * if_independent
