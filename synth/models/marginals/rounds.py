"""Choose the marginal that the model has most wrong, measure it, refit, and go round again.

This follows AIM (McKenna et al., 2022), with a number of rounds that is fixed beforehand.
"""

import math
import time
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import torch

from synth.models.marginals.mixture import Mixture
from synth.models.marginals.model import Marginals
from synth.models.training import Run
from synth.privacy.marginals import Clique, PrivateMarginals
from synth.seeds import derive_rng

SINGLES_SHARE = 0.07
CHOOSING_SHARE = 0.1
TARGET_WEIGHT = 3
INDEPENDENCE = 0.3
MAX_ROUNDS = 120
MAX_CANDIDATES = 2000
MAX_TRIPLE_CELLS = 1000
LAST_FIT_ROUNDS = 6


def learn(
    model: Marginals, private: PrivateMarginals, rows: int, target: int | None, run: Run
) -> None:
    """Spend all that is left of the budget. `rows` is the noisy number of them."""
    sizes, curator, steps = model.sizes, private.curator, model.settings.steps
    rounds = _rounds(model, rows / curator.deviation(curator.rho_left))
    # What a measurement may be wrong by, and so how much a link must show to be believed.
    independence = INDEPENDENCE * rows / curator.deviation(curator.rho_left / max(rounds, 1))
    mixture = Mixture(model, rows, independence, run.generator("mixture"))
    rho = curator.rho_left * (SINGLES_SHARE if rounds else 1) / len(sizes)
    for column in range(len(sizes)):
        mixture.add((column,), private.measure((column,), rho))
    rng, seconds_left = derive_rng(run.seed, "cliques"), run.max_seconds
    measured: list[Clique] = []
    for done in range(rounds + 1):
        # Only fitting is timed. It sees no real row, so neither does the clock.
        started, is_last = time.monotonic(), done == rounds
        wanted = steps * (LAST_FIT_ROUNDS if is_last else 1) if seconds_left > 0 else 1
        error = mixture.fit(wanted, settle=is_last)
        seconds_left -= time.monotonic() - started
        run.step, run.fraction = done, done / (rounds + 1)
        run.report({"loss": error}, force=is_last)
        if not is_last:
            rho = curator.rho_left / (rounds - done)
            candidates = _candidates(sizes, measured, target, rng)
            measured.append(_worst(mixture, private, candidates, rows, target, rho))
            mixture.add(measured[-1], private.measure(measured[-1], rho * (1 - CHOOSING_SHARE)))
    model.chances.copy_(torch.cat(mixture.tables()))


def _rounds(model: Marginals, signal: float) -> int:
    """`signal` is the number of rows over the noise of a count that took the whole budget."""
    columns = len(model.sizes)
    if columns < 2:
        return 0
    most = min(math.comb(columns, 2) + math.comb(columns, 3), 4 * columns, MAX_ROUNDS)
    return model.settings.rounds or min(max(round(math.sqrt(signal * columns) / 9), 1), most)


def _candidates(
    sizes: Sequence[int], measured: Sequence[Clique], target: int | None, rng: np.random.Generator
) -> list[Clique]:
    """Pairs, and triples that extend a measured pair. Of very many, the target's and some more."""
    columns = range(len(sizes))
    grown = {tuple(sorted({*pair, one})) for pair in measured if len(pair) == 2 for one in columns}
    triples = [
        clique
        for clique in sorted(grown)
        if len(clique) == 3 and math.prod(sizes[at] for at in clique) <= MAX_TRIPLE_CELLS
    ]
    pairs = list(combinations(columns, 2))
    aimed = [pair for pair in pairs if target in pair]
    return sorted({*aimed, *_some(pairs, rng), *_some(triples, rng)})


def _some(cliques: Sequence[Clique], rng: np.random.Generator) -> list[Clique]:
    count = min(len(cliques), MAX_CANDIDATES // 2)
    return [cliques[at] for at in rng.choice(len(cliques), count, replace=False)]


def _worst(
    mixture: Mixture,
    private: PrivateMarginals,
    candidates: Sequence[Clique],
    rows: int,
    target: int | None,
    rho: float,
) -> Clique:
    """A marginal is excused the error that measuring it would leave anyway."""
    tables = [table.cpu().numpy() for table in mixture.tables()]
    estimates = {clique: rows * _marginal(tables, clique) for clique in candidates}
    noise = math.sqrt(2 / math.pi) * private.curator.deviation(rho * (1 - CHOOSING_SHARE))
    excuses = np.array([noise * estimate.size for estimate in estimates.values()])
    weights = np.array([TARGET_WEIGHT if target in clique else 1 for clique in candidates])
    return private.worst(estimates, excuses, weights, rho * CHOOSING_SHARE)


def _marginal(tables: Sequence[np.ndarray], clique: Clique) -> np.ndarray:
    *firsts, last = (tables[at] for at in clique)
    left = firsts[0] if len(firsts) == 1 else firsts[0][:, None] * firsts[1]
    components = last.shape[1]
    return (left.reshape(-1, components) @ last.T).reshape(*left.shape[:-1], -1) / components
