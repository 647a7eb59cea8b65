"""The part of a spec that says when and where a release runs. None of it changes the rows."""

import datetime as dt
import json
import zoneinfo
from typing import Any

from pydantic import Field, field_validator, model_validator

from synth.errors import InputError
from synth.spec.base import Section, suggestion, without_thousands_mark
from synth.spec.export import Export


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
    def _no_seconds(cls, line: str) -> str:
        """Cron dialects disagree on where a sixth field goes. Prefect judges all the rest."""
        if len(line.split()) == 6:
            raise ValueError(f"{line!r} has six fields; leave the seconds out, as in '0 2 * * *'")
        return " ".join(line.split())

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            return zoneinfo.ZoneInfo(name).key
        except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
            hint = suggestion(name, sorted(zoneinfo.available_timezones()))
            raise ValueError(f"unknown time zone {name!r}; {hint}") from None


class JobVariables(Section):
    """Values for the variables of each pool's base job template, such as an image or a GPU."""

    cpu: dict[str, Any] = {}
    gpu: dict[str, Any] = {}

    @field_validator("cpu", "gpu")
    @classmethod
    def _environment_as_text(cls, variables: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(given := variables.get("env", {}), dict):
            raise ValueError("write env as NAME: value")
        text = {k: v if isinstance(v, str | None) else json.dumps(v) for k, v in given.items()}
        return variables | {"env": text} if text else variables


class Pools(Section):
    cpu: str = Field(default="cpu", pattern=r"^[\w .-]+$")
    """The Prefect work pool of a deployed release."""
    gpu: str = Field(default="gpu", pattern=r"^[\w .-]+$")
    """The work pool that it hands training to."""
    wait_minutes: float = Field(default=10, gt=0, allow_inf_nan=False)
    """How long to wait while that pool has no live worker."""
    job_variables: JobVariables = JobVariables()


class OperationsSpec(Section):
    keep: int | None = Field(default=None, ge=1)
    """Delete all but this many releases and the live one; all are kept by default."""
    checkpoint_seconds: float = Field(default=30, gt=0)
    """The most training that a killed run loses."""
    shard_rows: int = Field(default=1_000_000, ge=65_536)
    """About the most rows in one file of the release. Each file is sampled by a task of its own."""
    dask: str | None = None
    """The address of a Dask scheduler, whose workers then sample those files."""
    export: Export | None = None
    """The database that each release is loaded into when it goes live."""
    schedule: Schedule | None = None
    pools: Pools = Pools()

    _whole_numbers = field_validator("shard_rows", "keep", mode="before")(without_thousands_mark)

    def date_at(self, moment: dt.datetime) -> dt.date:
        """The date at `moment` in the schedule's time zone, or in UTC."""
        zone = zoneinfo.ZoneInfo(self.schedule.timezone) if self.schedule else dt.UTC
        return moment.astimezone(zone).date()

    def today(self) -> dt.date:
        return self.date_at(dt.datetime.now(dt.UTC))

    def check_date(self, as_of: dt.date) -> None:
        """A release dated ahead would keep every later one from going live."""
        if as_of > max(self.today(), dt.date.today()):
            raise InputError(f"as_of: {as_of} is in the future. Give today or an earlier date.")
