"""The spec's rules as a plan. No relation is sought, since finding one would read real rows."""

from collections.abc import Sequence

from synth.columns.values import Allowed, State
from synth.constraints.base import depends
from synth.constraints.cells import Cells
from synth.constraints.finding import declared_plan
from synth.constraints.limits import Within
from synth.constraints.plan import Plan
from synth.constraints.rules import RuleReader
from synth.constraints.sums import Sum
from synth.encoding.columns import Columns
from synth.encoding.numbers import NumberFormat
from synth.fitting.noisy.histograms import type_limits
from synth.parsing.schema import empty_table
from synth.spec.rules import AnyRule, SumRule


def public_plan(columns: Columns, rules: Sequence[AnyRule]) -> Plan:
    """A sum's total is worked out, as drawn values would hardly ever add up. All other rules are
    kept by drawing again."""
    plan = declared_plan(columns, rules)
    reader = RuleReader(columns, columns.read(empty_table(columns.output_schema)))
    sums: dict[str, Sum] = {}
    for rule in rules:
        for solved in reader.solved_sums(rule) if isinstance(rule, SumRule) else ():
            is_circular = any(depends(sums, source, solved.column) for source in solved.sources)
            if solved.column not in sums and not is_circular:
                sums[solved.column] = solved.model_copy(update={"has_blanks": False})
                break
    required = [*plan.required, *(_within_type(name, columns) for name in sums)]
    return plan.model_copy(update={"rewrites": list(sums.values()), "required": required})


def declared_bounds(plan: Plan, name: str) -> Allowed:
    bounds = Allowed()
    for constraint in plan.required:
        if isinstance(constraint, Within) and constraint.column == name:
            bounds &= constraint.cells.allowed
    return bounds


def _within_type(name: str, columns: Columns) -> Within:
    form, field = columns.formats[name], columns.output_schema.field(name)
    assert isinstance(form, NumberFormat)
    low, high = type_limits(columns.plain_type(name), form)
    return Within(
        column=name, cells=Cells(low=low, high=high, states=[State.NULL] * field.nullable)
    )
