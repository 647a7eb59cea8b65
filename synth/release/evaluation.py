"""Scores, a verdict and a report for synthetic rows from any tool."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from synth.errors import InputError
from synth.fitting.decisions import decide
from synth.gate import Verdict, judge
from synth.metrics.scorecard import Scorecard, score
from synth.release.reports.internal import render_evaluation
from synth.spec.fitting import FitSpec
from synth.spec.gate import GatePolicy
from synth.tables.intake import as_tables, check_table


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
) -> Evaluation:
    """Judge `synthetic`, made from `train`. `holdout` holds real rows that its maker never saw.

    Each table is a pandas or Polars frame, an Arrow table or a path. The other arguments are the
    keys of a spec file, described in docs/spec.md.
    """
    if holdout is None:
        raise InputError(
            "Give holdout=: real rows that the model never saw. Without them, a leak cannot be "
            "told from what is true of everyone."
        )
    spec = FitSpec.parse({"columns": columns or {}, "protection": protection or {}, "seed": seed})
    policy = GatePolicy.parse(gate or {})
    train, holdout, synthetic = as_tables(train, holdout, synthetic)
    check_table(train)
    decisions = decide(train, spec)
    scores = score(
        train,
        holdout,
        synthetic,
        columns=spec.columns,
        target=target,
        seed=seed,
        decisions=decisions,
    )
    verdict = judge(scores, policy)
    report = render_evaluation(decisions, scores, verdict, train, synthetic)
    return Evaluation(scores, verdict, report)
