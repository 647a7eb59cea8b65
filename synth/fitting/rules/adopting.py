"""Declared rules join the plan as constraints, and where they can as rewrites too."""

import logging
from collections.abc import Sequence

from synth.columns.values import State
from synth.fitting.relations.orderings import adopt_gaps
from synth.fitting.relations.survey import Survey
from synth.fitting.rules.reader import RuleReader, named_columns, rule_error
from synth.spec.rules import AnyRule, OrderRule, RangeRule, SumRule, UniqueRule
from synth.transform.relations.calendar import TimeSplit
from synth.transform.relations.limits import Combinations
from synth.transform.relations.lookups import NullWhen
from synth.transform.relations.orderings import Ordering
from synth.transform.relations.sums import Sum

LEAST_KEPT_SHARE = 0.9

log = logging.getLogger(__name__)


def adopt_rules(survey: Survey, rules: Sequence[AnyRule], reader: RuleReader) -> None:
    for rule in rules:
        names = named_columns(rule, list(reader.columns.formats))
        constraints = reader.constraints(rule)
        survey.rules.append(rule.describe())
        survey.required += constraints
        if isinstance(rule, UniqueRule) and not reader.columns.inventors.keys() & set(names):
            survey.unique.append(names)
        if isinstance(rule, OrderRule | RangeRule | SumRule):
            _check_placeholders(survey, rule, names)
        if isinstance(rule, SumRule) and survey.keeps_values(*names):
            _adopt_sum(survey, rule, reader)
        for constraint in constraints:
            if isinstance(constraint, Combinations):
                _check_coverage(rule, float(constraint.holds(survey.frame).mean()))
            if isinstance(constraint, NullWhen) and not constraint.is_due(survey.frame).any():
                log.warning("No source row meets the condition of the rule %s.", rule.describe())


def adopt_declared_gaps(survey: Survey) -> None:
    adopt_gaps(
        survey, [constraint for constraint in survey.required if isinstance(constraint, Ordering)]
    )


def adopt_declared_nulls(survey: Survey) -> None:
    """Last, so that an instant is still learned in parts; the first of them holds its null."""
    for constraint in survey.required:
        if isinstance(constraint, NullWhen):
            split = survey.rewrites.get(constraint.column)
            key = split.head if isinstance(split, TimeSplit) else constraint.column
            if (
                not constraint.is_due(survey.frame).all()
                and (survey.frame[key].states != State.NULL).any()
            ):
                survey.adopt(constraint.model_copy(update={"column": key, "is_exact": False}))


def _adopt_sum(survey: Survey, rule: SumRule, reader: RuleReader) -> None:
    """Solved for the column on the finest grid, which any values of the others will land on."""

    def grid(solved: Sum) -> int:
        ranges = survey.histograms[solved.column].ranges
        return ranges.step if ranges else 1

    for solved in sorted(reader.solved_sums(rule), key=grid):
        if survey.adopt(survey.completed(solved)):
            return


def _check_placeholders(survey: Survey, rule: AnyRule, names: list[str]) -> None:
    for name in names:
        histogram = survey.histograms[name]
        if len(histogram.exact) and not histogram.supports(survey.frame[name]).any():
            raise rule_error(
                rule,
                f"{name!r} cannot be null, and has too few rows for any of its values to be kept. "
                "Add rows, or leave the rule out.",
            )


def _check_coverage(rule: AnyRule, share: float) -> None:
    if not share:
        raise rule_error(rule, "no combination is held by enough rows to be kept.")
    if share < LEAST_KEPT_SHARE:
        log.warning(
            "Rule %s: %.0f%% of source rows hold values too rare to keep, and none like them will "
            "be drawn.",
            rule.describe(),
            100 * (1 - share),
        )
