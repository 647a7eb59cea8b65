"""Scores and a policy make a verdict."""

from collections.abc import Iterator
from typing import NamedTuple

from synth.gate.verdict import Finding, Verdict
from synth.metrics.figures import ColumnScore, Figure
from synth.metrics.scorecard import Scorecard
from synth.spec.gate import GatePolicy

TRAIN_MORE = "Train for longer (--max-minutes, --epochs), or try another --model."
CHECK_ROLE = "Check the column's role (synth init), or train for longer."
TRAIN_LESS = (
    "The rows follow the training rows too closely: train for fewer --epochs, or on more rows."
)


class _Check(NamedTuple):
    name: str
    figure: Figure | None
    tolerance: float
    remedy: str


def judge(scorecard: Scorecard, policy: GatePolicy) -> Verdict:
    """Privacy failures come first, then the table's, then each column's."""
    outcomes = [_enough_rows(scorecard, policy), *_missing_scores(scorecard, policy)]
    outcomes += [None if passed else finding for finding, passed in _compared(scorecard, policy)]
    if scorecard.efficacy and policy.max_efficacy_loss is not None:
        outcomes.append(_enough_efficacy(scorecard.efficacy.mean, policy.max_efficacy_loss))
    failures = [finding for finding in outcomes if finding]
    return Verdict(passed=not failures, checks=len(outcomes), failures=failures)


def thresholds(scorecard: Scorecard, policy: GatePolicy) -> dict[tuple[str, str | None], float]:
    """The most that each judged figure may be, by its check and column."""
    return {(f.check, f.column): f.threshold or 0.0 for f, _ in _compared(scorecard, policy)}


def _compared(scorecard: Scorecard, policy: GatePolicy) -> Iterator[tuple[Finding, bool]]:
    """Each figure beside its threshold, and whether it passes. A check that is off is no check."""
    checks: list[tuple[str | None, _Check]] = [(None, c) for c in _table_checks(scorecard, policy)]
    checks += [(col.name, c) for col in scorecard.columns for c in _column_checks(col, policy)]
    for column, (name, figure, tolerance, remedy) in checks:
        if figure is not None and tolerance < 1:
            chance = figure.chance or 0.0
            threshold = chance + tolerance * (1 - chance)
            finding = Finding(
                check=name, column=column, value=figure.value, threshold=threshold, remedy=remedy
            )
            yield finding, figure.value <= threshold + 1e-12


def _enough_rows(scorecard: Scorecard, policy: GatePolicy) -> Finding | None:
    rows = scorecard.rows.train + scorecard.rows.holdout
    if rows >= policy.min_rows:
        return None
    remedy = "The source has too few rows to protect. Use a larger one."
    return Finding(check="source rows", value=rows, threshold=policy.min_rows, remedy=remedy)


def _missing_scores(scorecard: Scorecard, policy: GatePolicy) -> Iterator[Finding]:
    for part, reason in scorecard.unscored.items():
        yield Finding(check=part, remedy=f"The cause: {reason}.")
    if scorecard.unscored:
        return
    if not scorecard.columns or any(column.role.is_modelled for column in scorecard.columns):
        for part in ("fidelity", "likelihood", "privacy"):
            if getattr(scorecard, part) is None:
                yield Finding(check=part, remedy="Score a table that has a column to release.")
    if policy.max_efficacy_loss is not None and scorecard.efficacy is None:
        yield Finding(check="efficacy", remedy="Name a target, or leave max_efficacy_loss out.")


def _enough_efficacy(mean: Figure, tolerance: float) -> Finding | None:
    threshold = (mean.real or 0.0) - tolerance
    if mean.value >= threshold:
        return None
    return Finding(check="efficacy", value=mean.value, threshold=threshold, remedy=TRAIN_MORE)


def _table_checks(scorecard: Scorecard, policy: GatePolicy) -> Iterator[_Check]:
    if privacy := scorecard.privacy:
        yield _Check("copied rows", privacy.unique_copies, policy.max_copies, TRAIN_LESS)
        yield _Check("near copies", privacy.near_copies, policy.max_near_copies, TRAIN_LESS)
        for name, figure in {
            "membership by distance": privacy.membership_distance.auc,
            "membership by density ratio": privacy.membership_density.auc,
            "singling out": privacy.singling_out,
        }.items():
            yield _Check(name, figure, policy.max_attack, TRAIN_LESS)
    if fidelity := scorecard.fidelity:
        yield _Check("mean shape error", fidelity.shape, policy.max_mean_error, TRAIN_MORE)
        lost = fidelity.lost_dependence
        yield _Check("lost dependence", lost, policy.max_dependence_loss, TRAIN_MORE)
        yield _Check("detection", fidelity.detection, policy.max_detection, TRAIN_MORE)


def _column_checks(column: ColumnScore, policy: GatePolicy) -> Iterator[_Check]:
    make_up = "Its values must be made up, never taken from the source."
    yield _Check("replayed values", column.replayed, policy.max_replayed, make_up)
    yield _Check("attribute inference", column.inference, policy.max_attack, TRAIN_LESS)
    yield _Check("repeated keys", column.repeated, 0.0, "Ask for fewer rows, or widen its type.")
    yield _Check("shape error", column.shape, policy.max_column_error, CHECK_ROLE)
    for name, figure in {
        "lost nulls": column.lost_nulls,
        "lost category": column.lost_category,
        "lost variety": column.lost_variety,
        "lost dependence": column.lost_dependence,
    }.items():
        yield _Check(name, figure, policy.max_column_loss, TRAIN_MORE)
