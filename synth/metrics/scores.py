"""The scorecard: every score of a dataset, and their names for MLflow and for people."""

import json
import re
from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from synth.metrics.figures import (
    ColumnScore,
    ContentScore,
    Difference,
    Effects,
    Efficacy,
    Fidelity,
    Figure,
    GroupScore,
    Likelihood,
    LinkScore,
    PairScore,
    Privacy,
    Record,
    Rows,
    Score,
)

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
PRIVATE_COLUMN_FIGURES = ("replayed", "real_values", "own_values", "rare_runs", "inference")


class Scorecard(Record):
    """A part is None if it does not apply, or if `unscored` says why it could not be computed.

    For a flat table the parts are that table's. For related ones each table's are under `tables`,
    and the parts here score a summary that has one row for each family.
    """

    format: Literal[1] = 1
    rows: Rows
    thinned: Rows | None = None
    """With shares, the rows on which fidelity was scored: the real ones are thinned to them."""
    columns: list[ColumnScore] = Field(default_factory=list)
    pairs: list[PairScore] = Field(default_factory=list)
    relations: list[GroupScore] = Field(default_factory=list)
    """The share of rows that break each of the source's relations, worst first."""
    copied_groups: list[GroupScore] = Field(default_factory=list)
    """The groups of columns in which people's own values come out most often, worst first."""
    is_noisy: bool = False
    """Whether the rows were made under differential privacy."""
    keeps_rare_values: bool = False
    """`protection.min_rows` is 1, so no value counts as too rare to come out."""
    has_no_person: bool = False
    """`protection.person` is false, so no value that repeats counts as one person's."""
    shared_holdout: float = 0.0
    """The share of the holdout's rows whose person is in train too."""
    fidelity: Fidelity | None = None
    likelihood: Likelihood | None = None
    efficacy: Efficacy | None = None
    effects: Effects | None = None
    privacy: Privacy | None = None
    difference: Difference | None = None
    pooled: Privacy | None = None
    """The attacks on these rows together with every earlier release's."""
    unscored: dict[str, str] = Field(default_factory=dict)
    basis: str | None = None
    """A digest of the roles and the protection. Only scores on the same basis can be compared."""
    tables: dict[str, "Scorecard"] = Field(default_factory=dict)
    """Each private table of related ones, the root first."""
    links: list[LinkScore] = Field(default_factory=list)
    contents: list[ContentScore] = Field(default_factory=list)
    """The JSON columns of all tables."""
    is_learned: bool = True
    """Not so of a database's small tables, which are made up and have no holdout."""

    @property
    def by_table(self) -> dict[str | None, "Scorecard"]:
        """Each table's scores. A flat table has no name."""
        return dict(self.tables.items()) or {None: self}

    @property
    def has_families(self) -> bool:
        """Whether families were scored. They are not where the root owns no table."""
        return bool(self.tables and (self.columns or self.unscored))

    def metrics(self) -> dict[str, float]:
        """Every figure under a name that MLflow accepts, with NAME_real for real rows."""
        flat = {}
        for name, figure in self._named_figures():
            flat[name] = figure.value
            if figure.real is not None:
                flat[f"{name}_real"] = figure.real
        return flat

    def headline(self) -> list[Score]:
        """Of related tables, the families' figures and then the worst of each kind."""
        whole = self if self.has_families else next(iter(self.by_table.values()))
        own = dict(whole._figures())
        figures: dict[str, Figure | None] = {
            label: own[name]
            for name, label in HEADLINE.items()
            if name in own and (not self.tables or _tells_of_families(name))
        }
        figures |= dict.fromkeys(map(str.capitalize, whole.unscored))
        if self.tables:
            figures = {f"{label} (families)": one for label, one in figures.items()} | self._worst()
        return [
            Score(name=label, value=one.value if one else None, real=one.real if one else None)
            for label, one in figures.items()
        ]

    def _worst(self) -> dict[str, Figure]:
        shapes = [card.fidelity.shape for card in self.tables.values() if card.fidelity]
        kinds = {"Column shape error, worst table": shapes}
        for link in self.links:
            kinds.setdefault(f"{link.name.capitalize()}, worst", []).append(link.figure)
        return {name: max(own, key=lambda one: one.value) for name, own in kinds.items() if own}

    def _named_figures(self) -> Iterator[tuple[str, Figure]]:
        for name, figure in self._figures():
            if not self.tables:
                yield name, figure
            elif _tells_of_families(name):
                yield f"families/{name}", figure
        for at, (table, card) in enumerate(self.tables.items()):
            for name, figure in card._figures():
                yield f"tables/{_label(at, table)}/{name}", figure
        for at, link in enumerate(self.links):
            yield f"links/{_label(at, f'{link.table} {link.name}')}", link.figure

    def _figures(self) -> Iterator[tuple[str, Figure]]:
        for part in ("fidelity", "likelihood", "efficacy", "privacy", "difference", "pooled"):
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
            for name, figure in column:
                if isinstance(figure, Figure):
                    part = "privacy" if name in PRIVATE_COLUMN_FIGURES else "fidelity"
                    yield f"{part}/columns/{_label(index, column.name)}/{name}", figure


def read_scorecard(text: str) -> Scorecard | None:
    """The `scorecard.json` that any release logged; None if it is damaged, or of a later one."""
    try:
        stored = json.loads(text)
        if isinstance(stored, dict) and (cards := stored.get("cards")):
            # Related tables once had a format of their own.
            whole = stored["families"] or {"rows": next(iter(cards.values()))["rows"]}
            stored = whole | {"tables": cards, "links": stored["links"]}
        return Scorecard.model_validate(stored)
    except (ValueError, KeyError):
        return None


def _figures_in(name: str, part: object) -> Iterator[tuple[str, Figure]]:
    if isinstance(part, Figure):
        yield name, part
    elif isinstance(part, Record | dict):
        for key, inner in dict(part).items():
            yield from _figures_in(f"{name}/{key}", inner)


def _tells_of_families(name: str) -> bool:
    """A summary's own columns, and how well those are matched, mean nothing to a reader."""
    return name.startswith(("privacy", "fidelity/detection")) and "/columns/" not in name


def _label(at: int, name: str) -> str:
    """The position keeps apart names that differ only in case or in what is replaced."""
    return f"{at}_{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:60]}"
