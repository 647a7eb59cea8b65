"""The order of the searches, and how the spec's rules join what they find.

Each kind is tried on a few rows, then proved on them all.
"""

import logging
from collections.abc import Sequence

from synth.columns.values import State
from synth.constraints.balances import find_balances
from synth.constraints.base import Split
from synth.constraints.calendar_parts import find_calendar_parts
from synth.constraints.calendar_splits import split_instants
from synth.constraints.clock_sums import find_clock_sums
from synth.constraints.echoes import find_echoes
from synth.constraints.elapsed import find_elapsed
from synth.constraints.equalities import Equality, find_equalities
from synth.constraints.exclusions import find_exclusions
from synth.constraints.group_ranges import find_group_ranges
from synth.constraints.joined_exclusions import find_exclusions_across
from synth.constraints.joined_orderings import find_continuations, find_number_bounds, find_trends
from synth.constraints.joined_search import JoinedSearch
from synth.constraints.limits import Combinations
from synth.constraints.lookups import find_lookups
from synth.constraints.not_applicable import NullWhen, find_not_applicable
from synth.constraints.one_hots import find_one_hots
from synth.constraints.orderings import (
    adopt_gaps,
    find_link_bound,
    find_orderings,
    find_time_bounds,
)
from synth.constraints.plan import AcrossRows, Plan
from synth.constraints.products import find_products
from synth.constraints.rules import RuleReader, named_columns, rule_error
from synth.constraints.search import Search
from synth.constraints.sums import Sum, find_counters, find_sums
from synth.context.keys import Join, To
from synth.encoding.columns import Columns
from synth.spec.rules import AnyRule, CombinationRule, OrderRule, RangeRule, SumRule, UniqueRule

# With fewer rows, coincidences look like relations.
MIN_ROWS = 50
MIN_KEPT_SHARE = 0.9

log = logging.getLogger(__name__)


def find_plan(
    search: Search, reader: RuleReader, rules: Sequence[AnyRule], *, find_relations: bool
) -> Plan:
    """Kinds that take a whole column from the model come first, then those on what is left.

    The plan has no `supports` yet."""
    declared = _required_plan(reader, rules)
    for rule in rules:
        _adopt_rule(search, rule, reader)
    find_relations &= search.rows >= MIN_ROWS
    if find_relations:
        find_calendar_parts(search)
        find_one_hots(search)
        find_lookups(search, search.free_columns())
        find_clock_sums(search)
        find_products(search)
        find_sums(search)
        find_elapsed(search)
        search.adopt_loose()
    adopt_gaps(search, declared.orderings)
    if find_relations:
        find_orderings(search)
        find_echoes(search)
        find_group_ranges(search)
    split_instants(search)
    if find_relations:
        find_lookups(search, search.free_clocks())
        search.adopt_loose()
        find_not_applicable(search)
    _adopt_nulls(search, declared)
    found = {"rewrites": list(search.rewrites.values()), "constraints": search.constraints}
    exclusions = find_exclusions(search) if find_relations else declared.exclusions
    return declared.model_copy(update=found | {"exclusions": exclusions})


def find_across_rows(
    real: JoinedSearch, order: str | None, unsettled: set[str]
) -> list[AcrossRows]:
    """With the row before, the ancestors and the second parents. `order` stays as it is drawn, and
    the `unsettled` keys may change once the row is."""
    counters = find_counters(real)
    set_first: list[Sum | Equality] = [*counters, *find_equalities(real)]
    fixed = {one.column for one in set_first}
    balances = find_balances(real, fixed | {order or ""})
    bounds = [
        one for one in find_time_bounds(real, real.ancestors) if fixed.isdisjoint(one.subjects)
    ]
    fixed |= {one.column for one in balances}
    for link in real.graph.side_links(real.name):
        bounds += find_link_bound(real, link, fixed)
    skipped, joins = unsettled | real.dependents(fixed), real.ancestors
    bounds += find_number_bounds(real, skipped)
    if real.places.any() and (counters or not real.is_sorted):
        continuations = find_continuations(real, skipped)
        skipped |= {one.column for one in continuations}
        set_first += continuations
        bounds += find_trends(real, order, skipped)
        joins = [Join(To.PREVIOUS), *joins]
    exclusions = find_exclusions_across(real, joins, skipped | {order or ""})
    return [*bounds, *set_first, *balances, *exclusions]


def declared_plan(columns: Columns, rules: Sequence[AnyRule]) -> Plan:
    """A plan that keeps the spec's rules by drawing again, made without reading a row."""
    for rule in rules:
        if isinstance(rule, CombinationRule) and rule.allowed is None:
            raise rule_error(rule, "list the combinations under allowed.")
    reader = RuleReader(columns, columns.read(columns.output_schema.empty_table()))
    return _required_plan(reader, rules)


def _required_plan(reader: RuleReader, rules: Sequence[AnyRule]) -> Plan:
    required, unique = [], []
    for rule in rules:
        names = named_columns(rule, list(reader.columns.formats))
        required += reader.constraints(rule)
        if isinstance(rule, UniqueRule) and not reader.columns.fakers.keys() & set(names):
            unique.append(names)
    return Plan(rules=[rule.describe() for rule in rules], required=required, unique=unique)


def _adopt_rule(search: Search, rule: AnyRule, reader: RuleReader) -> None:
    """Make sure that protection leaves values that can keep the rule, and rebuild a sum."""
    if isinstance(rule, OrderRule | RangeRule | SumRule):
        _check_placeholders(search, rule, rule.columns)
    if isinstance(rule, SumRule) and search.keeps_values(*rule.columns):
        _adopt_sum(search, rule, reader)
    for constraint in reader.constraints(rule):
        if isinstance(constraint, Combinations):
            _check_coverage(rule, float(constraint.holds(search.frame).mean()))
        if isinstance(constraint, NullWhen) and not constraint.is_due(search.frame).any():
            log.warning("No source row meets the condition of the rule %s.", rule.describe())


def _adopt_nulls(search: Search, declared: Plan) -> None:
    """Last, so that an instant is still learned in parts; the first of them holds its null."""
    for constraint in declared.required:
        if isinstance(constraint, NullWhen):
            split = search.rewrites.get(constraint.column)
            key = split.head if isinstance(split, Split) else constraint.column
            if (
                not constraint.is_due(search.frame).all()
                and (search.frame[key].states != State.NULL).any()
            ):
                search.adopt(constraint.model_copy(update={"column": key, "is_exact": False}))


def _adopt_sum(search: Search, rule: SumRule, reader: RuleReader) -> None:
    """Solved for the column on the finest grid, which any values of the others will land on."""

    def grid(solved: Sum) -> int:
        ranges = search.histograms[solved.column].ranges
        return ranges.step if ranges else 1

    for solved in sorted(reader.solved_sums(rule), key=grid):
        if search.adopt(search.completed(solved)):
            return


def _check_placeholders(search: Search, rule: AnyRule, names: list[str]) -> None:
    for name in names:
        histogram = search.histograms[name]
        if len(histogram.exact) and not histogram.supports(search.frame[name]).any():
            raise rule_error(
                rule,
                f"{name!r} cannot be null, and has too few rows for any of its values to be kept. "
                "Add rows, or leave the rule out.",
            )


def _check_coverage(rule: AnyRule, share: float) -> None:
    if not share:
        raise rule_error(rule, "no combination is held by enough rows to be kept.")
    if share < MIN_KEPT_SHARE:
        log.warning(
            "Rule %s: %.0f%% of source rows hold values too rare to keep, and none like them will "
            "be drawn.",
            rule.describe(),
            100 * (1 - share),
        )
