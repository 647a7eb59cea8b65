"""A source's SQL expression in another dialect, if it is sure to mean the same there."""

from collections.abc import Collection

import sqlglot
from sqlglot import exp

from synth.release.export.outgoing import matched
from synth.sources.sql_schema import SQLGLOT_DIALECTS

_PORTABLE = (
    *(exp.Column, exp.Identifier, exp.Literal, exp.Boolean, exp.Null, exp.Paren, exp.Ordered),
    *(exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.In, exp.Is),
    *(exp.And, exp.Or, exp.Not, exp.Case, exp.If, exp.Coalesce),
    *(exp.Add, exp.Sub, exp.Mul, exp.Neg, exp.Abs, exp.DPipe, exp.Length, exp.Lower, exp.Upper),
    *(exp.CurrentTimestamp, exp.CurrentDate),
)


def translated(
    sql: str, source: str, target: str, columns: Collection[str], value: str | None = None
) -> str | None:
    """`value` is the column that VALUE stands for, in the CHECK of a domain."""

    def simplified(node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Cast) and _only_labels(node):
            return node.this.unnest().transform(simplified)
        if isinstance(node, exp.EQ) and isinstance(node.expression, exp.Any):
            options = node.expression.this.unnest().transform(simplified)
            if isinstance(options, exp.Array):
                return exp.In(this=node.this.transform(simplified), expressions=options.expressions)
        if isinstance(node, exp.Anonymous) and node.name.lower() == "now":
            return exp.CurrentTimestamp()
        if isinstance(node, exp.Column):
            return exp.column(value or matched(node.name, columns), quoted=True)
        return node

    try:
        tree = sqlglot.parse_one(sql, read=SQLGLOT_DIALECTS[source]).transform(simplified)
    except (sqlglot.errors.SqlglotError, KeyError):
        return None
    # SQLite reads a name in double quotes as text, if no column has it.
    is_known = all(column.name in columns for column in tree.find_all(exp.Column))
    if not is_known or not all(isinstance(node, _PORTABLE) for node in tree.walk()):
        return None
    return tree.sql(SQLGLOT_DIALECTS[target])


def _only_labels(cast: exp.Cast) -> bool:
    """PostgreSQL writes out the casts that other dialects leave unsaid."""
    inner = cast.this.unnest()
    if isinstance(inner, exp.Column):
        return cast.to.is_type("text", "decimal", "double")
    return isinstance(inner, exp.Literal | exp.Array | exp.Null) and not cast.to.is_type("interval")
