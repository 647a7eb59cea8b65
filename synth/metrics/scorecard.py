"""Every score of a synthetic table, against the training rows and a holdout."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from synth.errors import InputError
from synth.metrics.columns import score_column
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
from synth.metrics.inference import inference
from synth.metrics.likelihood import likelihood
from synth.metrics.made_up import score_made_up
from synth.metrics.pairs import dependence
from synth.metrics.privacy import privacy
from synth.metrics.samples import Tables, shuffled_sample
from synth.metrics.target import find_target
from synth.metrics.values import Reader
from synth.roles import assign_roles
from synth.seeds import derive_rng, derive_seed
from synth.spec.columns import ColumnSpec, Protection, Role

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
    columns: Mapping[str, ColumnSpec] | None = None,
    protection: Protection = DEFAULT_PROTECTION,
) -> None:
    """Raise an InputError, before any training, if `target` cannot be predicted."""
    find_target(table, target, assign_roles(table, columns or {}, protection), protection.min_rows)


def score(
    train: pa.Table,
    holdout: pa.Table,
    synthetic: pa.Table,
    *,
    columns: Mapping[str, ColumnSpec] | None = None,
    protection: Protection = DEFAULT_PROTECTION,
    target: str | None = None,
    seed: int = 0,
) -> Scorecard:
    """Score `synthetic`, made from `train`. `holdout` holds real rows that the model never saw."""
    columns, min_rows = columns or {}, protection.min_rows
    treatments = assign_roles(train, columns, protection)
    roles = {t.name: t.role for t in treatments if t.role != Role.DROP}
    tables = _select(Tables(train, holdout, synthetic), list(roles))
    rows = Rows(train=len(train), holdout=len(holdout), synthetic=len(synthetic))
    if min(map(len, tables)) < LEAST_ROWS:
        reason = f"train, holdout and synthetic each need {LEAST_ROWS} rows, and have {rows}"
        return Scorecard(rows=rows, unscored={"all scores": reason})
    goal = None if target is None else find_target(train, target, treatments, min_rows)
    samples = Tables(
        *(shuffled_sample(t, derive_rng(seed, "score", i)) for i, t in enumerate(tables))
    )
    scores = {
        name: score_made_up(name, role, tables, samples, min_rows)
        for name, role in roles.items()
        if not role.is_modelled
    }
    features = [_feature(n, roles[n], samples.train, min_rows) for n in roles if n not in scores]
    if not features:
        return Scorecard(rows=rows, columns=list(scores.values()))

    matrices = Matrices(*(encode(features, sample) for sample in samples))
    links = dependence(features, matrices)
    for j, feature in enumerate(features):
        name = feature.reader.name
        extra = {"lost_dependence": links.lost_by_column.get(name)}
        if name in columns and columns[name].sensitive and len(features) > 1:
            extra["inference"] = inference(features, matrices, j, roles[name] == Role.TIME)
        own = score_column(feature, roles[name], samples, min_rows, len(features))
        scores[name] = own.model_copy(update=extra)
    model_seed = derive_seed(seed, "score") % 2**32
    useful = goal and efficacy(goal, features, tables, model_seed)
    return Scorecard(
        rows=rows,
        columns=[scores[name] for name in roles],
        pairs=links.pairs,
        fidelity=Fidelity(
            shape=_mean([scores[feature.reader.name].shape for feature in features]),
            pairs=links.error,
            lost_dependence=links.lost,
            detection=detection(features, matrices, model_seed),
        ),
        likelihood=likelihood(features, matrices),
        efficacy=useful,
        privacy=privacy(features, tables, matrices, seed),
        unscored={"efficacy": "a table has no rows with a target"} if goal and not useful else {},
    )


def _select(tables: Tables, names: list[str]) -> Tables:
    for kind, table in zip(Tables._fields, tables, strict=True):
        present = table.column_names
        if missing := [name for name in names if present.count(name) != 1]:
            raise InputError(
                f"The {kind} table needs exactly one column {missing[0]!r}, as train has. "
                "Add it, or give it the role drop."
            )
    return Tables(*(table.select(names) for table in tables))


def _feature(name: str, role: Role, train: pa.Table, min_rows: int) -> Feature:
    reader = Reader.of(name, train[name])
    if reader.is_numeric and role != Role.CATEGORY:
        return Number.fit(reader, train)
    return Category.fit(reader, train, min_rows)


def _mean(figures: Sequence[Figure]) -> Figure:
    value, real, chance = np.array([(f.value, f.real, f.chance) for f in figures]).mean(0)
    return Figure(value=value, real=real, chance=chance)
