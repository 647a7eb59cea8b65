"""Where in time the carried rows of a table end, and where today's source begins."""

from typing import NamedTuple

import numpy as np

from synth.columns.values import Values
from synth.dataset.tables import Dataset, looked_up, places
from synth.fitted.table import FittedTable
from synth.release.continuity.stack import Stack
from synth.synthesizer.engine import Engine

# In a new period the carried rows are under this share of those that the pool leads one to expect.
MAX_SHARE_HELD = 0.5
# Any sample has a last row. A period is new only if it lacks the rows of so many owners.
MIN_OWNERS = 5


class Period(NamedTuple):
    """The rows whose `column` is later than the carried rows reach. A few of those may be too."""

    column: str | None
    is_new: np.ndarray


def new_period(stack: Stack, name: str, fitted: FittedTable, scale: float) -> Period | None:
    """By the table's order, or else the time with most new rows. A pool's row counts `scale`."""
    owners, is_carried = stack.rows[name].owners, stack.is_carried[name]
    found = []
    for column in _times(fitted):
        is_new = _is_late(stack.rows[name].frame[column], is_carried, scale)
        if len(np.unique(owners[is_new & ~is_carried])) * scale >= MIN_OWNERS:
            found.append(Period(column, is_new))
    return max(found, key=lambda one: (one.column == fitted.order, one.is_new.sum()), default=None)


def last_rows(stack: Stack, name: str, share: float, rng: np.random.Generator) -> Period:
    """Where no time tells the new rows, they are the last `share` of the pool's histories."""
    owners = stack.rows[name].owners
    counts = np.bincount(owners[owners >= 0], minlength=1)
    old = counts - (counts * share + rng.random(len(counts))).astype(int)
    return Period(None, ~stack.is_carried[name] & (places(owners) >= looked_up(old, owners, 1)))


def without_expired(engine: Engine, dataset: Dataset) -> Dataset:
    """A source that keeps a window of time loses the first rows of its histories. So do the
    carried ones, rather than go whole."""
    masks = {}
    for name, fitted in engine.fitted.tables.items():
        columns = fitted.transformer.columns
        times = [fitted.order] if fitted.order in fitted.scales else _times(fitted)
        if len(times) == 1 and times[0] and is_history(engine, name):
            values = columns.read_column(columns.forms.read(dataset.tables[name]), times[0])
            masks[name] = ~values.present | (values.numbers >= fitted.ends(times[0])[0])
    return dataset.kept(masks)


def is_history(engine: Engine, name: str) -> bool:
    """Whether an owner can gain or lose such rows and stay the same row, as it cannot a list's."""
    graph = engine.decisions.graph
    link = graph.owning[name]
    return bool(link and link.child == name and name not in engine.decisions.folding.lists)


def _times(fitted: FittedTable) -> list[str]:
    return [
        column
        for column, scale in fitted.scales.items()
        if scale.is_instant or column == fitted.order
        if fitted.is_free(column) and column not in fitted.worked_out
    ]


def _is_late(values: Values, is_carried: np.ndarray, scale: float) -> np.ndarray:
    """The last carried time would not do: one early row of the new period would hide the rest."""
    times, ranks = np.unique(values.numbers[values.present], return_inverse=True)
    lacking = np.where(is_carried[values.present], -1 / MAX_SHARE_HELD, scale)
    from_the_end = np.append(0, np.bincount(ranks, lacking)[::-1].cumsum())
    is_late = np.zeros(len(values), bool)
    is_late[values.present] = ranks >= len(times) - from_the_end.argmax()
    return is_late
