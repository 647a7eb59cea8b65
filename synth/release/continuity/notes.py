"""What the log says of a continued release. It quotes no cell."""

from collections.abc import Iterator

import numpy as np

from synth.encoding.categories import CategoryFormat
from synth.release.continuity.growth import MIN_PEOPLE, Growth
from synth.release.continuity.stack import ByTable, Stack
from synth.synthesizer.engine import Engine


def notes(
    engine: Engine, growth: Growth, stack: Stack, is_chosen: ByTable, faulty: int
) -> Iterator[str]:
    if faulty:
        yield (
            f"Carried {'rows' if engine.decisions.is_flat else 'families'} that today's "
            f"protection, rules or relations do not allow: {faulty:,}. They are retired, among "
            "others at random."
        )
    yield from waiting_notes(growth)
    if growth.people and (waiting := list(_waiting_columns(engine, stack, is_chosen))):
        yield (
            f"Some categories of {', '.join(map(repr, waiting))} are not in the release yet. "
            "They are waiting until more people hold them."
        )


def waiting_notes(growth: Growth) -> Iterator[str]:
    if growth.is_waiting and growth.people:
        yield (
            f"{growth.people:,} people have joined, left or changed. Growth, new periods and "
            f"new categories are waiting until {MIN_PEOPLE} have."
        )


def _waiting_columns(engine: Engine, stack: Stack, is_chosen: ByTable) -> Iterator[str]:
    for name, fitted in engine.fitted.tables.items():
        for column, kind in fitted.transformer.columns.formats.items():
            if isinstance(kind, CategoryFormat):
                values = stack.rows[name].frame[column]
                drawn = values.numbers[values.present & ~stack.is_carried[name]]
                if not np.isin(drawn, values.numbers[values.present & is_chosen[name]]).all():
                    yield column
