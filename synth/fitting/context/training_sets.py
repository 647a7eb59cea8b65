"""Read real rows in the order of drawing, and note the tokens that a network is to learn from."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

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
from synth.models.autoregressive.training_set import TrainingSet
from synth.models.layout import Span
from synth.seeds import derive_rng

# The count of a token that no row holds: enough to keep its rank inside (0, 1).
UNSEEN = 1e-3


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
) -> Iterator[tuple[str, TrainingSet, np.ndarray]]:
    """For each table, its rows with their context, and each row's family."""
    rows: dict[str, Rows] = {}
    reals = real_rows(dataset, decisions, fitted_dataset.fitted_tables)
    for name in fitted_dataset.graph.drawing_order:
        real, rng = reals[name], derive_rng(decisions.spec.seed, "encoding", name)
        real.frame.update(extra_parts(real, real.fitted))
        real.frame.update(repeat_parts(real, real.fitted, rng))
        rows[name] = Rows(np.maximum(real.owners, -1))
        yield name, *_training_set(TokenSequence(fitted_dataset, name, rows), real, rng)


def _training_set(
    sequence: TokenSequence, real: RealRows, rng: np.random.Generator
) -> tuple[TrainingSet, np.ndarray]:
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
    spans = list(map(_span, batch.tokens.values(), tokens, scored))
    families = real.families[np.concatenate(list(sequence.previous.steps()))]
    order = range(len(spans))
    return TrainingSet(spans, torch.from_numpy(tokens), order, torch.from_numpy(scored)), families


def _span(token: ContextToken, codes: np.ndarray, is_scored: np.ndarray) -> Span:
    counts = np.bincount(codes[is_scored] if is_scored.any() else codes, minlength=token.size + 1)
    places = torch.arange(token.size + 1.0)
    positions = places.where(places < token.ordered, torch.nan) if token.ordered else None
    return Span(torch.tensor(counts + UNSEEN, dtype=torch.float32), positions=positions)
