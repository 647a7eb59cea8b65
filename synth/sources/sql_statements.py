"""What SQLite and DuckDB tell only in the text of their CREATE statements.

The text is cut at its tokens and never parsed, so an expression comes out as it was written.
"""

from collections.abc import Iterator
from typing import Any

import sqlglot
from sqlglot.tokens import Token, TokenType

_DEPTH = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}


def written_columns(sql: str, dialect: str) -> dict[str, dict[str, Any]]:
    """For each column of a CREATE TABLE, the fields of its `DeclaredColumn` that this gives."""
    found: dict[str, dict[str, Any]] = {}
    for tokens in _listed(sqlglot.tokenize(sql, dialect)):
        own = found.setdefault(tokens[0].text, {})
        for at in _outermost(tokens[:-1]):
            word, after = tokens[at].token_type, tokens[at + 1 :]
            if word == TokenType.ALIAS and after[0].token_type == TokenType.L_PAREN:
                own |= {"generated": _text(sql, _enclosed(after)), "default": None}
                own["is_stored"] = dialect == "sqlite" and any(
                    after[later].text.upper() == "STORED" for later in _outermost(after)
                )
            if word == TokenType.COLLATE and "NOCASE" in after[0].text.upper():
                own["ignores_case"] = True
    return found


def written_index(name: str, sql: str, dialect: str, columns: list[str]) -> dict[str, Any]:
    """A CREATE INDEX, as SQLAlchemy's inspector would give it."""
    tokens, spelt = sqlglot.tokenize(sql, dialect), {own.lower(): own for own in columns}
    places = [
        own[:-1] if own[-1].token_type in (TokenType.ASC, TokenType.DESC) else own
        for own in _listed(tokens)
    ]
    names = [spelt.get(own[0].text.lower()) if len(own) == 1 else None for own in places]
    wheres = [at for at in _outermost(tokens) if tokens[at].token_type == TokenType.WHERE]
    return {
        "name": name,
        "column_names": names,
        "expressions": [_text(sql, own) for own in places] if None in names else [],
        "unique": tokens[1].token_type == TokenType.UNIQUE,
        "dialect_options": {f"{dialect}_where": _text(sql, tokens[at + 1 :]) for at in wheres},
    }


def _outermost(tokens: list[Token]) -> Iterator[int]:
    """The places that no brackets enclose. A closing bracket stands outside its own."""
    depth = 0
    for at, token in enumerate(tokens):
        depth += _DEPTH.get(token.token_type, 0)
        if not depth:
            yield at


def _enclosed(tokens: list[Token]) -> list[Token]:
    """What stands in the first brackets."""
    kinds = [token.token_type for token in tokens]
    if TokenType.L_PAREN not in kinds:
        return []
    rest = tokens[kinds.index(TokenType.L_PAREN) :]
    return rest[1 : next(_outermost(rest))]


def _listed(tokens: list[Token]) -> list[list[Token]]:
    """What the commas divide in the first brackets."""
    inner = _enclosed(tokens)
    commas = [at for at in _outermost(inner) if inner[at].token_type == TokenType.COMMA]
    spans = zip([-1, *commas], [*commas, len(inner)], strict=True)
    return [inner[start + 1 : end] for start, end in spans if start + 1 < end]


def _text(sql: str, tokens: list[Token]) -> str:
    return sql[tokens[0].start : tokens[-1].end + 1]
