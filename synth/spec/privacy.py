"""The guarantee of differential privacy that a spec asks for."""

from typing import Self

from pydantic import Field, model_validator

from synth.spec.base import Section

PRIVATE_MODEL = "marginals"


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
