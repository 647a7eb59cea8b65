"""Score synthetic rows against the training rows and a holdout."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from synth.dataset.folding import ROWS
from synth.dataset.keys import Tables
from synth.errors import InputError
from synth.fitted.decisions import Decisions
from synth.fitting.decisions import DatasetDecisions
from synth.inference.decisions import decide
from synth.metrics import subsets
from synth.metrics.classes import Classes
from synth.metrics.conditioned import without_crowds
from synth.metrics.documents import with_contents
from synth.metrics.families.scorecard import score_related
from synth.metrics.rebalanced import with_classes, with_likeness
from synth.metrics.scores import Scorecard, read_scorecard
from synth.metrics.table import MIN_ROWS, score_table
from synth.metrics.target import find_target
from synth.sources.intake import as_tables
from synth.spec.base import suggestion
from synth.spec.columns import ColumnSpec, Protection
from synth.spec.fitting import FitSpec
from synth.spec.shares import Shares
from synth.spec.whole import Spec

__all__ = [
    "MIN_ROWS",
    "Scorecard",
    "check_target",
    "read_scorecard",
    "score",
    "score_dataset",
    "score_release",
]

DEFAULT_PROTECTION = Protection()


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
    Without `decisions`, they are made from `columns` and `protection`.
    """
    tables, columns = subsets.Tables(*as_tables(train, holdout, synthetic)), dict(columns or {})
    decisions = decisions or decide(tables.train, FitSpec(columns=columns, protection=protection))
    return score_table(tables, decisions, columns, target, seed, is_flat=True)


def score_dataset(
    train: Tables,
    holdout: Tables,
    synthetic: Tables,
    decisions: DatasetDecisions,
    *,
    target: str | None = None,
    seed: int = 0,
    shares: Shares | None = None,
) -> Scorecard:
    """The same for a table, a history or a database. All three are in the source's shape.

    `shares` are those at which the rows are meant to be, if not at the source's.
    """
    scored = partial(_scored, decisions=decisions, seed=seed)
    if not shares:
        return scored(train, holdout, synthetic, target=target)
    classes = Classes(shares, train, decisions)
    classes.check_sizes(train, holdout)
    card = without_crowds(scored(train, holdout, synthetic, target=target))
    card = with_classes(card, [scored(*own) for own in classes.parted(train, holdout, synthetic)])
    thinned = scored(classes.thinned(train, seed), classes.thinned(holdout, seed), synthetic)
    return with_likeness(card, thinned, shares)


def score_release(
    train: Tables, holdout: Tables, synthetic: Tables, decisions: DatasetDecisions, spec: Spec
) -> Scorecard:
    """As `spec` asks. A release, `synth score` and the benchmark all score by this."""
    return score_dataset(
        train, holdout, synthetic, decisions, target=spec.target, seed=spec.seed, shares=spec.shares
    )


def _scored(
    train: Tables,
    holdout: Tables,
    synthetic: Tables,
    decisions: DatasetDecisions,
    seed: int,
    target: str | None = None,
) -> Scorecard:
    if decisions.is_flat:
        tables = subsets.Tables(train[ROWS], holdout[ROWS], synthetic[ROWS])
        card = score_table(
            tables, decisions.tables[ROWS], decisions.spec.columns, target, seed, is_flat=True
        )
    else:
        targets = _located(target, decisions)
        card = score_related(train, holdout, synthetic, decisions, targets, seed)
    return with_contents(card, train, holdout, synthetic, decisions)


def check_target(tables: Tables, target: str | None, decisions: DatasetDecisions) -> None:
    """Raise an InputError, before any training, if `target` cannot be predicted."""
    for name, column in _located(target, decisions).items():
        find_target(decisions.dataset(tables).tables[name], column, decisions.tables[name])


def _located(target: str | None, decisions: DatasetDecisions) -> dict[str, str]:
    """The table and the column that `target` names, as COLUMN or as TABLE.COLUMN."""
    if target is None:
        return {}
    if decisions.is_flat:
        return {ROWS: target}
    learned = [
        (name, one.name)
        for name, own in decisions.tables.items()
        for one in own.treatments
        if one.role.is_modelled
    ]
    found = [(name, column) for name, column in learned if target in (column, f"{name}.{column}")]
    if len(found) != 1:
        hint = suggestion(target, [f"{name}.{column}" for name, column in learned])
        raise InputError(f"target: {len(found)} learned columns are named {target!r}; {hint}")
    return dict(found)
