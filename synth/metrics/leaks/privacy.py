"""The privacy scores of whole rows. Each sets training rows beside holdout rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from synth.metrics.features import Feature, Matrices, to_points
from synth.metrics.figures import Figure, Privacy
from synth.metrics.leaks.copies import Copies
from synth.metrics.leaks.membership import membership
from synth.metrics.leaks.neighbours import nearest
from synth.metrics.leaks.regions import in_same_regions
from synth.metrics.leaks.singling_out import singling_out
from synth.metrics.noise import share_beside, wilson
from synth.metrics.subsets import MOST_ROWS, Tables
from synth.seeds import derive_rng

MOST_QUERIES = 2_000
MOST_POOL_CELLS = 2_000_000
MOST_REFERENCE_ROWS = 10_000
NEAR = 1 / 3


class Population(NamedTuple):
    """Whole tables, and their subsets as numbers."""

    tables: Tables
    matrices: Matrices


def privacy(
    features: Sequence[Feature], rows: Population, people: Population, copies: Copies, seed: int
) -> Privacy:
    """`people` has one real row a person. It is `rows` itself where each has only one."""
    train, holdout, synthetic = _points(features, rows, seed)
    near_copies = share_beside(_is_near(synthetic, train), _is_near(holdout, train))
    if people is not rows:
        train, holdout, synthetic = _points(features, people, seed)
    by_distance, by_density = membership(train[:MOST_QUERIES], holdout, synthetic)
    return Privacy(
        exact_copies=copies.exact,
        unique_copies=copies.unique,
        near_copies=near_copies,
        closer_to_train=_closer_to_train(synthetic[:MOST_QUERIES], train, holdout),
        membership_distance=by_distance,
        membership_density=by_density,
        singling_out=singling_out(features, people.matrices, derive_rng(seed, "singling out")),
    )


def _points(features: Sequence[Feature], population: Population, seed: int) -> list[np.ndarray]:
    most, pools = min(MOST_ROWS, MOST_POOL_CELLS // len(features)), None
    if len(population.tables.train) > most:
        pools = in_same_regions(features, population.tables, most, derive_rng(seed, "regions"))
    sizes = most, min(most, MOST_REFERENCE_ROWS), most
    pairs = zip(pools or population.matrices, sizes, strict=True)
    return [to_points(features, pool[:size]) for pool, size in pairs]


def _is_near(rows: np.ndarray, train: np.ndarray) -> np.ndarray:
    """A row beside a natural duplicate has two nearest rows, and so points at no one."""
    distances, _ = nearest(rows[:MOST_QUERIES], train, 2)
    return distances[:, 0] < NEAR * distances[:, 1]


def _closer_to_train(rows: np.ndarray, train: np.ndarray, holdout: np.ndarray) -> Figure:
    size = min(len(train), len(holdout))
    to_train, to_holdout = (nearest(rows, pool[:size])[0].round(6) for pool in (train, holdout))
    share = float(np.mean((to_train < to_holdout) + (to_train == to_holdout) / 2))
    # Which real rows fell on each side varies too, not only which synthetic rows were drawn.
    effective = max(1, round(1 / (1 / len(rows) + 1 / size)))
    return Figure(value=share, real=0.5, interval=wilson(share, effective))
