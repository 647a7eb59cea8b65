"""Settings of the two baselines that count rather than train."""

from pydantic import Field

from synth.spec.settings import TokenSettings


class IndependentSettings(TokenSettings):
    """Each column drawn from its own frequencies."""


class ClbnSettings(TokenSettings):
    """A Chow-Liu tree over the columns."""

    bins: int = Field(default=30, ge=2, le=1000)
    """About how many quantile bins a continuous column gets."""
