"""Whether free text repeats the words, or the runs of words, that only a few real people wrote.

It reads the texts in its own way, and knows nothing of how they were learned.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.people import People, count_holders
from synth.metrics.figures import Figure
from synth.metrics.inputs import Inputs
from synth.metrics.noise import LEARNED_ODDS, share_beside
from synth.metrics.values import MIXER
from synth.parsing import arrow
from synth.seeds import derive_rng

RUNS = (1, 4, 7, 12)
MAX_BYTES = 10_000_000
"""Of each table's texts. Both real sides are cut alike, so they stay a fair pair."""
MIN_TEXTS = 10
# A passage is 20 words, which is so many runs of four. It is someone's own if most are rare.
PASSAGE_RUNS, MIN_RARE_RUNS = 17, 14
_UNSPACED = r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}])"


class Words(NamedTuple):
    """The hash of each word of some texts, and the number of its text."""

    hashes: np.ndarray
    texts: np.ndarray

    @classmethod
    def of(cls, texts: pa.Array) -> "Words":
        spaced = pc.replace_substring_regex(pc.utf8_lower(texts), _UNSPACED, r" \1 ")
        split = pc.ascii_split_whitespace(pc.replace_substring_regex(spaced, r"[^\pL\pM\pN]+", " "))
        words = pc.list_flatten(split).dictionary_encode()
        distinct, codes = words.dictionary.to_numpy(False), words.indices.to_numpy()
        kept = (distinct != "")[codes]
        hashes = pd.util.hash_array(distinct, categorize=False)[codes]
        return cls(hashes[kept], pc.list_parent_indices(split).to_numpy()[kept])

    def runs(self, size: int) -> "Words":
        """Of so many words in a row."""
        count = max(len(self.hashes) - size + 1, 0)
        hashes = np.zeros(count, np.uint64)
        for at in range(size):
            hashes = hashes * MIXER + self.hashes[at : at + count]
        is_whole = self.texts[:count] == self.texts[size - 1 :]
        return Words(hashes[is_whole], self.texts[:count][is_whole])

    def wholes(self) -> "Words":
        texts, starts = np.unique(self.texts, return_index=True)
        places = np.arange(len(self.texts)) - np.searchsorted(self.texts, self.texts)
        return Words(
            np.add.reduceat(self.hashes * MIXER ** places.astype(np.uint64), starts), texts
        )


def rare_runs(name: str, inputs: Inputs) -> Figure | None:
    """The share of train's texts of which something rare comes out, for the worst size of run.

    The holdout's texts show how often that happens by chance. Equal texts count once.
    """
    owned, rng = inputs.apart, derive_rng(inputs.seed, "rare runs")
    train, holdout, synthetic = (
        arrow.plain(table[name]).cast(pa.large_string()).fill_null("") for table in owned.tables
    )
    real = pa.concat_arrays([train, holdout])
    rows, made = _distinct(real, rng), Words.of(synthetic.take(_distinct(synthetic, rng)))
    words, is_train = Words.of(real.take(rows)), rows < len(train)
    if min(is_train.sum(), (~is_train).sum()) < MIN_TEXTS:
        return None
    people = None
    if owned.train is not None and owned.holdout is not None:
        people = np.append(owned.train, owned.holdout)[rows]
    pairs = {size: (words.runs(size), made.runs(size)) for size in RUNS}
    figures = []
    for ours, theirs in (*pairs.values(), (words.wholes(), made.wholes())):
        holders, comes_out = _holders(ours, people), np.isin(ours.hashes, theirs.hashes)
        for most in (1, max(inputs.decisions.min_rows - 1, 1)):
            hits = np.bincount(ours.texts, comes_out & (holders <= most), len(rows)) > 0
            tests = 2 * (len(RUNS) + 1)
            figures.append(share_beside(hits[is_train], hits[~is_train], tests, LEARNED_ODDS))
    recited = _recited(*pairs[4], people, inputs.decisions.min_rows)
    is_all_read = pc.sum(pc.binary_length(real)).as_py() <= MAX_BYTES  # Else more seem rare.
    if is_all_read and len(recited) and is_train[recited].all():
        # A small holdout cannot show that chance is nil, but no passage is met by luck.
        figures.append(Figure(value=len(recited) / is_train.sum(), real=0.0, chance=0.0))
    return max(figures, key=lambda figure: figure.excess)


def _recited(real: Words, made: Words, people: People, min_rows: int) -> np.ndarray:
    """The texts of which a passage of the writer's own comes out, given the runs of four words."""
    passages, last = real.runs(PASSAGE_RUNS), PASSAGE_RUNS - 1
    rare = np.append(0, np.cumsum(_holders(real, people) < max(min_rows, 2)))
    is_own = (rare[PASSAGE_RUNS:] - rare[:-PASSAGE_RUNS] >= MIN_RARE_RUNS)[
        real.texts[:-last] == real.texts[last:]
    ]
    comes_out = np.isin(passages.hashes, made.runs(PASSAGE_RUNS).hashes)
    return np.unique(passages.texts[is_own & comes_out])


def _distinct(texts: pa.Array, rng: np.random.Generator) -> np.ndarray:
    """The first row of each text, or of a random part of them."""
    codes = pc.utf8_trim_whitespace(texts).dictionary_encode().indices.to_numpy()
    rows = rng.permutation(np.unique(codes, return_index=True)[1])
    sizes = pc.binary_length(texts).to_numpy()[rows]
    return np.asarray(rows[(sizes > 0) & (sizes.cumsum() <= MAX_BYTES)])


def _holders(runs: Words, people: People) -> np.ndarray:
    """For each of the runs, how many people wrote it."""
    codes = np.unique(runs.hashes, return_inverse=True)[1]
    return count_holders(codes, runs.texts if people is None else people[runs.texts])[codes]
