"""The part of a spec that says what is published, where, and what it must pass first."""

import hashlib
import re
import unicodedata
from typing import Any

from pydantic import Field, field_validator

from synth.errors import InputError
from synth.spec.base import Section, without_password, without_thousands_mark
from synth.spec.expectations import Expectations
from synth.spec.gate import GatePolicy
from synth.spec.shares import as_written, check_shares

_NAME = re.compile(r"\w([\w .-]{0,98}[\w-])?")


class ReleaseSpec(Section):
    name: str = ""
    """The table's name in the release folder, Prefect and MLflow; the source's stem by default."""
    out: str = Field(default="releases", min_length=1)
    """The folder or URI that releases go under."""
    rows: int | None = Field(default=None, ge=1)
    """How many rows to release; as many as the source has by default."""
    shares: dict[str, dict[str, float]] = {}
    """The share of the released rows that has each named value of one column, as in
    `{fraud: {true: 0.5}}`; the source's by default."""
    holdout: float = Field(default=0.2, ge=0.05, le=0.5)
    """The share of real rows that is kept from training, to score against."""
    gate: GatePolicy = GatePolicy()
    approval: bool = False
    """A release that passes the gate waits until a person approves it."""
    audit: bool = False
    """Also run the strong membership test on each release, for about twice its training time."""
    expectations: Expectations = Expectations()
    min_row_share: float = Field(default=0.5, ge=0, le=1)
    """A source or a release that shrinks to less than this share of its rows stops the run."""

    _whole_rows = field_validator("rows", mode="before")(without_thousands_mark)
    _safe_out = field_validator("out")(without_password)

    _written_shares = field_validator("shares", mode="before")(as_written)

    @field_validator("shares")
    @classmethod
    def _possible_shares(cls, shares: dict[str, dict[str, float]]) -> Any:
        check_shares(shares)
        return shares

    @field_validator("name")
    @classmethod
    def _usable_name(cls, name: str) -> str:
        return checked_name(name)

    @property
    def says_approval(self) -> bool:
        """Leaving the key out does not turn it off for a table that has it."""
        return "approval" in self.model_fields_set


def slug(name: str) -> str:
    """Prefect's blocks and artifacts allow only lower-case letters, digits and dashes."""
    if re.fullmatch(r"[a-z0-9][a-z0-9-]*", name):
        return name
    plain = re.sub(r"[^a-z0-9]+", "-", name.lower())
    return f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:6]}".lstrip("-")


def checked_name(name: str) -> str:
    """A name that is safe as a folder, in Prefect and in MLflow."""
    name = unicodedata.normalize("NFC", name)  # macOS spells accents apart from their letters.
    if not _NAME.fullmatch(name):
        raise InputError(f"{name!r} is not a name; use up to 100 letters, digits, - _ . and spaces")
    return name
