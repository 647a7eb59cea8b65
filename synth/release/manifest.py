"""A release's manifest. Consumers read it, so it tells nothing of real rows: no seed, no source
path and no digest of the source."""

import datetime as dt
import secrets
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from synth.errors import InputError
from synth.privacy.spending import Claim
from synth.storage.location import Location

PROTECTION_VERSION = 3
"""Raised whenever protection grows so that what it released before should be made again."""

RELEASE_ID = r"^\d{8}T\d{6}Z-[0-9a-f]{6}$"
ReleaseId = Annotated[str, Field(pattern=RELEASE_ID)]


def new_release_id(now: dt.datetime) -> str:
    return f"{now.astimezone(dt.UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(3)}"


class Document(BaseModel):
    model_config = ConfigDict(frozen=True, serialize_by_alias=True, validate_by_name=True)

    format_version: Literal[1] = 1

    @classmethod
    def read(cls, file: Location) -> Self | None:
        try:
            return cls.model_validate_json(file.read())
        except (FileNotFoundError, NotADirectoryError):
            return None
        except ValidationError:
            raise InputError(
                f"{file} is damaged, or a newer prefect-synth wrote it. Restore it, or upgrade."
            ) from None

    def write(self, file: Location) -> None:
        file.write(self.model_dump_json(indent=2, exclude_none=True) + "\n")


class Column(BaseModel):
    name: str
    type: str
    nullable: bool


class DataFile(BaseModel):
    path: str
    sha256: str
    rows: int


class Table(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    rows: int
    is_public: bool
    """A public table is real, and copied as it is."""
    columns: list[Column] = Field(alias="schema")


class Signature(BaseModel):
    by: str
    at: dt.datetime


class Manifest(Document):
    """Written last: a release exists once its manifest does."""

    name: str
    release_id: ReleaseId
    created_at: dt.datetime
    as_of: dt.date
    synthetic: Literal[True] = True
    verdict: Literal["passed"] = "passed"
    model: str
    rows: int
    columns: list[Column] = Field(alias="schema")
    files: list[DataFile]
    mlflow_run_id: str = Field(pattern=r"^[0-9a-f]+$")
    prefect_run_id: str
    protection_version: int | None = None
    """The first releases did not write it, and count as version 1."""
    source_version: int | None = None
    """The version of a Delta table."""
    root: str | None = None
    tables: dict[str, Table] | None = None
    """A database's. `rows` is then that of all its tables, and `schema` the root's."""
    privacy: Claim | None = None
    """The guarantee of a release that was made with epsilon."""
    learned_texts: list[str] | None = None
    """The columns that are learned as free text or as JSON. No other becomes so by itself."""
    shares: dict[str, dict[str, float]] | None = None
    """The spec's, if the rows are not at the source's shares."""
    previous: ReleaseId | None = None
    """The release whose rows this one carries. One that was drawn anew has none."""
    changes: list[DataFile] | None = None
    """The files of the rows in which it differs from that one. `files` has only its own rows."""
    approval: Signature | None = None
    """Who approved these files, and when, if the spec asked for that."""

    @property
    def all_files(self) -> list[DataFile]:
        return [*self.files, *(self.changes or [])]

    def changed_rows(self, kind: Literal["added", "removed"]) -> int:
        return sum(f.rows for f in self.changes or [] if f.path.endswith(f"/{kind}.parquet"))

    @property
    def has_older_protection(self) -> bool:
        return (self.protection_version or 1) < PROTECTION_VERSION

    def protection_warning(self) -> str | None:
        if not self.has_older_protection:
            return None
        return (
            f"Release {self.release_id} was made under weaker protection than this version gives, "
            "and may show real people's values if one person has many rows. Replace it with a "
            "new release, and withdraw its copies."
        )
