"""Sort words into classes that are used alike, by the exchange algorithm (Kneser and Ney, 1993)."""

import numpy as np
import pyarrow as pa
from scipy import sparse

ROUNDS, BATCHES = 4, 12
_SMOOTHING = 0.02


def shared_classes(
    pairs: sparse.csr_array, kinds: np.ndarray, counts: dict[int, int]
) -> np.ndarray:
    """Classes under which adjacent ones tell most of each other.

    `pairs` counts each word before each other. Only words of one kind share a class, and `counts`
    says how many classes a kind gets, if more than one.
    """
    sizes = pairs.sum(1) + pairs.sum(0)
    classes, class_kinds = np.zeros(len(kinds), np.int64), list[int]()
    for kind in np.unique(kinds).tolist():
        members = np.flatnonzero(kinds == kind)
        count = min(counts.get(kind, 1), len(members))
        # The commonest words start alone, and all the rest in the last class.
        ranks = np.arange(len(members)).clip(max=count - 1)
        classes[members[np.argsort(-sizes[members], kind="stable")]] = len(class_kinds) + ranks
        class_kinds += [kind] * count
    order, both = np.argsort(-sizes, kind="stable"), (pairs, pairs.T.tocsr())
    edges = np.unique(np.geomspace(1, len(order) + 1, BATCHES * 2).astype(int) - 1)
    batches = [order[at::BATCHES] for at in range(BATCHES)]
    for batch in np.split(order, edges[1:-1]) + batches * ROUNDS:
        gains = _gains(both, classes, len(class_kinds), batch)
        classes[batch] = np.where(kinds[batch, None] == class_kinds, gains, -np.inf).argmax(1)
    return np.unique(classes, return_inverse=True)[1]


def _gains(
    both: tuple[sparse.csr_array, ...], classes: np.ndarray, count: int, batch: np.ndarray
) -> np.ndarray:
    """The log-likelihood that each word of the batch would add to each class."""
    members, gains = _members(classes, count), np.zeros((len(batch), count))
    is_own = classes[batch, None] == np.arange(count)
    for pairs in both:
        by_word = pairs @ members
        table, own = (members.T @ by_word).toarray(), by_word[batch].tocoo()
        cells = _added(table.T[own.col] - is_own[own.row] * own.data[:, None], own.data)
        gains += _members(own.row, len(batch)).T @ cells
        totals = own.sum(1)
        gains -= _added(table.sum(1) - is_own * totals[:, None], totals)
    return gains


def _added(counts: np.ndarray, more: np.ndarray) -> np.ndarray:
    before = counts.astype(np.float32).clip(1e-9)
    after = before + more.astype(np.float32)[:, None]
    return np.asarray(after * np.log(after) - before * np.log(before))


def _members(codes: np.ndarray, count: int) -> sparse.csr_array:
    rows = np.arange(len(codes) + 1)
    return sparse.csr_array((np.ones(len(codes)), codes, rows), (len(codes), count))


def rare_classes(
    words: np.ndarray, classes: np.ndarray, endings: np.ndarray, is_allowed: np.ndarray
) -> np.ndarray:
    """`classes` of the tokens, with each -1 filled in by naive Bayes, from the classes beside all
    tokens of its word and from its ending. Rare words are most like the least common shared ones,
    so every word weighs the same. `is_allowed` is (rare tokens, classes)."""
    is_rare, count = classes < 0, is_allowed.shape[1]
    weights = 1 / np.bincount(words)[words[~is_rare]]
    prior = np.bincount(classes[~is_rare], weights**2, count) + 1e-9
    rare = np.unique(words[is_rare], return_inverse=True)[1]
    by_word = _members(rare, rare.max(initial=0) + 1).T

    def evidence(signs: np.ndarray) -> np.ndarray:
        table = np.zeros((signs.max() + 1, count))
        np.add.at(table, (signs[~is_rare], classes[~is_rare]), weights)
        table += _SMOOTHING * len(table) * (table.sum(1, keepdims=True) + 1) / table.sum()
        return np.asarray(np.log(table / table.sum(0)).astype(np.float32)[signs[is_rare]])

    beside = evidence(np.roll(classes, 1) + 1) + evidence(np.roll(classes, -1) + 1)
    others = ((by_word @ beside)[rare] - beside) / np.bincount(rare)[rare, None]
    scores = beside + others + evidence(endings[words]) + np.log(prior)
    filled = classes.copy()
    filled[is_rare] = np.where(is_allowed, scores, -np.inf).argmax(1)
    return filled


def endings_of(vocabulary: list[str]) -> np.ndarray:
    endings = ["0" if word[:1].isdigit() else word[-2:] for word in vocabulary]
    return np.asarray(pa.array(endings).dictionary_encode().indices.to_numpy())
