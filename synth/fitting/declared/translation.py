"""Read a database's expressions with sqlglot, and write them for DuckDB."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import sqlglot
from sqlglot import exp

from synth.constraints.declared.evaluation import ExpressionError
from synth.constraints.declared.kinds import Check
from synth.sources.sql_schema import SQLGLOT_DIALECTS, DeclaredTable

_UNLISTED = "(unlisted)"
# The start of an email address, or a long number that is not round.
_SOMEONES = re.compile(r"[^\W_]{3}\\?@|[1-9]\d{5,}[1-9]")
_MATCHES = (exp.Like, exp.ILike, exp.Glob, exp.RegexpLike, exp.RegexpILike, exp.SimilarTo)
_TYPE = exp.DataType.Type
_GLOB = {"*": ".*", "?": "."}
_JSON_TYPE = (
    "CASE WHEN json_type({0}) IN ('BIGINT', 'UBIGINT', 'DOUBLE') THEN 'number' "
    "ELSE replace(lower(json_type({0})), 'varchar', 'string') END"
)
_FUNCTIONS = {
    "octet_length": "if(typeof({0}) = 'BLOB', octet_length({0}::BLOB), strlen({0}::TEXT))",
    "json_typeof": _JSON_TYPE,
    "jsonb_typeof": _JSON_TYPE,
    "jsonbcontainstopkey": "list_contains(json_keys({0}), {1})",
}


def parsed(sql: str, table: DeclaredTable, dialect: str, value: str | None = None) -> exp.Expr:
    """In a domain's CHECK, VALUE is the column `value`."""
    try:
        tree: Any = sqlglot.parse_one(sql, SQLGLOT_DIALECTS.get(dialect))
    except sqlglot.errors.SqlglotError:  # Its message would quote the expression.
        raise ExpressionError("It cannot be parsed.") from None
    if tree.find(exp.Query):
        raise ExpressionError("It reads other rows.")
    tree = exp.Paren(this=tree)
    for node in reversed(list(tree.dfs())[1:]):  # The innermost first.
        is_column = isinstance(node, exp.Column)
        new = _column(node, table, dialect, value) if is_column else _plain(node, dialect)
        if new is not node:
            node.replace(new)
    return tree.unnest()


def written(tree: exp.Expr) -> str:
    try:
        return tree.sql("duckdb", unsupported_level=sqlglot.ErrorLevel.RAISE, comments=False)
    except sqlglot.errors.SqlglotError:
        raise ExpressionError("DuckDB has no such expression.") from None


def fields(label: str, tree: exp.Expr) -> dict[str, Any]:
    """Those of an `Expression`."""
    found = list(tree.find_all(exp.Column, bfs=False))
    read = {own.name for own in found if not _is_tested_for_null(own)}
    names = list(dict.fromkeys(own.name for own in found))
    nulls = [name for name in names if name not in read]
    return {"label": label, "sql": written(tree), "columns": names, "tested_for_null": nulls}


def range_ends(span: exp.Expr, table: DeclaredTable) -> tuple[str, str]:
    """Where a range starts and just past where it ends, as doubles. `span` makes one, as
    `daterange(a, b)` does, or is a column of them, which is read as text."""
    is_column = isinstance(span, exp.Column)
    kind = table.column(span.name).base_type if is_column else span.name.lower()
    if not re.fullmatch("(date|ts|tstz|int4|int8|num)range", kind):
        raise ExpressionError("It is no range.")
    if is_column:
        ends = [f"""trim(split_part({written(span)}, ',', {at}), '[]()"')""" for at in (1, 2)]
        is_closed = f"{written(span)} LIKE '[%]'"
    else:
        ends, brackets = [*map(written, span.expressions[:2])], span.expressions[2:]
        is_closed = str(any(one.name == "[]" for one in brackets))
    is_time = not kind.startswith(("int", "num"))
    number = "epoch(TRY_CAST({} AS TIMESTAMPTZ))" if is_time else "TRY_CAST({} AS DOUBLE)"
    start, end = map(number.format, ends)
    past = f"coalesce(if({is_closed}, nextafter({end}, 'inf'::DOUBLE), {end}), 'inf'::DOUBLE)"
    is_none = f"coalesce({written(span)}, 'empty') = 'empty'" if is_column else "false"
    return f"if({is_none}, NULL, coalesce({start}, '-inf'::DOUBLE))", past


def conjuncts(tree: exp.Expr) -> list[exp.Expr]:
    tree = tree.unnest()
    return [*conjuncts(tree.left), *conjuncts(tree.right)] if isinstance(tree, exp.And) else [tree]


