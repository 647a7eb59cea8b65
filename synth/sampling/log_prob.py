"""A row's log-likelihood under everything that sampling does."""

import math

import numpy as np
import pyarrow as pa
import torch

from synth.columns.values import State
from synth.constraints.plan import Plan
from synth.encoding.tokens import TokenEncoder
from synth.models.base import LikelihoodModel
from synth.sampling.request import Stratum
from synth.sampling.sampler import Sampler
from synth.seeds import derive_rng

# Charged for each value that cannot be drawn and each broken relation, in place of minus infinity.
LOG_IMPOSSIBLE = math.log(1e-9)
YIELD_TRIES = 20_000


def log_prob(sampler: Sampler, table: pa.Table) -> np.ndarray:
    """log p(tokens) + sum of log p(value | token) - log p(a drawn row is kept)."""
    transformer = sampler.transformer
    frame = transformer.read(table)
    total = np.zeros(len(table)) + LOG_IMPOSSIBLE * transformer.plan.breaches(frame)
    if isinstance(sampler.model, LikelihoodModel):
        encoded = transformer.encode(frame, derive_rng(0, "likelihood"))
        with torch.no_grad():
            total += sampler.model.log_prob(encoded.codes.to(sampler.device)).cpu().numpy()
    for key, encoder in transformer.encoders.items():
        assert isinstance(encoder, TokenEncoder)
        is_possible = encoder.histogram.supports(frame[key]) | (frame[key].states == State.UNUSED)
        total += np.where(is_possible, encoder.log_prob(frame[key]), LOG_IMPOSSIBLE)
    return total - _log_yield(sampler, transformer.plan)


def _log_yield(sampler: Sampler, plan: Plan) -> float:
    if not plan.rewrites and not plan.constraints:
        return 0.0
    frame, is_valid = sampler.propose(YIELD_TRIES, Stratum(), derive_rng(0, "yield"))
    kept = np.logical_and.reduce([is_valid, *plan.passes(frame)])
    return math.log(max(kept.mean(), 1 / YIELD_TRIES))
