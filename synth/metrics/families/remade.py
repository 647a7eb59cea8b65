"""Whether a table that is made up, and so has no holdout, holds anything of a real person."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.people import count_holders, joint_codes
from synth.dataset.keys import Tables
from synth.fitting.arranging import Arrangement
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.public_tables import stray_cells
from synth.inference.personal_tables import contact_cells
from synth.metrics.emptiness import is_empty
from synth.metrics.figures import ColumnScore, Figure, GroupScore, Rows
from synth.metrics.scores import Scorecard
from synth.parsing import arrow
from synth.seeds import derive_rng
from synth.spec.columns import ColumnSpec, Role
from synth.spec.database import DatabaseSpec
from synth.spec.rules import CombinationRule

# Among fewer digits than these, made-up numbers meet real ones by luck.
MIN_DIGITS = 4
# Luck seldom gives this share of a column's rare numbers, beyond what their neighbours show.
BY_LUCK = 0.5
# How many steps away a number's neighbours may lie. Those of 12.99 are 11.99 and 13.99.
NEIGHBOURS = np.array([1, 10, 100])


def score_remade(
    train: Tables, holdout: Tables, synthetic: Tables, decisions: DatasetDecisions
) -> dict[str, Scorecard]:
    """It trusts no role. Only what the spec marks as public, or the schema lists, is left out."""
    graph, spec, cards = decisions.graph, decisions.spec, dict[str, Scorecard]()
    if not graph.shown:
        return cards
    real = {
        n: pa.concat_tables([t, holdout[n]]) if n in graph.owning else t for n, t in train.items()
    }
    arranged = Arrangement(spec, real)
    for name in (name for name in graph.shown if len(real[name]) and len(synthetic[name])):
        said, made = spec.tables[name].columns, synthetic[name]
        names = (
            made.column_names
            if name in graph.small
            else [c for c in made.column_names if c in said]
        )
        exempt = {*arranged.links.foreign_columns(name), *_listed(name, arranged, decisions)}
        names = [c for c in names if c not in exempt and not said.get(c, ColumnSpec()).public]
        people, min_rows = arranged.holders(name), spec.protection.min_rows
        if name not in graph.small:  # Its other columns say whose each row is.
            min_rows = len(people) + 1
        typed = [decisions.remade[name].typed(side.select(names)) for side in (real[name], made)]
        pairs = {c: _cells(typed[0][c], typed[1][c]) for c in typed[1].column_names}
        both = {c: pair for c, pair in pairs.items() if pair is not None}
        copied = arranged.copied_cells(name) if name in graph.small else {}
        columns = [
            _column_score(column, _replayed(own, people, min_rows, copied.get(column)))
            for column, own in both.items()
        ]
        rows = Rows(train=len(people), holdout=0, synthetic=len(made))
        own = {c: values for c, values in both.items() if not np.any(copied.get(c, False))}
        groups = _copied(own, people, min_rows) if name in graph.small else []
        if columns:
            cards[name] = Scorecard(
                rows=rows,
                columns=columns,
                copied_groups=groups,
                is_learned=False,
                keeps_rare_values=min_rows == 1,
            )
    return cards


def with_strays(
    cards: dict[str, Scorecard], real: Tables, synthetic: Tables, spec: DatabaseSpec
) -> dict[str, Scorecard]:
    """Of a public column's cells with a contact in them, the share that come out."""
    cards = dict(cards)
    for name, own in stray_cells(spec, real).items():
        made = synthetic[name]
        rows = Rows(train=len(real[name]), holdout=0, synthetic=len(made))
        card = cards.get(name, Scorecard(rows=rows, is_learned=False))
        columns = list(card.columns)
        for column in (column for column in own if column in made.column_names):
            share = min(contact_cells(made[column]).sum() / own[column].sum(), 1.0)
            columns.append(_column_score(column, Figure(value=share, chance=0.0)))
        cards[name] = card.model_copy(update={"columns": columns})
    return cards


def _column_score(name: str, replayed: Figure | None) -> ColumnScore:
    shape = Figure(value=0.0, chance=1.0)
    return ColumnScore(name=name, role=Role.TEXT, shape=shape, replayed=replayed)


