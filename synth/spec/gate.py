"""What the gate tolerates."""

from pydantic import Field

from synth.spec.base import Section


class GatePolicy(Section):
    """Each `max_` is a tolerance on top of sampling noise at the table's size.

    A figure passes up to chance + tolerance * (1 - chance), where chance is the most that fresh
    real rows score. A tolerance of 1 switches its check off.
    """

    min_rows: int = Field(default=100, ge=0)
    """A source with fewer rows is refused, as too few to protect."""

    max_column_error: float = Field(default=0.2, ge=0, le=1)
    """Any one column's distance from the training table's."""
    max_mean_error: float = Field(default=0.08, ge=0, le=1)
    """The mean of those distances."""
    max_column_loss: float = Field(default=0.95, ge=0, le=1)
    """How much a column may lose of its nulls, a category, its variety or its dependence."""
    max_dependence_loss: float = Field(default=0.75, ge=0, le=1)
    """How much of all dependence between columns may be lost."""
    max_detection: float = Field(default=1.0, ge=0, le=1)
    """How far from guessing to certainty boosted trees may get in telling the rows from real."""
    max_efficacy_loss: float | None = Field(default=None, ge=0)
    """How far mean efficacy may fall under that of real rows, with no allowance for noise."""
    max_regression: float = Field(default=0.05, ge=0, le=1)
    """How much worse than the live release one may be, on a source that has not drifted."""

    max_copies: float = Field(default=0.005, ge=0, le=1)
    """The share of rows that equal a unique training row."""
    max_near_copies: float = Field(default=0.02, ge=0, le=1)
    """The share of rows that lie next to one training row."""
    max_replayed: float = Field(default=0.0, ge=0, le=1)
    """The share of a key or text column's values that are real ones."""
    max_attack: float = Field(default=0.1, ge=0, le=1)
    """The gain of membership inference, attribute inference and singling out."""
