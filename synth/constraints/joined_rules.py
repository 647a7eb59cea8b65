"""A spec's rules that read an ancestor, as constraints on the joined row."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from synth.constraints.joined_search import JoinedSearch
from synth.constraints.limits import Combinations, Within
from synth.constraints.not_applicable import NullWhen
from synth.constraints.orderings import Ordering
from synth.constraints.plan import RuleConstraint
from synth.constraints.rules import RuleReader, rule_error
from synth.constraints.sums import Sum
from synth.context.keys import Join, To
from synth.dataset.folding import JoinedRule
from synth.encoding.columns import Columns
from synth.fakers.kinds import Faker
from synth.parsing.schema import serialized
from synth.spec.rules import SumRule


def joined_constraints(real: JoinedSearch, rules: Sequence[JoinedRule]) -> list[RuleConstraint]:
    """Each rule is read as if its columns were one table's, and then given their keys."""
    found = []
    for one in rules:
        keys = {name: name for name in one.rule.names}
        keys |= {name: Join(To.ANCESTOR, t).key(c) for name, (t, c) in one.origins.items()}
        columns = _columns(real, one)
        frame = {name: real[key] for name, key in keys.items()}
        reader = RuleReader(columns, frame, real.min_rows, real.families)
        read: Sequence[RuleConstraint] = reader.constraints(one.rule)
        if isinstance(one.rule, SumRule):  # Drawing again would hardly ever hit a sum.
            own = (s for s in reader.solved_sums(one.rule) if s.column not in one.origins)
            read = [s for s in own if real.is_free(s.column) and real.can_set(*s.subjects)][:1]
        if not read:
            raise rule_error(one.rule, "none of the row's own columns is free to make up the sum.")
        found += [_renamed(constraint, keys) for constraint in read]
    return found


def _columns(real: JoinedSearch, one: JoinedRule) -> Columns:
    fields, formats, fakers = [], {}, dict[str, Faker]()
    for name in one.rule.names:
        table, column = one.origins.get(name, (real.name, name))
        if column not in (theirs := real.columns[table]).formats:
            raise rule_error(one.rule, f"{name!r} is dropped, or is a foreign key.")
        fields.append(theirs.output_schema.field(column).with_name(name))
        formats[name] = theirs.formats[column]
        fakers |= {name: theirs.fakers[column]} if column in theirs.fakers else {}
    schema = serialized(pa.schema(fields))
    return Columns(arrow_schema=schema, treatments=[], formats=formats, fakers=fakers)


def _renamed(one: RuleConstraint, keys: Mapping[str, str]) -> RuleConstraint:
    match one:
        case Ordering():
            return one.model_copy(update={"lower": keys[one.lower], "upper": keys[one.upper]})
        case Sum():
            return one.model_copy(update={"sources": [keys[name] for name in one.sources]})
        case Combinations():
            return Combinations(listed={keys[name]: own for name, own in one.listed.items()})
        case NullWhen():
            return one.model_copy(update={"column": keys[one.column], "source": keys[one.source]})
        case Within():
            return one.model_copy(update={"column": keys[one.column]})
