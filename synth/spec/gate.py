"""What the gate tolerates."""

from enum import StrEnum

from pydantic import BaseModel, ConfigDict, Field

from synth.spec.base import Section


class Key(StrEnum):
    """A key under `gate:`."""

    MIN_ROWS = "min_rows"
    COPIES = "max_copies"
    NEAR_COPIES = "max_near_copies"
    REPLAYED = "max_replayed"
    IDENTIFIED = "max_identified"
    REPEATED_RECORDS = "max_repeated_records"
    ATTACK = "max_attack"
    COLUMN_ERROR = "max_column_error"
    MEAN_ERROR = "max_mean_error"
    COLUMN_LOSS = "max_column_loss"
    DEPENDENCE_LOSS = "max_dependence_loss"
    DETECTION = "max_detection"
    EFFICACY_LOSS = "max_efficacy_loss"
    PREDICTABILITY_LOSS = "max_predictability_loss"
    SUM_ERROR = "max_sum_error"
    TAIL_ERROR = "max_tail_error"
    BROKEN = "max_broken"
    EMPTIED = "max_emptied"
    UNPARSED = "max_unparsed"
    GROUPING_ERROR = "max_grouping_error"
    REGRESSION = "max_regression"


MIN_ROWS = 100
ANY_MODEL: dict[Key, float | None] = {
    Key.MIN_ROWS: MIN_ROWS,
    Key.COPIES: 0.005,
    Key.NEAR_COPIES: 0.02,
    Key.REPLAYED: 0.0,
    Key.IDENTIFIED: 0.01,
    Key.REPEATED_RECORDS: 0.0,
    Key.ATTACK: 0.1,
    Key.COLUMN_ERROR: 0.2,
    Key.MEAN_ERROR: 0.08,
    Key.COLUMN_LOSS: 0.95,
    Key.DEPENDENCE_LOSS: 0.75,
    Key.DETECTION: None,
    Key.EFFICACY_LOSS: None,
    Key.PREDICTABILITY_LOSS: 0.2,
    Key.SUM_ERROR: 0.1,
    Key.TAIL_ERROR: 0.5,
    Key.BROKEN: 0.01,
    Key.EMPTIED: 0.05,
    Key.UNPARSED: 0.05,
    Key.GROUPING_ERROR: 0.3,
    Key.REGRESSION: 0.05,
}
"""The usual limits. One that is None is judged only on request."""
THE_DEFAULT_MODEL = ANY_MODEL | {
    Key.COLUMN_ERROR: 0.05,
    Key.MEAN_ERROR: 0.02,
    Key.COLUMN_LOSS: 0.75,
    Key.DEPENDENCE_LOSS: 0.3,
}


class Setting(BaseModel):
    """One limit, as it usually is and as the spec sets it."""

    model_config = ConfigDict(frozen=True)

    key: Key | None
    usual: float | None
    own: float | None = None

    @property
    def value(self) -> float | None:
        return self.usual if self.own is None else self.own

    @property
    def is_loosened(self) -> bool:
        if self.own is None or self.usual is None:
            return False
        return self.own < self.usual if self.key is Key.MIN_ROWS else self.own > self.usual

    @property
    def change(self) -> str:
        is_off = self.own == 1 and self.key is not Key.MIN_ROWS
        return "switched off" if is_off else f"{self.own:g} instead of {self.usual:g}"

    def __str__(self) -> str:
        return f"{self.key} is {self.change}"


class GatePolicy(Section):
    """Each `max_` is a tolerance on top of sampling noise at the table's size.

    A figure passes up to chance + tolerance * (1 - chance), where chance is the most that fresh
    real rows score. A tolerance of 1 switches its check off. A key that is left out has its
    usual value, and one that is set refuses the rows of any model.
    """

    min_rows: int = Field(default=MIN_ROWS, ge=0)
    """A source with fewer rows is refused, as too few to protect."""

    max_column_error: float | None = Field(default=None, ge=0, le=1)
    """Any one column's distance from the training table's."""
    max_mean_error: float | None = Field(default=None, ge=0, le=1)
    """The mean of those distances."""
    max_column_loss: float | None = Field(default=None, ge=0, le=1)
    """How much a column may lose of its nulls, a category, its variety or its dependence."""
    max_dependence_loss: float | None = Field(default=None, ge=0, le=1)
    """How much of all dependence between columns may be lost."""
    max_detection: float | None = Field(default=None, ge=0, le=1)
    """How far from guessing to certainty boosted trees may get in telling the rows from real."""
    max_efficacy_loss: float | None = Field(default=None, ge=0)
    """How far mean efficacy may fall under that of real rows, with no allowance for noise."""
    max_predictability_loss: float | None = Field(default=None, ge=0, le=1)
    """How much may be lost of what the other columns together tell of a column."""
    max_sum_error: float | None = Field(default=None, ge=0, le=1)
    """How far a number's mean, and so its sum, may be off, as a share of its mean deviation."""
    max_tail_error: float | None = Field(default=None, ge=0, le=1)
    """The share of a number's tail that may be missing, or too many."""
    max_broken: float | None = Field(default=None, ge=0, le=1)
    """The share of rows that break one of the source's relations, or hold a pair it never has."""
    max_emptied: float | None = Field(default=None, ge=0, le=1)
    """The share of a column's cells that may become null, blank or "(other)"."""
    max_unparsed: float | None = Field(default=None, ge=0, le=1)
    """The share of a made-up column's values that lack the form of the real ones."""
    max_grouping_error: float | None = Field(default=None, ge=0, le=1)
    """How far the number of rows that share a made-up id may be off."""
    max_regression: float | None = Field(default=None, ge=0, le=1)
    """How much worse than the live release one may be, on a source that has not drifted."""

    max_copies: float | None = Field(default=None, ge=0, le=1)
    """The share of rows that equal a unique training row."""
    max_near_copies: float | None = Field(default=None, ge=0, le=1)
    """The share of rows that lie next to one training row."""
    max_replayed: float | None = Field(default=None, ge=0, le=1)
    """The share of a key or text column's values that are real ones."""
    max_identified: float | None = Field(default=None, ge=0, le=1)
    """Of the people whom a column or a few tell apart, the share whose values there come out."""
    max_repeated_records: float | None = Field(default=None, ge=0, le=1)
    """The share of rows that repeat a record which one person repeats in the source."""
    max_attack: float | None = Field(default=None, ge=0, le=1)
    """The gain of membership inference, attribute inference and singling out."""

    def setting(self, key: Key, is_default_model: bool = False) -> Setting:
        usual = THE_DEFAULT_MODEL if is_default_model else ANY_MODEL
        return Setting(key=key, usual=usual[key], own=getattr(self, key))
