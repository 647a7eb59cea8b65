"""Cells that say nothing: null, NaN, blank text, or the word that stands in for rare values."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.people import count_holders
from synth.columns.roles import Treatment
from synth.metrics.figures import Figure
from synth.metrics.inputs import Inputs
from synth.metrics.noise import design_effect, most_share
from synth.parsing import arrow
from synth.parsing.words import OTHER
from synth.spec.columns import Fake, Role

BLANKS = pa.array(["", "{}", OTHER], pa.large_string())
THRESHOLDS_FOR_A_RANGE = 4
"""A number that fewer people hold than this many times the threshold may have nothing to keep."""


def is_empty(column: pa.ChunkedArray) -> np.ndarray:
    values = arrow.plain(column)
    empty = values.is_null(nan_is_null=True)
    if arrow.is_text(values.type):
        empty = pc.or_(empty, pc.is_in(pc.utf8_trim_whitespace(values), BLANKS))
    return np.asarray(empty.to_numpy(zero_copy_only=False))


def emptied(treatment: Treatment, inputs: Inputs) -> Figure:
    """The share of empty cells. Chance takes in those that protection empties on purpose."""
    name, subsets = treatment.name, inputs.subsets.tables
    train, holdout, synthetic = (is_empty(table[name]) for table in subsets)
    min_rows, people = inputs.thresholds[name]
    may_be_empty = train | _is_protected(treatment, subsets.train[name], train, min_rows, people)
    effect = design_effect(may_be_empty, people)
    sizes = len(train) / effect, len(synthetic) / effect
    chance = most_share(may_be_empty.mean(), *sizes, inputs.width)
    return Figure(value=synthetic.mean(), real=holdout.mean(), chance=chance).allowing(
        inputs.noise(name)
    )


def _is_protected(
    treatment: Treatment,
    column: pa.ChunkedArray,
    empty: np.ndarray,
    min_rows: int,
    people: np.ndarray | None,
) -> np.ndarray | bool:
    if not treatment.role.is_modelled or empty.all():
        return treatment.fake == Fake.BLANK
    if treatment.role == Role.CATEGORY:
        codes = arrow.codes(column)
        return np.asarray(count_holders(codes, people)[codes] < min_rows)
    holders = np.count_nonzero(~empty) if people is None else len(np.unique(people[~empty]))
    return bool(holders < THRESHOLDS_FOR_A_RANGE * min_rows)
