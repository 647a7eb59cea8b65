"""Read real rows in the order of drawing, and note the tokens that a network is to learn from."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import torch

from synth.columns.values import State, Values
from synth.context.joined import Rows
from synth.context.tokens import ContextToken
from synth.dataset.tables import Dataset
from synth.encoding.tokens import TokenEncoder
from synth.fitted.dataset import FittedDataset
from synth.fitted.sequence import RowBatch, TokenSequence
from synth.fitting.context.parts import extra_parts, repeat_parts
from synth.fitting.context.real_rows import RealRows
from synth.fitting.context.tables import real_rows
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.weights import row_weights
from synth.models.autoregressive.ensemble import MAIN, MEASURES, OPENING
from synth.models.autoregressive.hyperparameters import is_a_measure
from synth.models.autoregressive.training_set import TrainingSet
from synth.models.layout import Span
from synth.seeds import derive_rng

# The count of a token that no row holds: enough to keep its rank inside (0, 1).
UNSEEN = 1e-3
# A history's first row sets its level, and later rows keep to that. Where first rows are few among
# the rest, one network would hardly learn how they follow from the parent, so they get their own.
MIN_LONG_HISTORY = 8
MIN_OPENINGS = 500


class Lesson(NamedTuple):
    """What one network learns from, and each row's family."""

    data: TrainingSet
    families: np.ndarray


@dataclass
class _RealBatch(RowBatch):
    real: dict[str, Values] = field(default_factory=dict)
    free: dict[str, np.ndarray] = field(default_factory=dict)
    optional: Collection[str] = ()
    """The keys whose unknown values are left out, since imputed ones would blur what they teach."""

    def choose(
        self, key: str, encoder: TokenEncoder, is_free: np.ndarray, most: np.ndarray | None
    ) -> tuple[Values, np.ndarray]:
        self.free[key], values = is_free, self.real[key][self.at]
        codes = encoder.encode(values, self.rng)[0]
        if key in self.optional:
            is_known = values.states != State.UNKNOWN
            self.free[key], codes = (
                is_free & is_known,
                np.where(is_known, codes, len(encoder.counts)),
            )
        return values, codes


def training_sets(
    dataset: Dataset, decisions: DatasetDecisions, fitted_dataset: FittedDataset
) -> Iterator[tuple[str, dict[str, Lesson], dict[str, Rows]]]:
    """For each table, what each part of its ensemble learns from, and the real rows so far."""
    rows: dict[str, Rows] = {}
    reals = real_rows(dataset, decisions, fitted_dataset.fitted_tables)
    for name in fitted_dataset.graph.drawing_order:
        real, rng = reals[name], derive_rng(decisions.spec.seed, "encoding", name)
        real.frame.update(extra_parts(real, real.fitted))
        real.frame.update(repeat_parts(real, real.fitted, rng))
        rows[name] = Rows(np.maximum(real.owners, -1))
        yield name, _lessons(TokenSequence(fitted_dataset, name, rows), real, rng), rows


def _lessons(
    sequence: TokenSequence, real: RealRows, rng: np.random.Generator
) -> dict[str, Lesson]:
    codes, is_scored = [], []
    optional = {key for side in real.fitted.links for key in side.parts}
    for at in sequence.previous.steps():
        batch = _RealBatch(at, rng, real=real.frame, optional=optional)
        sequence.visit(batch)
        batch.frame |= {key: values[at] for key, values in real.frame.items()}
        sequence.keep(batch, np.arange(len(at)))
        given, shape = np.zeros(len(at), bool), (len(batch.tokens), len(at))
        codes.append(np.array([c.codes for c in batch.tokens.values()], np.int16).reshape(shape))
        is_scored.append(
            np.array([batch.free.get(k, given) for k in batch.tokens], bool).reshape(shape)
        )
    tokens, scored = np.hstack(codes), np.hstack(is_scored)
    families = real.families[np.concatenate(list(sequence.previous.steps()))]

    def lesson(rows: slice, min_rows: int = 0, sharing: torch.Tensor | None = None) -> Lesson:
        own, free = tokens[:, rows], scored[:, rows]
        weights = row_weights(families[rows], real.min_rows)
        cells = zip(batch.tokens.values(), own, free, strict=True)
        spans = [_span(*one, weights, min_rows) for one in cells]
        order = range(len(spans))
        data = TrainingSet(spans, torch.from_numpy(own), order, torch.from_numpy(free), sharing)
        return Lesson(data, families[rows])

    firsts = codes[0].shape[1]
    rows_each = len(families) / firsts
    if rows_each < MIN_LONG_HISTORY or not real.are_many(real.places == 0, MIN_OPENINGS):
        return {MAIN: lesson(slice(None))}
    sharing = torch.tensor([rows_each if key in sequence.inherited else 1 for key in batch.tokens])
    later = _by_kind(lesson(slice(firsts, None), sharing=sharing))
    first = lesson(slice(firsts), real.min_rows)
    return later | {OPENING: first._replace(data=replace(first.data, is_opening=True))}


def _by_kind(lesson: Lesson) -> dict[str, Lesson]:
    """A wrong choice, such as a skipped day, alters the rest of a history, yet costs the loss next
    to nothing. So choices train on by themselves, after the measures have begun to overfit."""
    data = lesson.data
    assert data.is_free is not None
    is_measure = torch.tensor([is_a_measure(span) for span in data.spans])[:, None]
    choices, measures = (
        replace(data, is_free=data.is_free & own) for own in (~is_measure, is_measure)
    )
    if not (choices.drawn and measures.drawn):
        return {MAIN: lesson}
    return {MAIN: lesson._replace(data=choices), MEASURES: lesson._replace(data=measures)}


def _span(
    token: ContextToken,
    codes: np.ndarray,
    is_scored: np.ndarray,
    weights: np.ndarray,
    min_rows: int,
) -> Span:
    """A network is calibrated to these counts, so the largest families weigh as they train."""
    counts = np.bincount(codes, weights * is_scored if is_scored.any() else weights, token.size + 1)
    if min_rows:
        kinds = np.split(counts, [token.ordered, token.size])
        counts = np.concatenate([_pooled(own, min_rows) for own in kinds])
    places = torch.arange(token.size + 1.0)
    positions = places.where(places < token.ordered, torch.nan) if token.ordered else None
    return Span(torch.tensor(counts + UNSEEN, dtype=torch.float32), positions=positions)


def _pooled(counts: np.ndarray, min_rows: int) -> np.ndarray:
    """Tokens that fewer than `min_rows` rows hold share their count with their neighbours."""
    counts, rare = counts.astype(float), np.flatnonzero(counts < min_rows)
    last = max(counts[rare].sum() // min_rows - 1, 0)
    pools = np.minimum((np.cumsum(counts[rare]) - counts[rare]) // min_rows, last).astype(int)
    counts[rare] = np.bincount(pools, counts[rare])[pools] / np.bincount(pools)[pools]
    return counts
