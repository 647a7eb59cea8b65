"""Scores and a policy make a verdict."""

from collections.abc import Iterable, Iterator, Mapping

from synth.gate.checks import DEFAULT_MODEL, TRAIN_MORE, Check, checks_of
from synth.gate.regression import regressions
from synth.gate.verdict import Finding, Verdict
from synth.metrics.scorecard import Scorecard
from synth.spec.fitting import FitSpec
from synth.spec.gate import GatePolicy

Scores = Scorecard | Mapping[str, Scorecard]
"""One table's scores, or a database's by table, with the root first."""


def judge(
    scorecard: Scores,
    policy: GatePolicy,
    *,
    made_by: FitSpec | None = None,
    live: Scores | None = None,
    extra: Iterable[Check] = (),
) -> Verdict:
    """Leaks come first among the failures.

    `made_by` is the spec behind the rows, if there is one. `live` holds the live release's scores,
    and is left out if the source has drifted since.
    """
    tables = _by_table(scorecard)
    failures = _unmet_needs(tables, policy)
    warnings: list[Finding] = []
    count = len(failures) + 1
    is_lenient = made_by is not None and made_by.model != DEFAULT_MODEL
    made = [*checks(scorecard, policy, made_by, live), *(c for c in extra if c.is_made)]
    for check in made:
        count += check.kind != "advice"
        if finding := check.finding():
            only_warns = check.kind == "advice" or (check.kind == "strict" and is_lenient)
            (warnings if only_warns else failures).append(finding)
    checked = _names(made)
    usual = _names(checks(scorecard, GatePolicy(), made_by, live))
    return Verdict(
        passed=not failures,
        checks=count,
        failures=failures,
        warnings=warnings,
        checked=checked,
        switched_off=[name for name in usual if name not in checked],
    )


def checks(
    scorecard: Scores,
    policy: GatePolicy,
    made_by: FitSpec | None = None,
    live: Scores | None = None,
) -> list[Check]:
    """Every check that applies and is switched on, leaks first."""
    made, before = [], {} if live is None else _by_table(live)
    for table, scores in _by_table(scorecard).items():
        own = [*checks_of(scores, policy, made_by)]
        if table in before:
            own += regressions(scores, before[table], policy)
        made += [check._replace(table=table) for check in own if check.is_made]
    return sorted(made, key=lambda check: check.kind != "leak")


def _names(made: list[Check]) -> list[str]:
    return list(dict.fromkeys(check.name for check in made if check.kind != "advice"))


def _by_table(scores: Scores) -> dict[str | None, Scorecard]:
    return {None: scores} if isinstance(scores, Scorecard) else dict(scores.items())


def _unmet_needs(tables: Mapping[str | None, Scorecard], policy: GatePolicy) -> list[Finding]:
    """What refuses a release whatever its figures: too few rows, and scores that are missing."""
    if not tables:
        return [Finding(check="all scores", remedy="Score at least one table.")]
    root = next(iter(tables.values()))
    return [
        *_too_few_rows(root, policy),
        *(
            finding.model_copy(update={"table": table})
            for table, scores in tables.items()
            for finding in _missing_scores(scores)
        ),
        *_too_little_efficacy(list(tables.values()), policy),
    ]


def _too_few_rows(scores: Scorecard, policy: GatePolicy) -> Iterator[Finding]:
    if (rows := scores.rows.train + scores.rows.holdout) < policy.min_rows:
        remedy = "The source has too few rows to protect. Use a larger one."
        yield Finding(check="source rows", value=rows, threshold=policy.min_rows, remedy=remedy)


def _missing_scores(scores: Scorecard) -> Iterator[Finding]:
    for part, reason in scores.unscored.items():
        yield Finding(check=part, remedy=f"The cause: {reason}.")
    if scores.unscored:
        return
    if not scores.columns or any(column.role.is_modelled for column in scores.columns):
        for part in ("fidelity", "likelihood", "privacy"):
            if getattr(scores, part) is None:
                yield Finding(check=part, remedy="Score a table that has a column to release.")


def _too_little_efficacy(tables: list[Scorecard], policy: GatePolicy) -> Iterator[Finding]:
    if policy.max_efficacy_loss is None or any(scores.unscored for scores in tables):
        return
    means = [scores.efficacy.mean for scores in tables if scores.efficacy]
    if not means:
        yield Finding(check="efficacy", remedy="Name a target, or leave max_efficacy_loss out.")
    for mean in means:
        if mean.value < (threshold := (mean.real or 0.0) - policy.max_efficacy_loss):
            yield Finding(
                check="efficacy", value=mean.value, threshold=threshold, remedy=TRAIN_MORE
            )
