"""How much free text still tells of its row."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse, stats
from sklearn.preprocessing import normalize

from synth.columns.people import count_holders
from synth.metrics.figures import Figure
from synth.metrics.inputs import Inputs
from synth.metrics.leaks.rare_runs import Words
from synth.metrics.noise import sigmas
from synth.metrics.subsets import Tables
from synth.metrics.values import Reader
from synth.parsing import arrow
from synth.spec.columns import Role

MAX_ROWS, MAX_CHARACTERS = 20_000, 1000
MAX_SPLITS, MAX_LEVELS = 3, 4
MIN_GAIN = 0.15
"""Of AUC over guessing. A weaker link is not judged."""
THRESHOLDS_FOR_A_WORD = 4
"""Only words that this many times the threshold use are read, since protection takes the rest."""


def lost_link(name: str, inputs: Inputs) -> Figure | None:
    """Words are weighed on the synthetic rows and on train, and each tried on the holdout.

    The figure is the share of train's gain over guessing that is lost, for the few splits of the
    rows that the real text tells best.
    """
    tables = Tables(*(table[:MAX_ROWS] for table in inputs.subsets.tables))
    is_new = pc.invert(pc.is_in(*(arrow.plain(table[name]) for table in tables[1::-1])))
    tables = tables._replace(holdout=tables.holdout.filter(is_new))
    train, holdout, synthetic = _bags(name, tables, inputs)
    gains = []
    for real, held, made in _splits(tables, inputs):
        if min(held.sum(), (~held).sum()) >= 20:
            ours, theirs = holdout @ _weights(train, real), holdout @ _weights(synthetic, made)
            noise = np.sqrt((1 / held.sum() + 1 / (~held).sum()) / 12)
            gains.append((_gain(ours, held), _gain(theirs, held), noise))
    clear = [one for one in gains if one[0] > max(MIN_GAIN, sigmas(len(gains)) * one[2])]
    if not clear:
        return None
    whole, kept, noise = np.mean(sorted(clear, key=lambda one: -one[0] / one[2])[:MAX_SPLITS], 0)
    lost, chance = np.clip([1 - kept / whole, 2 * noise / whole], 0, 1)
    return Figure(value=lost, real=0.0, chance=chance)


def _bags(name: str, tables: Tables, inputs: Inputs) -> Iterator[sparse.csr_array]:
    """For each table, which common words each row has."""
    texts = (arrow.plain(table[name]).cast(pa.large_string()).fill_null("") for table in tables)
    words = [Words.of(pc.utf8_slice_codeunits(own, 0, MAX_CHARACTERS)) for own in texts]
    hashes, codes = np.unique(words[0].hashes, return_inverse=True)
    people = inputs.subsets.train
    holders = count_holders(codes, words[0].texts if people is None else people[words[0].texts])
    common = hashes[holders >= THRESHOLDS_FOR_A_WORD * max(inputs.decisions.min_rows, 5)]
    for own, table in zip(words, tables, strict=True):
        kept = np.isin(own.hashes, common)
        places = own.texts[kept], np.searchsorted(common, own.hashes[kept])
        counts = sparse.csr_array((np.ones(kept.sum()), places), (len(table), len(common) + 1))
        yield normalize(counts.sign()) if len(table) else counts


def _splits(tables: Tables, inputs: Inputs) -> Iterator[list[np.ndarray]]:
    """In each table, the rows that have a common category, or a number over a quartile."""
    for one in (one for one in inputs.decisions.released if one.role.is_modelled):
        reader = Reader.of(one.name, tables.train[one.name])
        if one.role == Role.CATEGORY:
            hashes = [reader.hashes(table) for table in tables]
            levels, counts = np.unique(hashes[0], return_counts=True)
            for level in levels[np.argsort(-counts, kind="stable")[:MAX_LEVELS]]:
                yield [own == level for own in hashes]
        elif np.isfinite((numbers := [reader.numbers(table) for table in tables])[0]).any():
            for edge in np.unique(np.nanquantile(numbers[0], [0.25, 0.5, 0.75])):
                yield [own > edge for own in numbers]


def _weights(bags: sparse.csr_array, is_in: np.ndarray) -> np.ndarray:
    """How much more of each word those rows have, over how much of it all have."""
    return np.asarray(bags.T @ (is_in - is_in.mean()) / (bags.power(2).sum(0) + 1))


def _gain(scores: np.ndarray, is_in: np.ndarray) -> float:
    """The AUC less 0.5."""
    ranks = stats.rankdata(scores)
    return float((ranks[is_in].mean() - ranks[~is_in].mean()) / len(ranks))
