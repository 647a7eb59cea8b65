"""Every score of a synthetic table, against the training rows and a holdout."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from synth.errors import InputError
from synth.fitting.decisions import Decisions, decide
from synth.metrics.columns import score_column
from synth.metrics.copies import copies
from synth.metrics.detection import detection
from synth.metrics.efficacy import efficacy
from synth.metrics.features import Category, Feature, Matrices, Number, encode
from synth.metrics.figures import (
    ColumnScore,
    Efficacy,
    Fidelity,
    Figure,
    Likelihood,
    PairScore,
    Privacy,
    Record,
    Rows,
    Score,
)
from synth.metrics.individuals import one_row_each
from synth.metrics.inference import inference
from synth.metrics.likelihood import likelihood
from synth.metrics.made_up import score_made_up
from synth.metrics.pairs import Dependence, dependence
from synth.metrics.privacy import Population, privacy
from synth.metrics.subsets import Tables, shuffled_subsets
from synth.metrics.target import Target, find_target
from synth.metrics.values import Reader
from synth.seeds import derive_seed
from synth.spec.columns import ColumnSpec, Protection, Role
from synth.spec.fitting import FitSpec
from synth.tables.intake import as_table

LEAST_ROWS = 10
DEFAULT_PROTECTION = Protection()
HEADLINE = {
    "fidelity/shape": "Column shape error",
    "fidelity/pairs": "Column pair error",
    "fidelity/lost_dependence": "Dependence lost",
    "fidelity/detection": "Detection AUC",
    "likelihood/lsyn": "Likelihood, Lsyn",
    "likelihood/ltest": "Likelihood, Ltest",
    "efficacy/f1": "Efficacy, F1",
    "efficacy/macro_f1": "Efficacy, macro F1",
    "efficacy/r2": "Efficacy, R2",
    "efficacy/auc": "Efficacy, AUC of boosted trees",
    "efficacy/clustering": "Clustering silhouette",
    "privacy/exact_copies": "Exact copies",
    "privacy/near_copies": "Near copies",
    "privacy/closer_to_train": "Closer to train",
    "privacy/membership_distance/auc": "Membership AUC, by distance",
    "privacy/membership_density/auc": "Membership AUC, by density ratio",
    "privacy/singling_out": "Singling out",
}
NO_TARGET = "a table has no rows with a target"
SHARED_ROWS = "the holdout repeats training rows. Give real rows that the model never saw"
PRIVATE_COLUMN_FIGURES = ("replayed", "inference")


class Scorecard(Record):
    """A part is None if it does not apply, or if `unscored` says why it could not be computed."""

    format: Literal[1] = 1
    rows: Rows
    columns: list[ColumnScore] = Field(default_factory=list)
    pairs: list[PairScore] = Field(default_factory=list)
    fidelity: Fidelity | None = None
    likelihood: Likelihood | None = None
    efficacy: Efficacy | None = None
    privacy: Privacy | None = None
    unscored: dict[str, str] = Field(default_factory=dict)
    basis: str | None = None
    """A digest of the roles and the protection. Only scores on the same basis can be compared."""

    def metrics(self) -> dict[str, float]:
        """Every figure under a name that MLflow accepts, with NAME_real for real rows."""
        flat = {}
        for name, figure in self._figures():
            flat[name] = figure.value
            if figure.real is not None:
                flat[f"{name}_real"] = figure.real
        return flat

    def headline(self) -> list[Score]:
        figures = dict(self._figures())
        return [
            Score(name=label, value=figures[name].value, real=figures[name].real)
            for name, label in HEADLINE.items()
            if name in figures
        ] + [Score(name=part.capitalize(), value=None, real=None) for part in self.unscored]

    def _figures(self) -> Iterator[tuple[str, Figure]]:
        for part in ("fidelity", "likelihood", "efficacy", "privacy"):
            for name, figure in _figures_in(part, getattr(self, part)):
                if self.efficacy and name == "efficacy/mean":
                    name = f"efficacy/{self.efficacy.metric}"
                yield name, figure
        for index, column in enumerate(self.columns):
            # The position keeps apart names that differ only in case or in what is replaced.
            label = f"{index}_{re.sub(r'[^A-Za-z0-9_-]', '_', column.name)[:60]}"
            for name, figure in column:
                if isinstance(figure, Figure):
                    part = "privacy" if name in PRIVATE_COLUMN_FIGURES else "fidelity"
                    yield f"{part}/columns/{label}/{name}", figure


def _figures_in(name: str, part: object) -> Iterator[tuple[str, Figure]]:
    if isinstance(part, Figure):
        yield name, part
    elif isinstance(part, Record | dict):
        for key, inner in dict(part).items():
            yield from _figures_in(f"{name}/{key}", inner)


def check_target(
    table: pa.Table,
    target: str,
    decisions: Decisions | Mapping[str, ColumnSpec],
    protection: Protection = DEFAULT_PROTECTION,
) -> None:
    """Raise an InputError, before any training, if `target` cannot be predicted."""
    if not isinstance(decisions, Decisions):
        decisions = decide(table, FitSpec(columns=dict(decisions), protection=protection))
    find_target(table, target, decisions.treatments, decisions.min_rows)


def score(
    train: Any,
    holdout: Any,
    synthetic: Any,
    *,
    columns: Mapping[str, ColumnSpec] | None = None,
    protection: Protection = DEFAULT_PROTECTION,
    target: str | None = None,
    seed: int = 0,
    decisions: Decisions | None = None,
) -> Scorecard:
    """Score `synthetic`, made from `train`. `holdout` holds real rows that the model never saw.

    Each is a pandas or Polars frame, an Arrow table or a path.
    A run hands in its `decisions`. Without them, they are made from `columns` and `protection`.
    """
    train, holdout, synthetic = map(as_table, (train, holdout, synthetic))
    if decisions is None:
        decisions = decide(train, FitSpec(columns=dict(columns or {}), protection=protection))
    rows = Rows(train=len(train), holdout=len(holdout), synthetic=len(synthetic))
    roles = {t.name: t.role for t in decisions.released}
    tables = _select(Tables(train, holdout, synthetic), list(roles), decisions.person)
    people = one_row_each(tables, decisions, seed) if decisions.person else tables
    if min(sizes := [len(table) for table in people]) < LEAST_ROWS:
        unit = "people" if decisions.person else "rows"
        reason = f"train, holdout and synthetic each need {LEAST_ROWS} {unit}, and have {sizes}"
        return Scorecard(rows=rows, unscored={"all scores": reason})
    goal = (
        None
        if target is None
        else find_target(train, target, decisions.treatments, decisions.min_rows)
    )
    subsets = shuffled_subsets(tables, seed)
    made_up = [
        score_made_up(name, role, tables, subsets, decisions)
        for name, role in roles.items()
        if not role.is_modelled
    ]
    card = Scorecard(rows=rows, columns=made_up, basis=_basis(decisions))
    if len(made_up) == len(roles):
        return card
    scorer = _Scorer(roles, tables, subsets, people, decisions, seed)
    sensitive = {name for name, column in (columns or {}).items() if column.sensitive}
    return scorer.complete(card, sensitive, goal)


class _Scorer:
    """Scores the learned columns, which it encodes once."""

    def __init__(
        self,
        roles: Mapping[str, Role],
        tables: Tables,
        subsets: Tables,
        people: Tables,
        decisions: Decisions,
        seed: int,
    ) -> None:
        self._roles, self._samples, self._decisions, self._seed = roles, subsets, decisions, seed
        self._features = [
            _feature(name, role, subsets.train, decisions.min_rows)
            for name, role in roles.items()
            if role.is_modelled
        ]
        self._rows = self._people = self._encoded(tables, subsets)
        if people is not tables:
            self._people = self._encoded(people, shuffled_subsets(people, seed))

    def complete(self, card: Scorecard, sensitive: set[str], goal: Target | None) -> Scorecard:
        features, (tables, matrices) = self._features, self._rows
        links, model_seed = dependence(features, matrices), derive_seed(self._seed, "score") % 2**32
        learned = [self._column(j, links, sensitive) for j in range(len(features))]
        by_name = {column.name: column for column in [*card.columns, *learned]}
        useful = goal and efficacy(goal, features, tables, model_seed)
        found = copies([feature.reader for feature in features], tables, self._decisions)
        unscored = {"efficacy": NO_TARGET} if goal and not useful else {}
        return Scorecard(
            rows=card.rows,
            basis=card.basis,
            columns=[by_name[name] for name in self._roles],
            pairs=links.pairs,
            fidelity=Fidelity(
                shape=_mean([column.shape for column in learned]),
                pairs=links.error,
                lost_dependence=links.lost,
                detection=detection(features, matrices, model_seed),
            ),
            likelihood=likelihood(features, matrices),
            efficacy=useful,
            privacy=None
            if found.shares_rows
            else privacy(features, self._rows, self._people, found, self._seed),
            unscored=unscored | ({"privacy": SHARED_ROWS} if found.shares_rows else {}),
        )

    def _encoded(self, tables: Tables, subsets: Tables) -> Population:
        return Population(tables, Matrices(*(encode(self._features, rows) for rows in subsets)))

    def _column(self, j: int, links: Dependence, sensitive: set[str]) -> ColumnScore:
        features, name = self._features, self._features[j].reader.name
        role, extra = self._roles[name], {"lost_dependence": links.lost_by_column.get(name)}
        if name in sensitive and len(features) > 1:
            extra["inference"] = inference(features, self._people.matrices, j, role == Role.TIME)
        own = score_column(features[j], role, self._samples, self._decisions, len(features))
        return own.model_copy(update=extra)


def _select(tables: Tables, names: list[str], person: list[str]) -> Tables:
    """The real tables keep the person's columns, also those that are not released."""
    real = list(dict.fromkeys([*names, *person]))
    wanted = real, real, names
    for kind, table, own in zip(Tables._fields, tables, wanted, strict=True):
        present = table.column_names
        if missing := [name for name in own if present.count(name) != 1]:
            raise InputError(
                f"The {kind} table needs exactly one column {missing[0]!r}, as train has. "
                "Add it, or give it the role drop."
            )
    return Tables(*(table.select(own) for table, own in zip(tables, wanted, strict=True)))


def _basis(decisions: Decisions) -> str:
    words = [(one.name, one.word) for one in decisions.treatments]
    protection = decisions.protection.model_dump_json(exclude_defaults=True)
    return hashlib.sha256(repr([words, protection, decisions.person]).encode()).hexdigest()[:16]


def _feature(name: str, role: Role, train: pa.Table, min_rows: int) -> Feature:
    reader = Reader.of(name, train[name])
    if reader.is_numeric and role != Role.CATEGORY:
        return Number.fit(reader, train)
    return Category.fit(reader, train, min_rows)


def _mean(figures: Sequence[Figure]) -> Figure:
    value, real, chance = np.array([(f.value, f.real, f.chance) for f in figures]).mean(0)
    return Figure(value=value, real=real, chance=chance)
