"""The guarantee of differential privacy that a spec asks for."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from synth.spec.base import Section

PRIVATE_MODEL = "marginals"
HONOURING_MODELS = (PRIVATE_MODEL, "privbn")


def _as_texts(values: Any) -> Any:
    """Values are read against their column's type, so they are held as a person types them."""
    if not isinstance(values, list | tuple | range):
        return values
    return list(dict.fromkeys(str(value) for value in values if value is not None))


Listed = Annotated[list[str], BeforeValidator(_as_texts), Field(min_length=1, max_length=100_000)]


class Guarantee(Section):
    epsilon: float | None = Field(default=None, ge=0.01, le=100)
    """Switches differential privacy on. It bounds what one fit tells of any one person."""
    delta: float = Field(default=1e-6, ge=1e-10, le=1e-3)
    """The chance that the bound fails. Keep it well under one over the number of people."""
    rows_per_person: int | None = Field(default=None, ge=1, le=1000)
    """The most rows that one person gives. Needed with `person`, and else 1."""
    lifetime_epsilon: float | None = Field(default=None, ge=0.01, le=1000)
    """A release that would take all of the table's releases together past this is stopped."""
    lifetime_delta: float | None = Field(default=None, ge=1e-10, le=1e-3)
    """The delta at which all releases together are judged; `delta` by default."""

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        for key, field in Guarantee.model_fields.items():
            if self.epsilon is None and getattr(self, key) != field.default:
                raise ValueError(f"{key} has no effect without epsilon; set epsilon too")
        if self.epsilon and self.epsilon > (self.lifetime_epsilon or self.epsilon):
            raise ValueError("epsilon is above lifetime_epsilon, so not one release could be made")
        return self
