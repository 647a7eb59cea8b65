"""Declared rules join the plan as checks, and where they can as rewrites that spare redrawing."""

import logging
from collections.abc import Sequence

from synth.encoding.values import State
from synth.relations.calendar import TimeSplit
from synth.relations.declared import RuleReader, named_columns, rule_error
from synth.relations.finding.orderings import adopt_gaps
from synth.relations.finding.survey import Survey
from synth.relations.limits import Combinations
from synth.relations.lookups import NullWhen
from synth.relations.orderings import Ordering
from synth.relations.sums import Sum
from synth.spec.rules import AnyRule, OrderRule, RangeRule, SumRule, UniqueRule

LEAST_KEPT_SHARE = 0.9

log = logging.getLogger(__name__)


def adopt_rules(survey: Survey, rules: Sequence[AnyRule], reader: RuleReader) -> None:
    for rule in rules:
        names = named_columns(rule, list(reader.columns.formats))
        checks = reader.checks(rule)
        survey.rules.append(rule.describe())
        survey.required += checks
        if isinstance(rule, UniqueRule) and not reader.columns.inventors.keys() & set(names):
            survey.unique.append(names)
        if isinstance(rule, OrderRule | RangeRule | SumRule):
            _check_placeholders(survey, rule, names)
        if isinstance(rule, SumRule) and survey.keeps_values(*names):
            _adopt_sum(survey, rule, reader)
        for check in checks:
            if isinstance(check, Combinations):
                _check_coverage(rule, float(check.holds(survey.frame).mean()))
            if isinstance(check, NullWhen) and not check.is_due(survey.frame).any():
                log.warning("No source row meets the condition of the rule %s.", rule.describe())


def adopt_declared_gaps(survey: Survey) -> None:
    adopt_gaps(survey, [check for check in survey.required if isinstance(check, Ordering)])


def adopt_declared_nulls(survey: Survey) -> None:
    """Last, so that an instant is still learned in parts; the first of them holds its null."""
    for check in survey.required:
        if isinstance(check, NullWhen):
            split = survey.rewrites.get(check.column)
            key = split.head if isinstance(split, TimeSplit) else check.column
            if (
                not check.is_due(survey.frame).all()
                and (survey.frame[key].states != State.NULL).any()
            ):
                survey.adopt(check.model_copy(update={"column": key, "is_exact": False}))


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
