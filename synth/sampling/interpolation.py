"""Rows along a straight line between two of a GAN's noise vectors."""

import numpy as np
import pyarrow as pa
import torch

from synth.errors import InputError
from synth.models.ctgan import Ctgan
from synth.sampling.sampler import Sampler
from synth.seeds import derive_rng, derive_seed

MAX_ROWS = 10_000


def interpolate(sampler: object, rows: int, seed: int) -> pa.Table:
    """The likeliest row at each of `rows` even steps, less those that break a rule or relation."""
    if not isinstance(sampler, Sampler) or not isinstance(sampler.model, Ctgan):
        raise InputError("Only ctgan and octgan have noise vectors to interpolate between.")
    if not isinstance(rows, int | np.integer) or not 2 <= rows <= MAX_ROWS:
        raise InputError(f"An interpolation has from 2 to {MAX_ROWS:,} rows, not {rows!r}.")
    transformer = sampler.transformer
    generator = torch.Generator(sampler.device).manual_seed(derive_seed(seed, "ends"))
    path = sampler.model.interpolate(int(rows), generator)
    frame, is_valid = transformer.decode(path, derive_rng(seed, "path"), {})
    for passed in transformer.plan.passes(frame):
        is_valid &= passed
    kept = transformer.plan.taken_combinations(0, 1).admit(frame, np.flatnonzero(is_valid), rows)
    columns = {name: frame[name][kept] for name in transformer.columns.formats}
    return transformer.columns.write(columns, 0, len(kept), seed)
