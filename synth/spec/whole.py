"""A whole spec: its three parts, under one flat set of keys."""

import re
import unicodedata
from pathlib import PurePosixPath
from typing import Any, Self

from pydantic import model_validator

from synth.spec.base import suggestion
from synth.spec.operations import OperationsSpec
from synth.spec.release import ReleaseSpec
from synth.spec.table import DATE_FIELD, TableSpec


class Spec(OperationsSpec, ReleaseSpec, TableSpec):
    """What to read, how to fit, what to check, and where and when to publish."""

    @model_validator(mode="before")
    @classmethod
    def _name_after_source(cls, data: Any) -> Any:
        if isinstance(data, dict) and not data.get("name") and isinstance(data.get("source"), str):
            return data | {"name": _default_name(data["source"], data.get("table"))}
        return data

    @model_validator(mode="after")
    def _known_tables(self) -> Self:
        for one in (*self.expectations.source, *self.expectations.output):
            if one.table is not None and one.table not in self.tables:
                hint = suggestion(one.table, self.tables)
                raise ValueError(f"expectations: there is no table {one.table!r}; {hint}")
        return self

    def overridden(self, **values: Any) -> Self:
        """This spec with each value that is not None laid over it."""
        given = {key: value for key, value in values.items() if value is not None}
        return self.parse(self.model_dump(exclude_unset=True) | given)


def _default_name(source: str, table: object) -> str:
    if isinstance(table, str):
        return _stem(table)
    if source.startswith("sqlite") and "://" in source:
        source = re.sub(r"\.\w+$", "", source.partition("?")[0])
    return _stem(source.partition("?")[0] if "://" in source else source)


def _stem(source: str) -> str:
    """The last part of the path that is more than a date, made fit to be a name."""
    source = unicodedata.normalize("NFC", source)
    for part in reversed(PurePosixPath(DATE_FIELD.sub("", source)).parts):
        stem = re.sub(r"(?i)\.(parquet|parq|pq|[ct]sv(\.gz|\.zst)?)$|^\w+=$", "", part)
        if name := re.sub(r"[^\w .-]+", "-", stem)[:100].lstrip(" .-").rstrip(" ._-"):
            return name
    return "table"
