"""The questions that building a transformer may ask of real rows.

An answer may be stored as it is: protecting it is the work of whoever answers.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from synth.columns.roles import Treatment
from synth.constraints.plan import Plan
from synth.encoding.columns import Columns
from synth.encoding.histogram import Histogram
from synth.fakers.kinds import Blanks, Faker
from synth.fitted.decisions import Decisions
from synth.fitted.transformer import Transformer
from synth.models.layout import Switch


class FrequentValues(NamedTuple):
    """`values` are in the column's own order. `rare_share` is that of the rows that hold another
    value, or 0 if they are too few to speak of."""

    values: list[Any]
    rare_share: float


class Part(NamedTuple):
    """A column that a model learns, or a piece of one, such as the weekday of a date."""

    histogram: Histogram
    is_ordered: bool
    is_cyclic: bool = False


class Statistics(ABC):
    """Of the source's columns, one by one."""

    schema: pa.Schema

    @abstractmethod
    def frequent_values(self, name: str) -> FrequentValues:
        """Of a column of text or flags."""

    @abstractmethod
    def decimals(self, name: str) -> int | None:
        """How many decimals a column of floats is rounded to, if it is rounded."""

    def dusty_floats(self, name: str, decimals: int) -> list[float]:
        """Its frequent values that differ from the rounded ones in the last bits, if it may say."""
        return []

    @abstractmethod
    def faker(self, treatment: Treatment) -> Faker:
        """A maker of values that have the real ones' common shapes."""

    def prose(self, treatment: Treatment, decisions: Decisions) -> Faker:
        """A maker of texts from the runs of words that many people share, if it may say."""
        return Blanks(blank="")

    @abstractmethod
    def of_parts(self, columns: Columns, rng: np.random.Generator) -> "PartStatistics":
        """Read the rows in these formats, and take them apart along their relations."""


class PartStatistics:
    """Of what is left for a model to learn once `plan` keeps the rules and relations.

    The methods read rows side by side. As given here they tell nothing, which suits epsilon.
    """

    rows: int
    plan: Plan
    parts: Mapping[str, Part]

    def companion_labels(self, key: str) -> np.ndarray | None:
        """For each cell of the part, the usual value of the column that it predicts best."""
        return None

    def shuffled_cells(self, key: str, skipped: np.ndarray) -> np.ndarray:
        """In random order, the histogram cell of each row that has a number not in `skipped`."""
        return np.zeros(0, int)

    def switches(self, transformer: Transformer) -> dict[int, Switch]:
        """For each span that some rows have no use for, a span that tells which rows those are."""
        return {}
