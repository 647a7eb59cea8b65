"""Scores, a verdict and a report for synthetic rows from any tool."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from synth.dataset.folding import ROWS
from synth.dataset.keys import Tables
from synth.dataset.opening import tables_in
from synth.errors import InputError
from synth.fitting.deciding import decide_dataset
from synth.fitting.decisions import DatasetDecisions
from synth.gate import Verdict, judge
from synth.inference.decisions import decide
from synth.metrics.scorecard import Scorecard, score_dataset
from synth.release.reports.internal import render_report
from synth.sources.intake import as_tables, check_table
from synth.sources.source import check_names
from synth.spec.base import suggestion
from synth.spec.database import DatabaseSpec
from synth.spec.gate import GatePolicy
from synth.spec.release import ReleaseSpec
from synth.spec.shares import Shares
from synth.storage.location import Location

log = logging.getLogger(__name__)
SIDES = "train", "holdout", "synthetic"
Sides = tuple[Tables, Tables, Tables]


@dataclass(frozen=True, repr=False)
class Evaluation:
    """A notebook shows it as a report with plots. It keeps none of the rows."""

    scores: Scorecard
    verdict: Verdict
    _report: str

    @property
    def passed(self) -> bool:
        return self.verdict.passed

    def metrics(self) -> dict[str, float]:
        """Every figure by name, with NAME_real for the same figure of real rows."""
        return self.scores.metrics()

    def __repr__(self) -> str:
        return self.verdict.explain()

    def _repr_html_(self) -> str:
        return self._report


def evaluate(
    train: Any,
    synthetic: Any,
    *,
    holdout: Any = None,
    target: str | None = None,
    columns: Mapping[str, Any] | None = None,
    protection: Mapping[str, Any] | None = None,
    gate: Mapping[str, Any] | GatePolicy | None = None,
    seed: int = 0,
    shares: Shares | None = None,
    history: Mapping[str, str] | None = None,
    root: str | None = None,
    tables: Mapping[str, Any] | None = None,
    public: Sequence[str] = (),
) -> Evaluation:
    """Judge `synthetic`, made from `train`. `holdout` holds real rows that its maker never saw.

    A table is a pandas or Polars frame, an Arrow table or a path. A database, which needs `root`
    and `tables`, is a dict of those by name, or a folder with one file for each. Only train needs
    the public ones. The other arguments are the keys of a spec file.
    """
    if holdout is None:
        raise InputError(
            "Give holdout=: real rows that the model never saw. Without them, a leak cannot be "
            "told from what is true of everyone."
        )
    keys = {"columns": columns or {}, "protection": protection or {}, "seed": seed}
    shape = {"history": history, "root": root, "tables": tables or {}, "public": public}
    spec = DatabaseSpec.parse({**keys, **shape})
    policy = GatePolicy.parse(gate or {})
    shares = ReleaseSpec.parse({"shares": shares or {}}).shares
    real, held, made = read_sides([train, holdout, synthetic], spec)
    decisions = decide_for_scoring(real, held, made, spec)
    scores = score_dataset(real, held, made, decisions, target=target, seed=seed, shares=shares)
    verdict = judge(scores, policy)
    report = render_report(None, decisions, scores, verdict, real, made, shares)
    return Evaluation(scores, verdict, report)


def decide_for_scoring(
    train: Tables, holdout: Tables, synthetic: Tables, spec: DatabaseSpec
) -> DatasetDecisions:
    """For rows that no release made, and that may therefore lack anything."""
    if spec.protection.epsilon:  # Scores are outside the guarantee, so they may guess at people.
        table = train[ROWS]
        decisions = DatasetDecisions.of_table(spec, table.schema, decide(table, spec), len(table))
    else:
        # Another tool's small tables are no stand-ins for the real ones, row by row.
        decisions = decide_dataset(train, spec.model_copy(update={"min_people": 1}))
    for name in decisions.folding.schemas:
        source = released = {*train[name].column_names}
        if name in decisions.private:
            decided = decisions.of_source(name)
            released = source & {decided.forms.source_name(one.name) for one in decided.released}
        if not decisions.is_flat:  # One table's scores name what it lacks.
            _check_has("holdout", name, holdout[name], source)
            _check_has("synthetic", name, synthetic[name], released)
        further = {*synthetic[name].column_names} - released
        _warn_unscored(f"columns of {name!r}" if spec.tables else "columns", further)
    return decisions


def _check_has(side: str, name: str, table: pa.Table, columns: set[str]) -> None:
    check_names(table.column_names)
    if missing := sorted(columns - {*table.column_names}):
        raise InputError(
            f"The {side} table {name!r} needs the column {missing[0]!r}, as train has. "
            "Add it, or take it out of train."
        )


def _warn_unscored(what: str, names: set[str]) -> None:
    if names:
        listed = ", ".join(map(repr, sorted(names)))
        log.warning("These synthetic %s are not checked, and could hold anything: %s", what, listed)


def read_sides(sources: Sequence[Any], spec: DatabaseSpec) -> Sides:
    """Train, the holdout and the synthetic rows, with each column of one type in all three."""
    named = [_named(side, source, spec) for side, source in zip(SIDES, sources, strict=True)]
    _warn_unscored("tables", {*named[2]} - {*(spec.tables or [ROWS])})
    train, holdout, synthetic = {}, {}, {}
    for name in spec.tables or [ROWS]:
        tables = (one.get(name, named[0][name]) for one in named)
        train[name], holdout[name], synthetic[name] = as_tables(*tables)
        check_table(train[name])
    return train, holdout, synthetic


def _named(side: str, source: Any, spec: DatabaseSpec) -> Mapping[str, Any]:
    """Each of the source's tables by name, not yet read."""
    if not spec.tables:
        if isinstance(source, Mapping):
            raise InputError("To evaluate several tables, give root and tables.")
        return {ROWS: source}
    if isinstance(source, str | os.PathLike):
        source = {name: str(file) for name, file in tables_in(Location(os.fspath(source))).items()}
    if not isinstance(source, Mapping):
        raise InputError(f"{side}: a database is a dict of tables by name, or a folder.")
    for name in spec.tables:
        if name not in source and (side == "train" or name not in spec.public):
            raise InputError(f"{side}: there is no table {name!r}; {suggestion(name, source)}")
    return source
