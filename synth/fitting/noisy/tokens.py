"""Group a noisy histogram's cells into as few tokens as the budget can measure in pairs."""

import numpy as np

from synth.columns.values import Values
from synth.encoding.histogram import Histogram
from synth.encoding.tokens import TokenEncoder

MAX_BINS = 24


def affordable_bins(signal: float) -> int:
    """`signal` is the number of rows over the noise of a count that took the whole budget."""
    return int(np.clip(round(0.62 * signal ** (1 / 3)), 3, MAX_BINS))


def grouped(histogram: Histogram, bins: int, is_ordered: bool) -> TokenEncoder:
    """No token is a gap alone: noise would give it rows, and they would be drawn in the gap."""
    counts = histogram.counts[: histogram.first_state]
    is_exact = np.arange(len(counts)) < len(histogram.exact)
    order = np.argsort(histogram.centres[: len(counts)] if is_ordered else -counts, kind="stable")
    if is_ordered:
        is_few = (counts >= 1).sum() <= 1.5 * bins
        is_own = (counts >= 1) if is_few else is_exact & (counts * bins >= counts.sum())
    else:
        is_own = order.argsort() < 2 * bins
    tokens = np.empty(len(counts), int)
    tokens[order] = _runs(counts[order], is_own[order], bins)
    return TokenEncoder.of(histogram, tokens, is_ordered)


def codes_of(encoder: TokenEncoder, values: Values) -> np.ndarray:
    """A value with no cell takes the commonest token. A random one would make each such row's
    code depend on how many came before it."""
    cells = encoder.histogram.nearest_cells(values)
    return np.where(cells < 0, encoder.counts.argmax(), encoder.tokens[cells])


def _runs(counts: np.ndarray, is_own: np.ndarray, bins: int) -> np.ndarray:
    """Runs of cells of about equal weight, which end at each cell that has a token of its own."""
    shared = counts[~is_own].sum()
    # Beside a spike such as zero, the few other rows still get several runs.
    wanted = shared / max(bins * (shared / counts.sum()) ** (1 / 3), 1) if shared else 0
    tokens, token, held, follows_own = [], -1, 0.0, True
    for count, own in zip(counts.tolist(), is_own.tolist(), strict=True):
        is_gap = count < 1 and token >= 0
        if not is_gap:
            if own or follows_own or held + count / 2 > wanted:
                token, held = token + 1, 0.0
            held, follows_own = held + count, own
        tokens.append(token)
    return np.array(tokens, int)
