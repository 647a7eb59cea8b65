"""The part of a spec that says which database the live release is loaded into."""

import re
from typing import Any

from pydantic import ConfigDict, Field, field_validator, model_validator

from synth.errors import InputError
from synth.spec.base import Section, without_password

EXPORT_DIALECTS = {
    "postgresql": "postgres",
    "postgres": "postgres",
    "mysql": "mysql",
    "mariadb": "mysql",
    "sqlite": "sqlite",
    "duckdb": "duck",
}
"""The module of `release/export` for each scheme of a URL."""


class Export(Section):
    """`export: URL` is short for that URL with no other key."""

    model_config = ConfigDict(serialize_by_alias=True, hide_input_in_errors=True)

    url: str
    """A SQLAlchemy URL of PostgreSQL, MySQL, MariaDB, SQLite or DuckDB, without its password."""
    namespace: str | None = Field(default=None, alias="schema", min_length=1)
    """The schema to load into; the connection's own by default."""
    password_block: str | None = None
    """The name of a Prefect Secret block that holds the database's password."""

    @model_validator(mode="before")
    @classmethod
    def _expand_bare_url(cls, data: Any) -> Any:
        return {"url": data} if isinstance(data, str) else data

    @field_validator("url")
    @classmethod
    def _usable_url(cls, url: str) -> str:
        return check_url(without_password(url))


def check_url(url: str) -> str:
    """Its errors do not quote the URL, which may hold a password."""
    scheme, is_url, rest = url.partition("://")
    if not is_url or scheme.partition("+")[0] not in EXPORT_DIALECTS:
        raise InputError("it must start with postgresql://, mysql://, sqlite:/// or duckdb:///")
    # Part of such a password would be taken for the host, and be shown and looked up.
    if not scheme.startswith(("sqlite", "duckdb")) and re.search(r"[@/?].*@", rest):
        raise InputError("write @ as %40, / as %2F and ? as %3F in a user's name or a password")
    return url
