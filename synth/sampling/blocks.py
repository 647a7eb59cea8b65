"""A sample in blocks. Each has a seed of its own, so rows do not depend on who draws which."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from synth.sampling.request import Stratum, apportion


@dataclass(frozen=True)
class Block:
    """Number `index` of `count`, which holds the roots from `start` on of a sample of `total`."""

    index: int
    count: int
    start: int
    total: int
    quotas: Sequence[tuple[Stratum, int]]
    seed: int


def blocks_of(
    total: int, max_size: int, strata: Sequence[Stratum], seed: int, shard: tuple[int, int]
) -> Iterator[Block]:
    """The blocks of one `shard`, given as (index, count). They are as equal as can be."""
    count, (index, shards) = math.ceil(total / max_size), shard
    # Rounded up, so that the first block is always in the first shard.
    first, last = (math.ceil(count * edge / shards) for edge in (index, index + 1))
    left = apportion(total, np.array([stratum.share for stratum in strata]))
    for at in range(last):
        start, end = (total * edge // count for edge in (at, at + 1))
        sizes = apportion(end - start, left)
        left -= sizes
        if at >= first:
            quotas = list(zip(strata, sizes.tolist(), strict=True))
            yield Block(at, count, start, total, quotas, seed)
