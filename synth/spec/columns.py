"""How columns are treated, and how rare values are protected."""

import re
from enum import StrEnum
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from synth.spec.base import Section, suggestion
from synth.spec.privacy import Guarantee, Listed


class Role(StrEnum):
    CATEGORY = "category"
    NUMBER = "number"
    TIME = "time"
    KEY = "key"
    """Made up, and different in every row."""
    TEXT = "text"
    """Made up or blanked; values may repeat."""
    PROSE = "prose"
    """Free text, learned from the runs of words that many people share."""
    JSON = "json"
    """Held as text, and learned field by field."""
    DROP = "drop"

    @property
    def is_modelled(self) -> bool:
        """Whether the column's values are learned, as opposed to made up or left out."""
        return self in (Role.CATEGORY, Role.NUMBER, Role.TIME)


class Fake(StrEnum):
    """What a column that is not learned is filled with."""

    EMAIL = "email"
    PHONE = "phone"
    CARD = "card"
    IBAN = "iban"
    IP = "ip"
    NAME = "name"
    FIRST_NAME = "first_name"
    LAST_NAME = "last_name"
    ADDRESS = "address"
    COMPANY = "company"
    UUID = "uuid"
    CODE = "code"
    SENTENCE = "sentence"
    BYTES = "bytes"
    BLANK = "blank"

    @property
    def can_be_unique(self) -> bool:
        return self in ("email", "phone", "card", "iban", "ip", "uuid", "code", "bytes")


class ColumnSpec(Section):
    """One column's overrides. A bare word, as in `a: drop` or `b: email`, is its role or fake."""

    role: Role | None = None
    """How the column is treated; inferred when left out."""
    fake: Fake | None = None
    """What to fill a key or text column with; inferred when left out."""
    sensitive: bool = False
    """Measure whether the synthetic rows help to guess this column from the others."""
    public: bool = False
    """Its values are no secret: keep each one, however rare. It is never taken for a person."""
    form: str | None = None
    """How its dates or amounts are written, such as `%d/%m/%Y`; inferred when left out."""
    values: Listed | None = None
    """With epsilon, all that it may hold. None is then lost for being rare, and it costs less."""

    @model_validator(mode="before")
    @classmethod
    def _expand_bare_word(cls, data: Any) -> Any:
        if not isinstance(data, str):
            return data
        word = _known(data, [*Role, *Fake])
        return {"role" if word in list(Role) else "fake": word}

    @field_validator("role", mode="before")
    @classmethod
    def _known_role(cls, word: Any) -> Any:
        return _known(word, list(Role)) if isinstance(word, str) else word

    @field_validator("fake", mode="before")
    @classmethod
    def _known_fake(cls, word: Any) -> Any:
        return _known(word, list(Fake)) if isinstance(word, str) else word

    @model_validator(mode="after")
    def _fake_suits_role(self) -> Self:
        if self.fake and self.role not in (None, Role.KEY, Role.TEXT):
            raise ValueError(f"fake is for the roles key and text, not {self.role}")
        if self.fake and self.role == Role.KEY and not self.fake.can_be_unique:
            raise ValueError(f"{self.fake} values repeat, so they cannot be a key; use role text")
        if self.public and (self.fake or self.role in (Role.KEY, Role.TEXT, Role.PROSE)):
            raise ValueError("a public column keeps its values, so it cannot be made up")
        return self


class Protection(Guarantee):
    min_rows: int = Field(default=5, ge=1)
    """A value held by fewer rows is never stored, nor are a column's this many most extreme
    values. 1 switches protection off."""
    person: str | list[str] | Literal[False] | None = None
    """The column that tells whose row it is, or several that do so together. `min_rows` then
    counts people, and the holdout is split by person. It is inferred when left out; false says
    that no person has two rows."""

    @field_validator("person", mode="before")
    @classmethod
    def _columns_or_false(cls, person: Any) -> Any:
        if isinstance(person, str) and person.lower() == "false":
            return False
        names = person if isinstance(person, list | tuple) else [person]
        is_named = bool(names) and all(isinstance(name, str) for name in names)
        if not (is_named or person is None or person is False):
            raise ValueError("give a column's name, a list of names, or false")
        return person

    @property
    def person_columns(self) -> list[str]:
        """As the spec names them. A run's `Decisions` also know those that were inferred."""
        return [self.person] if isinstance(self.person, str) else list(self.person or [])


def _known(word: str, choices: list[str]) -> str:
    folded = re.sub(r"[\s-]", "_", word.strip().lower())
    if folded not in choices:
        raise ValueError(f"unknown word {word!r}; {suggestion(folded, map(str, choices))}")
    return folded