def literals(tree: exp.Expr) -> list[str]:
    """Without the patterns."""
    found = (own for own in tree.find_all(exp.Literal) if not isinstance(own.parent, _MATCHES))
    return list(dict.fromkeys("-" * isinstance(o.parent, exp.Neg) + o.name for o in found))


def patterns(tree: exp.Expr) -> Iterator[str]:
    """What its texts are matched with, as regular expressions."""
    for node in tree.find_all(exp.RegexpLike, exp.RegexpILike, exp.Like, exp.ILike, exp.Glob):
        text = node.expression.name
        if isinstance(node, exp.Like | exp.ILike):
            yield "".join({"%": ".*", "_": "."}.get(own) or re.escape(own) for own in text)
        elif isinstance(node, exp.Glob):
            yield re.sub(r"\[.*?\]|.", lambda m: _GLOB.get(m[0]) or _in_glob(m[0]), text)
        else:
            yield text


def _in_glob(part: str) -> str:
    return part if len(part) > 1 else re.escape(part)


def listed_texts(tree: exp.Expr) -> tuple[str, list[str]] | None:
    """The column and the texts, if it says only that the one is among the others or null."""
    sides = list(tree.flatten()) if isinstance(tree, exp.Or) else [tree]
    sides = [side for side in sides if not isinstance(side, exp.Is)]
    names = {own.name for own in tree.find_all(exp.Column)}
    if len(names) != 1 or not all(isinstance(side, exp.In | exp.EQ) for side in sides):
        return None
    texts = [own.name for own, _ in _compared_texts(tree)]
    return (names.pop(), texts) if texts else None


def without_texts(sql: str, is_kept: Callable[[str, str], bool]) -> str:
    """With a stand-in for each text that is compared with a column that never holds it."""
    tree: Any = sqlglot.parse_one(sql, "duckdb")
    unkept = [own for own, name in _compared_texts(tree) if not is_kept(name, own.name)]
    for own in unkept:
        own.replace(exp.Literal.string(_UNLISTED))
    return written(tree) if unkept else sql


def without_identifiers(sql: str) -> str:
    """Likewise for what could be one person's, among the numbers and the patterns that a made-up
    column is compared with. No such value is ever made up."""
    tree: Any = sqlglot.parse_one(sql, "duckdb")
    kinds = (exp.EQ, exp.NEQ, exp.In, exp.NullSafeEQ, exp.NullSafeNEQ, *_MATCHES)
    sides = (_unwrapped(side) for node in tree.find_all(*kinds) for side in node.iter_expressions())
    unkept = [own for own in sides if isinstance(own, exp.Literal) and _SOMEONES.search(own.name)]
    for own in unkept:
        own.replace(exp.Literal.string(_UNLISTED) if own.is_string else exp.Literal.number(-1))
    return written(tree) if unkept else sql


def stored_hints(sql: str, check: Check) -> dict[str, list[str]]:
    """Those of the check's literals and patterns that are still in `sql`."""
    left = set(patterns(sqlglot.parse_one(sql, "duckdb")))
    kept = [own for own in check.patterns if own in left or not _SOMEONES.search(own)]
    return {"literals": [own for own in check.literals if own in sql], "patterns": kept}


def _compared_texts(tree: exp.Expr) -> Iterator[tuple[exp.Literal, str]]:
    """Each text that is compared with a column's own value, with that column."""
    kinds = (exp.EQ, exp.NEQ, exp.In, exp.NullSafeEQ, exp.NullSafeNEQ)
    for node in tree.find_all(*kinds):
        sides = [_unwrapped(side) for side in node.iter_expressions()]
        if name := next((side.name for side in sides if isinstance(side, exp.Column)), None):
            yield from ((s, name) for s in sides if isinstance(s, exp.Literal) and s.is_string)


def _unwrapped(node: Any) -> Any:
    is_wrapped = isinstance(node, exp.Paren | exp.Lower | exp.Upper | exp.Trim)
    is_text = isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.TEXT_TYPES)
    return _unwrapped(node.this) if is_wrapped or is_text else node


def _is_tested_for_null(node: exp.Expr) -> bool:
    above = node.parent
    if isinstance(above, exp.Paren):
        return _is_tested_for_null(above)
    return isinstance(above, exp.Is) and isinstance(above.expression, exp.Null)


