"""Options of the model that is fitted under differential privacy."""

from pydantic import Field

from synth.spec.settings import Settings


class MarginalsSettings(Settings):
    """Whatever is left out follows from the budget and the noisy number of rows."""

    bins: int | None = Field(default=None, ge=2, le=40)
    """About how many bins a continuous column gets. Each one more is one more noisy count."""
    rounds: int | None = Field(default=None, ge=1, le=500)
    """How many pairs and triples of columns are measured. More rounds have more noise each."""
    components: int = Field(default=256, ge=1, le=1024)
    """How many products of independent columns the mixture has."""
    steps: int = Field(default=50, ge=1)
    """The training steps after each round."""
