"""Find made-up columns whose values recur within a parent. Only the lags are learned of them."""

import numpy as np

from synth.columns.values import Values
from synth.fitted.table import FittedTable
from synth.fitting.context.real_rows import RealRows
from synth.fitting.context.repeats import MIN_REPEAT_SHARE, last_alike
from synth.parsing import arrow
from synth.spec.columns import Fake, Role


def find_recurring(real: RealRows, fitted: FittedTable) -> list[str]:
    columns = fitted.transformer.columns
    # A full name must go on agreeing with its parts.
    joined = {name for one in columns.treatments if one.parts for name in (one.name, *one.parts)}
    made_up = [
        one.name
        for one in columns.treatments
        if one.role == Role.TEXT and one.fake != Fake.BLANK and one.name not in joined
        if one.name in columns.written_schema.names  # A struct's field is not, once written.
    ]
    repeats = {name: lags(real, name).numbers > 0 for name in made_up}
    return [
        name
        for name, rows in repeats.items()
        if name not in fitted.worked_out and rows.mean() >= MIN_REPEAT_SHARE and real.are_many(rows)
    ]


def lags(real: RealRows, column: str) -> Values:
    """Counted among the rows that have a value."""
    codes = arrow.codes(real.dataset.tables[real.name][column])
    held, found = np.flatnonzero(codes >= 0), np.zeros(len(codes), np.int64)
    last = last_alike(real.sibling_sets[held], [codes[held]])
    found[held] = np.where(last >= 0, np.arange(len(held)) - last, 0)
    return Values.of(found)
