"""A whole spec: what to read, how to fit, what to check, and where and when to publish."""

import datetime as dt
import re
import unicodedata
import zoneinfo
from pathlib import PurePosixPath
from typing import Any, Self

from cronsim import CronSim, CronSimError
from pydantic import Field, field_validator, model_validator

from synth.errors import InputError
from synth.spec.base import Section, suggestion
from synth.spec.fitting import FitSpec
from synth.spec.gate import GatePolicy

_DATE = re.compile(r"\{date(?::([^{}]+))?\}")
_NAME = re.compile(r"\w([\w .-]{0,98}[\w-])?")


class Expectation(Section):
    """A Great Expectations expectation, in that library's own JSON form."""

    type: str
    kwargs: dict[str, Any] = Field(default_factory=dict)


class Expectations(Section):
    source: list[Expectation] = Field(default_factory=list)
    """Checked before training."""
    output: list[Expectation] = Field(default_factory=list)
    """Checked on the written rows, before publishing."""


class Schedule(Section):
    """`schedule: 0 2 * * *` is short for that cron line in UTC."""

    cron: str
    timezone: str = "UTC"

    @model_validator(mode="before")
    @classmethod
    def _expand_bare_cron(cls, data: Any) -> Any:
        return {"cron": data} if isinstance(data, str) else data

    @field_validator("cron")
    @classmethod
    def _valid_cron(cls, line: str) -> str:
        try:
            CronSim(line, dt.datetime.now(dt.UTC))
        except CronSimError as error:
            raise ValueError(f"{error} in {line!r}; write it like '0 2 * * *'") from None
        return " ".join(line.split())

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            return zoneinfo.ZoneInfo(name).key
        except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
            hint = suggestion(name, sorted(zoneinfo.available_timezones()))
            raise ValueError(f"unknown time zone {name!r}; {hint}") from None


class Pools(Section):
    cpu: str = Field(default="cpu", pattern=r"^[\w .-]+$")
    """The Prefect work pool of a deployed release."""
    gpu: str = Field(default="gpu", pattern=r"^[\w .-]+$")
    """The work pool that it hands training to."""
    wait_minutes: float = Field(default=10, gt=0, allow_inf_nan=False)
    """How long to wait while that pool has no live worker."""


class Spec(FitSpec):
    source: str = Field(min_length=1)
    """A Parquet file, folder or URI. `{date}` or `{date:%Y/%m/%d}` stands for the run's date."""
    name: str = ""
    """The table's name in the release folder, Prefect and MLflow; the source's stem by default."""
    out: str = Field(default="releases", min_length=1)
    """The folder or URI that releases go under."""
    rows: int | None = Field(default=None, ge=1)
    """How many rows to release; as many as the source has by default."""
    target: str | None = None
    """The column to predict when scoring machine-learning efficacy."""
    holdout: float = Field(default=0.2, ge=0.05, le=0.5)
    """The share of real rows that is kept from training, to score against."""
    gate: GatePolicy = GatePolicy()
    expectations: Expectations = Expectations()
    min_row_share: float = Field(default=0.5, ge=0, le=1)
    """A source with less than this share of the last release's source rows stops the run."""
    keep: int | None = Field(default=None, ge=1)
    """Delete all but this many releases and the live one; all are kept by default."""
    checkpoint_seconds: float = Field(default=30, gt=0)
    """The most training that a killed run loses."""
    shard_rows: int = Field(default=1_000_000, ge=65_536)
    """About the most rows in one file of the release. Each file is sampled by a task of its own."""
    dask: str | None = None
    """The address of a Dask scheduler, whose workers then sample those files."""
    schedule: Schedule | None = None
    pools: Pools = Pools()

    @model_validator(mode="before")
    @classmethod
    def _name_after_source(cls, data: Any) -> Any:
        if isinstance(data, dict) and not data.get("name") and isinstance(data.get("source"), str):
            return data | {"name": _stem(data["source"])}
        return data

    @field_validator("rows", "shard_rows", "epochs", "keep", mode="before")
    @classmethod
    def _no_thousands_mark(cls, number: Any) -> Any:
        if isinstance(number, str) and re.fullmatch(r"\d{1,3}([.,' ]\d{3})+", number):
            raise ValueError(f"{number} is ambiguous; write a thousand as 1000 or 1_000")
        return number

    @field_validator("name")
    @classmethod
    def _usable_name(cls, name: str) -> str:
        return checked_name(name)

    @field_validator("source", "out")
    @classmethod
    def _no_password(cls, location: str) -> str:
        if re.match(r"\w+://[^/@]*:[^/@]*@", location):
            raise ValueError("a password here would be stored with every run; use the environment")
        return location

    def source_on(self, date: dt.date) -> str:
        return _DATE.sub(lambda match: date.strftime(match[1] or "%Y-%m-%d"), self.source)

    def date_at(self, moment: dt.datetime) -> dt.date:
        """The date at `moment` in the schedule's time zone, or in UTC."""
        zone = zoneinfo.ZoneInfo(self.schedule.timezone) if self.schedule else dt.UTC
        return moment.astimezone(zone).date()

    def today(self) -> dt.date:
        return self.date_at(dt.datetime.now(dt.UTC))

    def overridden(self, **values: Any) -> Self:
        """This spec with each value that is not None laid over it."""
        given = {key: value for key, value in values.items() if value is not None}
        return self.parse(self.model_dump(exclude_unset=True) | given)


def checked_name(name: str) -> str:
    """A name that is safe as a folder, in Prefect and in MLflow."""
    name = unicodedata.normalize("NFC", name)  # macOS spells accents apart from their letters.
    if not _NAME.fullmatch(name):
        raise InputError(f"{name!r} is not a name; use up to 100 letters, digits, - _ . and spaces")
    return name


def _stem(source: str) -> str:
    """The last part of the path that is more than a date, made fit to be a name."""
    source = unicodedata.normalize("NFC", source)
    for part in reversed(PurePosixPath(_DATE.sub("", source)).parts):
        stem = re.sub(r"(?i)\.(parquet|parq|pq)$|^\w+=$", "", part)
        if name := re.sub(r"[^\w .-]+", "-", stem)[:100].lstrip(" .-").rstrip(" ._-"):
            return name
    return "table"