def _column(node: Any, table: DeclaredTable, dialect: str, value: str | None) -> exp.Expr:
    """By its name as the table spells it. SQLite takes "x" for text if no column is so named."""
    names = {own.name.lower(): own.name for own in table.columns}
    names |= {own.name: own.name for own in table.columns}
    if not (name := value or names.get(node.name) or names.get(node.name.lower())):
        if dialect == "sqlite" and node.this.quoted:
            return exp.Literal.string(node.name)
        raise ExpressionError("It reads what is no column.")
    column = exp.column(name, quoted=True)
    column.meta["is_enum"] = table.column(name).values is not None
    is_padded = table.column(name).base_type.startswith("character(")
    return exp.Trim(this=column, position="TRAILING") if is_padded else column


def _plain(node: Any, dialect: str) -> exp.Expr:
    """Without the casts and the arrays that PostgreSQL adds to what its user wrote."""
    if isinstance(node, exp.Paren) and isinstance(node.this, exp.Column | exp.Literal | exp.Array):
        return node.this
    if isinstance(node, exp.Introducer):  # MySQL's _utf8mb4'text'
        return node.expression
    if isinstance(node, exp.Cast):
        return _cast(node)
    if isinstance(node, exp.Div) and dialect in ("postgresql", "sqlite"):
        is_exact = any(own.meta.get("is_numeric") for own in node.walk())
        # On whole numbers it rounds as they do, and on others it is a plain division.
        return (exp.Div if is_exact else exp.IntDiv)(this=node.left, expression=node.right)
    if isinstance(node, exp.Binary) and isinstance(node, exp.Predicate):
        return _comparison(node)
    return _function(node)


def _comparison(node: Any) -> exp.Expr:
    is_ordered = isinstance(node, exp.GT | exp.GTE | exp.LT | exp.LTE)
    if is_ordered and any(side.meta.get("is_enum") for side in (node.left, node.right)):
        raise ExpressionError("An enum is read as text, which has another order.")
    is_nested = isinstance(node.parent, exp.Predicate)  # MariaDB writes a = b = c.
    if isinstance(node, exp.EQ | exp.NEQ) and (items := _quantified(node)):
        found = exp.In(this=node.left, expressions=items)
        return exp.paren(found.not_()) if isinstance(node, exp.NEQ) else found
    if isinstance(node, exp.EQ) and isinstance(node.right, exp.Any):
        return _duckdb("list_contains({}, {})", node.right.this, node.left)
    return exp.paren(node) if is_nested else _function(node)


def _function(node: Any) -> exp.Expr:
    """Those that are common in a CHECK, and that sqlglot does not write for DuckDB."""
    name = node.name.lower() if isinstance(node, exp.Anonymous) else node.key
    given = node.expressions if isinstance(node, exp.Anonymous) else list(node.iter_expressions())
    if name in ("num_nonnulls", "num_nulls"):
        term = "({} IS NULL)::INT" if name == "num_nulls" else "({} IS NOT NULL)::INT"
        return _duckdb(" + ".join([term] * len(given)), *given)
    if name == "similar_to_escape" and given[0].is_string:
        pattern = given[0].name.replace(".", r"\.").replace("%", ".*").replace("_", ".")
        return exp.Literal.string(f"^(?:{pattern})$")
    name = "octet_length" if name == "length" and node.args.get("binary") else name
    return _duckdb(_FUNCTIONS[name], *given) if name in _FUNCTIONS else node


def _duckdb(form: str, *given: exp.Expr) -> exp.Expr:
    return sqlglot.parse_one(f"({form.format(*map(written, given))})", "duckdb")


def _cast(node: Any) -> exp.Expr:
    is_text = node.to.is_type(*exp.DataType.TEXT_TYPES, _TYPE.BPCHAR)
    if node.to.is_type(_TYPE.DECIMAL) and not node.to.expressions:  # DuckDB's has three decimals.
        own = exp.Literal.number(node.name) if node.this.is_string else node.this
        own.meta["is_numeric"] = True
        return own
    is_idle = isinstance(node.this, exp.Array) or (is_text and node.this.is_string)
    return node.this if is_idle or node.to.this == _TYPE.USERDEFINED else node


def _quantified(node: Any) -> list[exp.Expr]:
    """The items of `= ANY (ARRAY[...])` or of `<> ALL (ARRAY[...])`."""
    right, word = node.right, "any" if isinstance(node, exp.EQ) else "all"
    if word not in (right.key, right.name.lower() if isinstance(right, exp.Anonymous) else ""):
        return []
    array = right.find(exp.Array)
    return array.expressions if array else []
