"""A plan that keeps the spec's rules, made without reading a row."""

from collections.abc import Sequence

from synth.fitting.rules.reader import RuleReader, named_columns, rule_error
from synth.spec.rules import AnyRule, CombinationRule, UniqueRule
from synth.transform.columns import Columns
from synth.transform.relations.plan import Plan


def declared_plan(columns: Columns, rules: Sequence[AnyRule]) -> Plan:
    """Every rule as a constraint, so a drawn row that breaks one is drawn again."""
    reader = RuleReader(columns, columns.read(columns.output_schema.empty_table()))
    required, unique = [], []
    for rule in rules:
        names = named_columns(rule, list(columns.formats))
        if isinstance(rule, CombinationRule) and rule.allowed is None:
            raise rule_error(rule, "list the combinations under allowed.")
        required += reader.constraints(rule)
        if isinstance(rule, UniqueRule) and not columns.inventors.keys() & set(names):
            unique.append(names)
    return Plan(rules=[rule.describe() for rule in rules], required=required, unique=unique)
