"""The part of a spec that says where the table is, and how it is learned."""

import datetime as dt
import re
from typing import Self

from pydantic import Field, field_validator, model_validator

from synth.spec.base import without_password, without_thousands_mark
from synth.spec.database import DatabaseSpec
from synth.spec.source import SourceOptions

DATE_FIELD = re.compile(r"\{date(?::([^{}]+))?\}")


class TableSpec(SourceOptions, DatabaseSpec):
    source: str = Field(min_length=1)
    """A Parquet or CSV file, folder or URI, a Delta table, or a SQLAlchemy URL.
    `{date}` or `{date:%Y/%m/%d}` stands for the run's date."""
    subset: int | None = Field(default=None, ge=1)
    """Learn from this many roots, chosen inside the source database: rows of the root, people of
    one table where the spec names them, or else its rows."""

    _whole_epochs = field_validator("epochs", "subset", mode="before")(without_thousands_mark)
    _safe_source = field_validator("source")(without_password)

    @model_validator(mode="after")
    def _whole_under_epsilon(self) -> Self:
        if self.subset and self.protection.epsilon:
            raise ValueError(
                "subset: one more person would displace another, which epsilon does not allow for. "
                "Give a query or a view"
            )
        return self

    def source_on(self, date: dt.date) -> str:
        return DATE_FIELD.sub(lambda match: date.strftime(match[1] or "%Y-%m-%d"), self.source)
