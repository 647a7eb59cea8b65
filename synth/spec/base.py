"""The base of every spec section, and its errors in plain words."""

import difflib
import re
from collections.abc import Iterable
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from synth.errors import InputError


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of an error message about `word`: the nearest known word, or else the first few."""
    by_folded = {name.casefold(): name for name in known}
    if nearest := difflib.get_close_matches(word.casefold(), by_folded, n=1):
        return f"did you mean {by_folded[nearest[0]]!r}?"
    names = list(by_folded.values())
    if not names:
        return "none is allowed here"
    return "choose from " + ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")


class Section(BaseModel):
    """A frozen part of a spec, in which an unknown key is an error that suggests the nearest."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in data:
                if key not in known:
                    raise ValueError(f"unknown key {key!r}; {suggestion(str(key), known)}")
        return data

    @classmethod
    def taken_from(cls, other: "Section") -> Self:
        """This part of a spec, from one that has more keys or fewer."""
        return cls.parse({key: value for key, value in other if key in cls.model_fields})

    @classmethod
    def parse(cls, data: Any) -> Self:
        """Validate `data`, or raise an InputError that names the first bad key."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"]))
            cause = first["msg"].removeprefix("Value error, ")
            raise InputError(f"{key}: {cause}" if key else cause) from None


def without_thousands_mark(number: Any) -> Any:
    if isinstance(number, str) and re.fullmatch(r"\d{1,3}([.,' ]\d{3})+", number):
        raise ValueError(f"{number} is ambiguous; write a thousand as 1000 or 1_000")
    return number


def without_password(location: str) -> str:
    if re.match(r"(?i)[\w+]+://([^/@:]*:(?!\d+/)[^@]*@|.*[?&;](password|passwd|pwd)=)", location):
        raise ValueError("a password here would be stored with every run; use the environment")
    return location
