"""How columns are treated, and how rare values are protected."""

from enum import StrEnum
from typing import Any

from pydantic import Field, model_validator

from synth.spec.base import Section


class Role(StrEnum):
    CATEGORY = "category"
    NUMBER = "number"
    TIME = "time"
    KEY = "key"
    TEXT = "text"
    DROP = "drop"

    @property
    def is_modelled(self) -> bool:
        """Whether the column's values are learned, as opposed to made up or left out."""
        return self in (Role.CATEGORY, Role.NUMBER, Role.TIME)

    @classmethod
    def _missing_(cls, value: object) -> "Role | None":
        return cls.__members__.get(str(value).strip().upper())


class ColumnSpec(Section):
    """One column's overrides. `name: drop` is short for `name: {role: drop}`."""

    role: Role | None = None
    """How the column is treated; inferred when left out."""
    sensitive: bool = False
    """Measure whether the synthetic rows help to guess this column from the others."""

    @model_validator(mode="before")
    @classmethod
    def _expand_bare_role(cls, data: Any) -> Any:
        return {"role": data} if isinstance(data, str) else data


class Protection(Section):
    min_rows: int = Field(default=5, ge=1)
    """A value held by fewer rows is never stored, nor are a column's this many most extreme
    values. 1 switches protection off."""