def _listed(name: str, arranged: Arrangement, decisions: DatasetDecisions) -> set[str]:
    rules = decisions.spec.tables[name].rules
    listed = {c for r in rules if isinstance(r, CombinationRule) and r.allowed for c in r.columns}
    if declared := decisions.declared.get(name):
        listed |= {
            *declared.listed,
            *declared.spellings,
            *(one.column for one in declared.computed),
        }
    return listed | {link.when[0] for link in arranged.links.of(name) if link.when}


def _cells(real: pa.ChunkedArray, made: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The real cells and then the synthetic ones; None if they cannot be compared."""
    is_plain = arrow.is_supported(real.type) or arrow.is_binary(real.type)
    if not is_plain or real.null_count == len(real):
        return None
    first, second = arrow.storage(real), arrow.storage(made)
    if arrow.is_text(first.type):  # An empty list in JSON is nobody's.
        first = pc.if_else(pc.equal(first, "[]"), None, first)
    return pa.chunked_array([first, second.cast(first.type)])


def _replayed(
    both: pa.ChunkedArray, people: np.ndarray, min_rows: int, is_common: np.ndarray | None
) -> Figure | None:
    """Of the values that too few people hold, the share that come out. A cell `is_common` if
    enough people hold a copy of it."""
    codes, size = np.where(is_empty(both), -1, arrow.codes(both)), len(people)
    real = codes[:size]
    rare = np.flatnonzero((real >= 0) & (True if is_common is None else ~is_common))
    rare = rare[count_holders(real, people)[real[rare]] < min_rows]
    rare = rare[np.unique(real[rare], return_index=True)[1]]
    chance = 0.0
    if arrow.is_number(both.type) or arrow.is_time(both.type):
        ticks = _ticks(both)
        step = max(np.gcd.reduce(ticks[: len(people)]), 1)
        rare = rare[np.abs(ticks[rare]) // step >= 10 ** (MIN_DIGITS - 1)]
        near = max(
            np.isin(ticks[rare, None] + [-apart, apart], ticks[size:]).any(1).sum()
            for apart in step * NEIGHBOURS
        )
        chance = min(BY_LUCK + near / max(len(rare), 1) + 1 / max(len(rare), 1) ** 2, 1.0)
    elif pa.types.is_boolean(both.type):
        return None
    if not len(rare):
        return None
    return Figure(value=float(np.isin(real[rare], codes[size:]).mean()), chance=chance)


def _ticks(values: pa.ChunkedArray) -> np.ndarray:
    """Times in their own unit, and numbers in hundredths."""
    array = values.combine_chunks()
    if arrow.is_time(array.type):
        array = array.view(pa.int32() if array.type.bit_width == 32 else pa.int64())
        return np.asarray(array.fill_null(0), np.int64)
    numbers = np.nan_to_num(
        np.asarray(array.cast(pa.float64(), safe=False).fill_null(0)), posinf=0, neginf=0
    )
    return np.round(100 * numbers.clip(-1e16, 1e16)).astype(np.int64)


def _copied(
    both: dict[str, pa.ChunkedArray], people: np.ndarray, min_rows: int
) -> list[GroupScore]:
    """Of the rows whose shared values together tell a person apart, the share that come out.
    Chance is what the synthetic columns give once each is shuffled."""
    size, rng = len(people), derive_rng(0, "shuffled")
    codes = {name: arrow.codes(values) + 1 for name, values in both.items()}
    shared = {n: own for n, own in codes.items() if np.isin(own[:size], own[size:]).mean() > 0.5}
    if len(shared) < 2:
        return []

    def share(columns: list[np.ndarray]) -> float:
        rows = joint_codes(columns)
        is_rare = count_holders(rows[:size], people)[rows[:size]] < min_rows
        return float(np.mean(np.isin(rows[:size], rows[size:]) & is_rare))

    shuffled = [np.append(own[:size], rng.permutation(own[size:])) for own in shared.values()]
    chance = min(share(shuffled) + BY_LUCK + 3 / size, 1.0)
    figure = Figure(value=share(list(shared.values())), chance=chance)
    return [GroupScore(columns=list(shared), figure=figure)]
