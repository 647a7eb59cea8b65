"""Every score of a synthetic table, against the training rows and a holdout."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

import pyarrow as pa
from pydantic import Field

from synth.fitting.decisions import decide
from synth.metrics.effects import effects
from synth.metrics.efficacy import efficacy
from synth.metrics.figures import (
    ColumnScore,
    Effects,
    Efficacy,
    Fidelity,
    Figure,
    GroupScore,
    Likelihood,
    PairScore,
    Privacy,
    Record,
    Rows,
    Score,
)
from synth.metrics.inputs import Inputs
from synth.metrics.leaks.attacks import Attacks
from synth.metrics.leaks.identifiers import Identifiers
from synth.metrics.leaks.labels import extremes_in_labels
from synth.metrics.leaks.own_values import OwnValues
from synth.metrics.learned import Learned
from synth.metrics.likelihood import likelihood
from synth.metrics.made_up import score_made_up
from synth.metrics.overlap import second_thread
from synth.metrics.relations import broken_relations
from synth.metrics.subsets import Tables
from synth.metrics.target import Target, find_target
from synth.spec.columns import ColumnSpec, Protection
from synth.spec.fitting import FitSpec
from synth.tables.intake import as_tables
from synth.transform.decisions import Decisions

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
    "effects/kept": "Clear effects kept",
    "privacy/exact_copies": "Exact copies",
    "privacy/near_copies": "Near copies",
    "privacy/closer_to_train": "Closer to train",
    "privacy/membership_distance/auc": "Membership AUC, by distance",
    "privacy/membership_density/auc": "Membership AUC, by density ratio",
    "privacy/singling_out": "Singling out",
}
NO_TARGET = "a table has no rows with a target"
SHARED_ROWS = "the holdout repeats training rows. Give real rows that the model never saw"
SHARED_PEOPLE = (
    ", since by {} the holdout's other people are in train too. Split the rows by person, or set "
    "protection.person to false"
)
PRIVATE_COLUMN_FIGURES = ("replayed", "real_values", "own_values", "inference")


class Scorecard(Record):
    """A part is None if it does not apply, or if `unscored` says why it could not be computed."""

    format: Literal[1] = 1
    rows: Rows
    columns: list[ColumnScore] = Field(default_factory=list)
    pairs: list[PairScore] = Field(default_factory=list)
    relations: list[GroupScore] = Field(default_factory=list)
    """The share of rows that break each of the source's relations, worst first."""
    copied_groups: list[GroupScore] = Field(default_factory=list)
    """The groups of columns in which people's own values come out most often, worst first."""
    is_noisy: bool = False
    """Whether the rows were made under differential privacy."""
    shared_holdout: float = 0.0
    """The share of the holdout's rows whose person is in train too."""
    fidelity: Fidelity | None = None
    likelihood: Likelihood | None = None
    efficacy: Efficacy | None = None
    effects: Effects | None = None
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
        yield from _figures_in("effects", self.effects and self.effects.figures())
        for name, groups in {
            "fidelity/broken_relation": self.relations,
            "privacy/copied_group": self.copied_groups,
            "privacy/repeated_records": self.privacy.repeated_records if self.privacy else [],
        }.items():
            if groups:
                yield name, max((group.figure for group in groups), key=lambda one: one.excess)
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
    _target(table, target, decisions)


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
    train, holdout, synthetic = as_tables(train, holdout, synthetic)
    if decisions is None:
        decisions = decide(train, FitSpec(columns=dict(columns or {}), protection=protection))
    rows = Rows(train=len(train), holdout=len(holdout), synthetic=len(synthetic))
    inputs = Inputs.of(Tables(train, holdout, synthetic), decisions, seed)
    if min(sizes := [len(table) for table in inputs.victims]) < LEAST_ROWS:
        unit = "people" if decisions.person else "rows"
        reason = f"train, holdout and synthetic each need {LEAST_ROWS} {unit}, and have {sizes}"
        if inputs.apart is not inputs.whole:
            reason += SHARED_PEOPLE.format(", ".join(map(repr, decisions.person)))
        return Scorecard(rows=rows, unscored={"all scores": reason})
    goal = None if target is None else _target(inputs.whole.tables.train, target, decisions)
    made_up = [score_made_up(one, inputs) for one in decisions.released if not one.role.is_modelled]
    card = Scorecard(
        rows=rows, columns=made_up, basis=_basis(decisions), is_noisy=bool(decisions.noise)
    )
    if len(made_up) < len(decisions.released):
        sensitive = {name for name, column in (columns or {}).items() if column.sensitive}
        card = _with_learned(card, inputs, sensitive, goal)
    return _with_identifiers(card, inputs, synthetic) if card.columns else card


def _with_learned(
    card: Scorecard, inputs: Inputs, sensitive: set[str], goal: Target | None
) -> Scorecard:
    learned = Learned(inputs)
    attacks = Attacks(inputs, learned.features, learned.matrices)
    with second_thread() as beside:
        attacked = beside.submit(attacks.privacy)
        regressions = goal and beside.submit(effects, goal, learned.features, inputs)
        broken = beside.submit(broken_relations, inputs)
        columns = [
            one.model_copy(update={"inference": attacks.inference(one.name, one.role)})
            if one.name in sensitive
            else one
            for one in learned.columns()
        ]
        fidelity = learned.fidelity(columns)
        useful = goal and efficacy(goal, learned.features, inputs.whole.tables, learned.model_seed)
        privacy, relations = attacked.result(), broken.result()
        found = regressions and regressions.result()
    by_name = {column.name: column for column in [*card.columns, *columns]}
    unscored = {"efficacy": NO_TARGET} if goal and not useful else {}
    parts = {
        "columns": [by_name[one.name] for one in inputs.decisions.released],
        "pairs": learned.links.pairs,
        "relations": relations,
        "fidelity": fidelity,
        "likelihood": likelihood(learned.features, learned.matrices),
        "efficacy": useful,
        "effects": found,
        "privacy": privacy,
        "unscored": unscored | ({} if privacy else {"privacy": SHARED_ROWS}),
    }
    return card.model_copy(update=parts)


def _with_identifiers(card: Scorecard, inputs: Inputs, as_written: pa.Table) -> Scorecard:
    identifiers, own_values = Identifiers(inputs), OwnValues(inputs).figures()
    train, decisions = inputs.whole.tables.train, inputs.decisions

    def with_leaks(column: ColumnScore) -> ColumnScore:
        name, own = column.name, own_values.get(column.name)
        written = decisions.forms.source_name(name)
        if not own and written in as_written.column_names and name not in decisions.public:
            own = extremes_in_labels(as_written[written], train, decisions.min_rows)
        real = identifiers.in_column(name) if column.role.is_modelled else None
        return column.model_copy(update={"real_values": real, "own_values": own})

    columns = list(map(with_leaks, card.columns))
    shared = 1 - len(inputs.apart.tables.holdout) / len(inputs.whole.tables.holdout)
    parts = {"columns": columns, "copied_groups": identifiers.in_groups(), "shared_holdout": shared}
    return card.model_copy(update=parts)


def _target(table: pa.Table, name: str, decisions: Decisions) -> Target:
    return find_target(decisions.typed(table), name, decisions.treatments, decisions.min_rows)


def _basis(decisions: Decisions) -> str:
    words = [(one.name, one.word) for one in decisions.treatments]
    protection = decisions.protection.model_dump_json(exclude_defaults=True)
    return hashlib.sha256(repr([words, protection, decisions.person]).encode()).hexdigest()[:16]
