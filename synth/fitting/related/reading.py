"""TokenSequence real rows, and note the tokens that a network is to learn from."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import torch

from synth.columns.values import Values
from synth.context.joined import Rows
from synth.context.tokens import ContextToken
from synth.fitted.database import FittedDatabase
from synth.fitted.sequence import RowBatch, TokenSequence
from synth.fitting.related.decisions import DatabaseDecisions
from synth.fitting.related.parts import echo_parts, extra_parts
from synth.fitting.related.real_rows import RealRows
from synth.fitting.related.tables import real_rows
from synth.models.autoregressive.training_set import TrainingSet
from synth.models.layout import Span
from synth.seeds import derive_rng
from synth.tables.related.database import Database
from synth.transform.tokens import TokenEncoder

# The count of a token that no row holds: enough to keep its rank inside (0, 1).
UNSEEN = 1e-3


@dataclass
class _Reader(RowBatch):
    real: dict[str, Values] = field(default_factory=dict)
    free: dict[str, np.ndarray] = field(default_factory=dict)

    def choose(
        self, key: str, encoder: TokenEncoder, is_free: np.ndarray, most: np.ndarray | None
    ) -> tuple[Values, np.ndarray]:
        self.free[key], values = is_free, self.real[key][self.at]
        return values, encoder.encode(values, self.rng)[0]


def training_sets(
    database: Database, decisions: DatabaseDecisions, blueprint: FittedDatabase
) -> Iterator[tuple[str, TrainingSet, np.ndarray]]:
    """For each table, its rows with their context, and each row's family."""
    rows: dict[str, Rows] = {}
    reals = real_rows(database, decisions, blueprint.fitted_tables)
    for name in blueprint.graph.drawing_order:
        real, rng = reals[name], derive_rng(decisions.spec.seed, "encoding", name)
        real.frame.update(extra_parts(real, real.fitted))
        real.frame.update(echo_parts(real, real.fitted, rng))
        rows[name] = Rows(np.maximum(real.owners, -1))
        yield name, *_training_set(TokenSequence(blueprint, name, rows), real, rng)


def _training_set(
    walk: TokenSequence, real: RealRows, rng: np.random.Generator
) -> tuple[TrainingSet, np.ndarray]:
    codes, is_scored = [], []
    for at in walk.past.steps():
        hand = _Reader(at, rng, real=real.frame)
        walk.visit(hand)
        hand.frame |= {key: values[at] for key, values in real.frame.items()}
        walk.keep(hand, np.arange(len(at)))
        given, shape = np.zeros(len(at), bool), (len(hand.cues), len(at))
        codes.append(np.array([c.codes for c in hand.cues.values()], np.int16).reshape(shape))
        is_scored.append(
            np.array([hand.free.get(k, given) for k in hand.cues], bool).reshape(shape)
        )
    tokens, scored = np.hstack(codes), np.hstack(is_scored)
    spans = list(map(_span, hand.cues.values(), tokens, scored))
    families = real.families[np.concatenate(list(walk.past.steps()))]
    order = range(len(spans))
    return TrainingSet(spans, torch.from_numpy(tokens), order, torch.from_numpy(scored)), families


def _span(cue: ContextToken, codes: np.ndarray, is_scored: np.ndarray) -> Span:
    counts = np.bincount(codes[is_scored] if is_scored.any() else codes, minlength=cue.size + 1)
    places = torch.arange(cue.size + 1.0)
    positions = places.where(places < cue.ordered, torch.nan) if cue.ordered else None
    return Span(torch.tensor(counts + UNSEEN, dtype=torch.float32), positions=positions)
