"""What the gate tolerates."""

from typing import NamedTuple

from pydantic import Field

from synth.spec.base import Section


class Limits(NamedTuple):
    """The tolerances that depend on what a model can reach."""

    column_error: float
    mean_error: float
    column_loss: float
    dependence_loss: float


ANY_MODEL = Limits(column_error=0.2, mean_error=0.08, column_loss=0.95, dependence_loss=0.75)
THE_DEFAULT_MODEL = Limits(
    column_error=0.05, mean_error=0.02, column_loss=0.75, dependence_loss=0.3
)


class GatePolicy(Section):
    """Each `max_` is a tolerance on top of sampling noise at the table's size.

    A figure passes up to chance + tolerance * (1 - chance), where chance is the most that fresh
    real rows score. A tolerance of 1 switches its check off. The four `Limits` depend on the
    model, unless they are set.
    """

    min_rows: int = Field(default=100, ge=0)
    """A source with fewer rows is refused, as too few to protect."""

    max_column_error: float | None = Field(default=None, ge=0, le=1)
    """Any one column's distance from the training table's."""
    max_mean_error: float | None = Field(default=None, ge=0, le=1)
    """The mean of those distances."""
    max_column_loss: float | None = Field(default=None, ge=0, le=1)
    """How much a column may lose of its nulls, a category, its variety or its dependence."""
    max_dependence_loss: float | None = Field(default=None, ge=0, le=1)
    """How much of all dependence between columns may be lost."""
    max_detection: float = Field(default=1.0, ge=0, le=1)
    """How far from guessing to certainty boosted trees may get in telling the rows from real."""
    max_efficacy_loss: float | None = Field(default=None, ge=0)
    """How far mean efficacy may fall under that of real rows, with no allowance for noise."""
    max_sum_error: float = Field(default=0.1, ge=0, le=1)
    """How far a number's mean, and so its sum, may be off, as a share of its mean deviation."""
    max_tail_error: float = Field(default=0.5, ge=0, le=1)
    """The share of a number's tail that may be missing, or too many."""
    max_broken: float = Field(default=0.01, ge=0, le=1)
    """The share of rows that break one of the source's relations, or hold a pair it never has."""
    max_emptied: float = Field(default=0.05, ge=0, le=1)
    """The share of a column's cells that may become null, blank or "(other)"."""
    max_unparsed: float = Field(default=0.05, ge=0, le=1)
    """The share of a made-up column's values that lack the form of the real ones."""
    max_grouping_error: float = Field(default=0.3, ge=0, le=1)
    """How far the number of rows that share a made-up id may be off."""
    max_regression: float = Field(default=0.05, ge=0, le=1)
    """How much worse than the live release one may be, on a source that has not drifted."""

    max_copies: float = Field(default=0.005, ge=0, le=1)
    """The share of rows that equal a unique training row."""
    max_near_copies: float = Field(default=0.02, ge=0, le=1)
    """The share of rows that lie next to one training row."""
    max_replayed: float = Field(default=0.0, ge=0, le=1)
    """The share of a key or text column's values that are real ones."""
    max_identified: float = Field(default=0.01, ge=0, le=1)
    """Of the people whom a column or a few tell apart, the share whose values there come out."""
    max_repeated_records: float = Field(default=0.0, ge=0, le=1)
    """The share of rows that repeat a record which one person repeats in the source."""
    max_attack: float = Field(default=0.1, ge=0, le=1)
    """The gain of membership inference, attribute inference and singling out."""

    def limits(self, is_default_model: bool) -> Limits:
        given = {name: getattr(self, f"max_{name}") for name in Limits._fields}
        usual = THE_DEFAULT_MODEL if is_default_model else ANY_MODEL
        return usual._replace(**{name: own for name, own in given.items() if own is not None})
