"""What a table declares, as far as it can be evaluated and its real rows bear that reading out."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
from sqlglot import exp

from synth.constraints.declared.evaluation import ExpressionError, literal, quoted
from synth.constraints.declared.kinds import (
    KINDS,
    Check,
    Computed,
    Declared,
    Exclusive,
    Expression,
    Unique,
    broken_rows,
)
from synth.fitting.declared import translation
from synth.fitting.declared.translation import conjuncts, fields, listed_texts, written
from synth.parsing import arrow
from synth.sources.sql_schema import DeclaredColumn, DeclaredTable, Excluded, Index

# A few real rows can break a constraint: one that is NOT VALID, or a length in SQLite.
MAX_BROKEN = 0.01
_HEX = "[0-9a-f]"
# The types that are read as text, though not any text is one of theirs.
_SPELLINGS = {
    "uuid": f"{_HEX}{{8}}-{_HEX}{{4}}-4{_HEX}{{3}}-[89ab]{_HEX}{{3}}-{_HEX}{{12}}",
    "inet|inet6|cidr": f"2001:db8::[1-9]{_HEX}{{3}}:[1-9]{_HEX}{{3}}",
    "macaddr8?": f"02(:{_HEX}{{2}}){{5}}",
    "tsvector": "[A-Za-z0-9 .,()-]*",
    "tsquery|ltree": "[a-z]*",
    r"xml|hstore|set\(.*|bit varying.*": "",
    r"\w*multirange": r"\{\}",
    r"\w*range": "empty",
    "point": r"\(0,0\)",
}
_ANY_TEXT = r"text|character.*|bpchar|name|(.*\.)?citext|jsonb?|money|interval.*|numeric.*"


def read_declared(
    table: DeclaredTable, dialect: str, real: pa.Table, fixed: Sequence[str]
) -> Declared:
    """`real` has the columns that are released. The `fixed` ones cannot be computed."""
    return _Reader(table, dialect, real, fixed).declared()


class _Reader:
    def __init__(
        self, table: DeclaredTable, dialect: str, real: pa.Table, fixed: Sequence[str]
    ) -> None:
        self.table, self.dialect, self.real, self.fixed = table, dialect, real, fixed
        self.kept: list[Expression] = []
        self.not_kept = list[str]()
        self.parts: dict[str, Any] = {"required": [], "lengths": {}, "listed": {}, "spellings": {}}

    def declared(self) -> Declared:
        table = self.table
        columns = [own for own in table.columns if own.name in self.real.column_names]
        for at, check in enumerate(table.checks, 1):
            self._check(
                f"the CHECK {check.name!r}" if check.name else f"CHECK number {at}", check.sql
            )
        if table.partition_bounds:
            self._check("the bounds of the partitions", table.partition_bounds)
        for column in columns:
            self._column(column)
        key = [Index(columns=list(table.key), unique=True)] if table.key else []
        for index in (own for own in (*key, *table.indexes) if own.unique):
            self._unique(index)
        for name, excluded in table.excluded.items():
            label = f"the exclusion constraint {name!r}"
            self._keep(label, partial(self._exclusive, label, excluded))
        for own in table.columns:
            if own not in columns and not (own.nullable or own.default or own.generated):
                self.not_kept.append(f"{own.name!r} is NOT NULL, since the spec drops it")
        kept = {part: [e for e in self.kept if type(e) is kind] for part, kind in KINDS.items()}
        return Declared(**kept, **self.parts, not_kept=list(dict.fromkeys(self.not_kept)))

    def _keep(self, label: str, make: Callable[[], Expression]) -> bool:
        """A reading that the real rows break is a wrong one, as where a function differs."""
        try:
            one = make()
            if not one.columns:
                return True
            if dropped := [name for name in one.columns if name not in self.real.column_names]:
                cause = f"the spec drops {dropped[0]!r}"
            elif broken_rows(one, self.real).sum() > MAX_BROKEN * len(self.real):
                cause = "real rows seem to break it"
            else:
                self.kept.append(one)
                return True
        except ExpressionError:
            cause = "it cannot be evaluated outside its database"
        self.not_kept.append(f"{label}, since {cause}")
        return False

    def _parsed(self, sql: str, value: str | None = None) -> exp.Expr:
        return translation.parsed(sql, self.table, self.dialect, value)

    def _check(self, label: str, sql: str, value: str | None = None) -> None:
        try:
            parts = conjuncts(self._parsed(sql, value))
        except ExpressionError:
            self.not_kept.append(f"{label}, since it cannot be evaluated outside its database")
            return
        for part in parts:
            hints = {
                "literals": translation.literals(part),
                "patterns": list(translation.patterns(part)),
            }
            if self._keep(label, lambda: Check(**fields(label, part), **hints)):  # noqa: B023
                if (listed := listed_texts(part)) and self._is_text(listed[0]):
                    self.parts["listed"][listed[0]] = listed[1]
                self.kept += list(self._equalities(label, part))[:1]

    def _equalities(self, label: str, part: exp.Expr) -> Iterator[Computed]:
        """Drawing again would hardly ever meet one, so its column is computed where it fails."""
        taken = {
            n for own in self.kept if isinstance(own, Computed) for n in (own.column, *own.columns)
        }
        sides = [part.left.unnest(), part.right.unnest()] if isinstance(part, exp.EQ) else []
        for column, formula in zip(sides, reversed(sides), strict=True):
            sources = {own.name for own in formula.find_all(exp.Column)}
            is_free = isinstance(column, exp.Column) and column.name not in {
                *sources,
                *taken,
                *self.fixed,
            }
            if is_free and sources:
                sql = f"if(({written(part)}) IS FALSE, {written(formula)}, {written(column)})"
                yield Computed(**fields(label, part) | {"sql": sql}, column=column.name)

    def _column(self, column: DeclaredColumn) -> None:
        name, own = column.name, quoted(column.name)
        if not column.nullable and self._simple(name, "is NOT NULL", f"{own} IS NOT NULL"):
            self.parts["required"].append(name)
        if (length := column.length) and not self.real.field(name).type.num_fields:
            self._length(name, length)
        if items := re.fullmatch(r"character.*\((\d+)\)\[\]", column.base_type):
            longest = f"list_max(list_transform({own}, lambda item: length(item)))"
            self._simple(name, f"has items at most {items[1]} long", f"{longest} <= {items[1]}")
        if column.values is not None:
            self._enum(name, column.values)
        elif self._is_text(name):
            self._spelling(column)
        for check in column.domain_checks:
            self._check(f"the CHECK {check.name!r} of {name!r}", check.sql, name)
        if (formula := column.generated) and name not in self.fixed:
            label = f"{name!r} is generated"
            self._keep(label, lambda: Computed(**fields(label, self._parsed(formula)), column=name))

    def _simple(self, name: str, words: str, sql: str, **more: Any) -> bool:
        label, nulls = f"{name!r} {words}", [name] * sql.endswith("IS NOT NULL")
        return self._keep(
            label,
            lambda: Check(label=label, sql=sql, columns=[name], tested_for_null=nulls, **more),
        )

    def _length(self, name: str, length: int) -> None:
        words, own = f"is at most {length} long", quoted(name)
        if self._is_text(name) and self._simple(name, words, f"length({own}) <= {length}"):
            self.parts["lengths"][name] = length
        elif arrow.is_binary(self.real.field(name).type):
            self._simple(name, words, f"octet_length({own}) <= {length}")

    def _enum(self, name: str, values: list[str]) -> None:
        words, listed = "holds its enum's labels", ", ".join(map(literal, values))
        if not self._is_text(name):
            self._simple(name, words, f"list_has_all([{listed}], {quoted(name)})")
        elif self._simple(name, words, f"{quoted(name)} IN ({listed})", literals=values):
            self.parts["listed"].setdefault(name, values)

    def _spelling(self, column: DeclaredColumn) -> None:
        kind = column.base_type.lower()
        known = [pattern for kinds, pattern in _SPELLINGS.items() if re.fullmatch(kinds, kind)]
        if bits := re.fullmatch(r"bit\((\d+)\)", kind):
            known.append(f"[01]{{{bits[1]}}}")
        if known:
            self.parts["spellings"][column.name] = known[0]
        elif self.dialect == "postgresql" and not re.fullmatch(_ANY_TEXT, kind):
            self.not_kept.append(f"{column.name!r} is of the type {kind}, since it is read as text")

    def _unique(self, index: Index) -> None:
        named = " and ".join(repr(own) if own else "an expression" for own in index.columns)
        label = f"no two rows share {named}"
        if index.where or None in index.columns:
            label += f", as the index {index.name!r} says"
        if all(one.label != label for one in self.kept):
            self._keep(label, lambda: self._hashed(label, index))

    def _hashed(self, label: str, index: Index) -> Unique:
        terms = [
            exp.column(name, quoted=True) if name else self._parsed(index.expressions[at])
            for at, name in enumerate(index.columns)
        ]
        terms = [
            exp.Lower(this=term) if name and self._ignores_case(name) else term
            for name, term in zip(index.columns, terms, strict=True)
        ]
        tests: list[exp.Expr] = [
            exp.paren(term).is_(exp.null()).not_() for term in terms if index.nulls_distinct
        ]
        tests += [self._parsed(index.where)] if index.where else []
        tree = exp.case().when(
            exp.and_(exp.true(), *tests), exp.Anonymous(this="hash", expressions=terms)
        )
        is_plain = not index.where and None not in index.columns and index.nulls_distinct
        return Unique(**fields(label, tree), is_plain=is_plain)

    def _exclusive(self, label: str, excluded: Excluded) -> Unique:
        """Of terms that are equal, and at most one range that overlaps."""
        same = [sql for sql, operator in excluded.terms if operator == "="]
        others = [term for term in excluded.terms if term[1] != "="]
        if [operator for _, operator in others] not in ([], ["&&"]):
            raise ExpressionError("It has another operator.")
        same = same or ["1"]
        index = Index(columns=[None] * len(same), expressions=same, where=excluded.where)
        unique = self._hashed(label, index)
        if not others:
            return unique
        span = self._parsed(others[0][0])
        start, end = translation.range_ends(span, self.table)
        if ends := span.expressions[:2]:  # A range that ends before it starts is an error.
            in_order = exp.LTE(this=ends[0].copy(), expression=ends[1].copy())
            self._keep(label, lambda: Check(**fields(label, in_order)))
        columns = list(dict.fromkeys([*unique.columns, *fields(label, span)["columns"]]))
        return Exclusive(**dict(unique) | {"columns": columns}, start=start, end=end)

    def _ignores_case(self, name: str) -> bool:
        return self.table.column(name).ignores_case and self._is_text(name)

    def _is_text(self, name: str) -> bool:
        return name in self.real.column_names and arrow.is_text(self.real.field(name).type)
