"""The keys that say how a source is read, beside where it is."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from synth.spec.base import Section


class CsvOptions(Section):
    """What to say about a CSV file that is ambiguous."""

    separator: str | None = Field(default=None, min_length=1, max_length=1)
    """The character between cells; found from the file when left out."""
    skip_lines: int | None = Field(default=None, ge=0)
    """How many lines stand above the column names."""
    encoding: str | None = None
    """Needed for any but UTF-8, UTF-16 and Windows-1252, and with epsilon for any but UTF-8."""

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError("no such encoding; name one such as cp1251 or shift_jis") from None
        return encoding


class SourceOptions(Section):
    table: str | None = Field(default=None, min_length=1)
    """The table or view of a SQL source, as `name` or `schema.name`."""
    query: str | None = Field(default=None, min_length=1)
    """A SELECT statement to read instead."""
    password_block: str | None = None
    """The name of a Prefect Secret block that holds the database's password."""
    csv: CsvOptions = CsvOptions()

    @model_validator(mode="after")
    def _table_or_query(self) -> Self:
        if self.table and self.query:
            raise ValueError("give table or query, not both")
        return self
