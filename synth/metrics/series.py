"""Leak scores across releases: of the rows that a release adds, and of all releases pooled.

Carried rows came from earlier models. They passed these checks when they were added, against the
people whom those models had seen. Among them a leak in a few new rows would be diluted, so the new
rows are attacked alone.
"""

from collections.abc import Callable, Sequence
from operator import attrgetter

import numpy as np
import pyarrow as pa

from synth.dataset.fingerprints import fingerprints
from synth.dataset.folding import PEOPLE
from synth.dataset.keys import Tables
from synth.dataset.split import chosen_rows
from synth.dataset.tables import taken_rows
from synth.fitted.decisions import Decisions
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.preparing import prepared
from synth.fitting.table_inputs import own_columns
from synth.metrics import subsets
from synth.metrics.classes import Classes
from synth.metrics.conditioned import by_holdout_alone
from synth.metrics.figures import ColumnScore, Difference, Figure, Privacy, Rows
from synth.metrics.inputs import Inputs
from synth.metrics.leaks.attacks import Attacks
from synth.metrics.leaks.own_values import OwnValues
from synth.metrics.learned import Learned
from synth.metrics.made_up import score_made_up
from synth.metrics.rebalanced import worst_attacks
from synth.metrics.scores import Scorecard
from synth.metrics.table import MIN_ROWS
from synth.spec.shares import Shares

Sides = Sequence[Tables]
"""The training rows and the holdout, in the source's shape."""
MIN_NEWCOMERS = 5
"""On each side. Of 50 who join, fewer than that are held out once in 50 times."""
MAX_CROWDING = 3
"""How many times as often as other rows the added ones may meet a real row by chance."""
_NONE = Figure(value=0.0, real=0.0, chance=0.0)


def with_pooled(
    scores: Scorecard, real: Sides, pooled: Tables, decisions: DatasetDecisions, seed: int
) -> Scorecard:
    sides, rows = _real(real, decisions), _synthetic(pooled, decisions)

    def scored(name: str, card: Scorecard) -> Scorecard:
        inputs = _inputs([*sides[name], rows[name]], decisions.tables[name], seed)
        return card.model_copy(update={"pooled": _attacked(inputs)})

    return _by_table(scores, decisions, scored)


def with_difference(
    scores: Scorecard,
    real: Sides,
    newcomers: Sides,
    added: Tables,
    previous: Tables,
    decisions: DatasetDecisions,
    seed: int,
    shares: Shares | None = None,
) -> Scorecard:
    """`newcomers` are those of the `real` people who joined or changed since `previous`. With
    `shares`, each class is also attacked alone."""
    parts = Classes(shares, real[0], decisions).parted(*real, *newcomers, added) if shares else ()
    classes = [
        (with_difference(scores, own[:2], own[2:4], own[4], previous, decisions, seed), own[4])
        for own in parts
    ]
    everyone, few = _real(real, decisions), _real(newcomers, decisions)
    new, old = _synthetic(added, decisions), _synthetic(previous, decisions)
    if history := decisions.folding.history:  # A new step brings its person's fixed columns along.
        new[PEOPLE] = chosen_rows(new[PEOPLE], ~_is_in(new[PEOPLE], old[PEOPLE], history.of))

    def scored(name: str, card: Scorecard) -> Scorecard:
        decided = decisions.tables[name]
        rows = _without_issued(decided.typed(new[name]), decided.typed(old[name]), decided)
        whole, part = (_inputs([*own[name], rows], decided, seed) for own in (everyone, few))
        alone = [
            (found, len(_synthetic(theirs, decisions)[name]))
            for own, theirs in classes
            if (found := own.tables.get(name, own).difference)
        ]
        worst = (everywhere := _difference(whole, part)) and worst_attacks(everywhere, alone)
        return card.model_copy(
            update={"columns": _made_up(card.columns, whole), "difference": worst}
        )

    return _by_table(scores, decisions, scored)


def _difference(whole: Inputs | None, newcomers: Inputs | None) -> Difference | None:
    """Added rows lie where the source grew, where chance may differ from elsewhere."""
    if not whole or not (everyone := _attacked(whole)):
        return None
    few = _attacked(newcomers, MIN_NEWCOMERS)
    copies, near = everyone.unique_copies, everyone.near_copies
    if everyone.exact_copies.real:
        sizes = dict(zip(subsets.Tables._fields, map(len, whole.apart.tables), strict=True))
        bounds = by_holdout_alone(copies, Rows(**sizes)).chance, MAX_CROWDING * (copies.chance or 0)
        copies = copies.model_copy(update={"chance": min(one or 0.0 for one in bounds)})
    if few:
        near = near.allowing(max(0.0, (few.near_copies.real or 0.0) - (near.real or 0.0)))
    return Difference(
        copies=copies,
        near_copies=near,
        membership=_worse_attack(everyone),
        newcomers=_worse_attack(few) if few else None,
    )


def _worse_attack(found: Privacy) -> Figure:
    return max(
        found.membership_distance.auc, found.membership_density.auc, key=attrgetter("excess")
    )


def _inputs(tables: Sequence[pa.Table], decided: Decisions, seed: int) -> Inputs | None:
    return Inputs.of(subsets.Tables(*tables), decided, seed) if all(map(len, tables)) else None


def _attacked(inputs: Inputs | None, least: int = MIN_ROWS) -> Privacy | None:
    if not inputs or min(map(len, inputs.victims)) < least:
        return None
    if not any(one.role.is_modelled for one in inputs.decisions.released):
        return None
    learned = Learned(inputs)
    return Attacks(inputs, learned.features, learned.matrices).privacy()


def _made_up(columns: Sequence[ColumnScore], new: Inputs | None) -> list[ColumnScore]:
    """Only new values count as replayed. One that was issued before the source took it is no leak,
    and retiring it would tell that it is real."""
    is_needed = any(one.own_values and one.replayed for one in columns)
    own_values = OwnValues(new).figures() if new and is_needed else {}
    treatments = {one.name: one for one in new.decisions.released} if new else {}

    def judged(column: ColumnScore) -> ColumnScore:
        replayed = score_made_up(treatments[column.name], new).replayed if new else _NONE
        own = column.own_values and own_values.get(column.name, _NONE)
        return column.model_copy(update={"replayed": replayed, "own_values": own})

    return [judged(one) if one.replayed else one for one in columns]


def _without_issued(added: pa.Table, previous: pa.Table, decided: Decisions) -> pa.Table:
    for name in (one.name for one in decided.released if not one.role.is_modelled):
        rows = np.where(_is_in(added, previous, name), -1, np.arange(len(added)))
        at = added.column_names.index(name)
        added = added.set_column(at, name, taken_rows(added[name], rows))
    return added


def _is_in(rows: pa.Table, others: pa.Table, column: str) -> np.ndarray:
    return np.isin(fingerprints(rows[column]), fingerprints(others[column]))


def _real(sides: Sides, decisions: DatasetDecisions) -> dict[str, list[pa.Table]]:
    """Each table of both sides, with no family's number on both."""
    found: dict[str, list[pa.Table]] = {name: [] for name in decisions.tables}
    taken = 0
    for dataset in (prepared(tables, decisions) for tables in sides):
        families = {name: own + taken for name, own in decisions.families(dataset).items()}
        taken = 1 + max(int(own.max(initial=-1)) for own in families.values())
        for name, tables in found.items():
            tables.append(own_columns(dataset, name, families))
    return found


def _synthetic(tables: Tables, decisions: DatasetDecisions) -> dict[str, pa.Table]:
    dataset = decisions.dataset(tables)
    return {name: own_columns(dataset, name, None) for name in decisions.tables}


def _by_table(
    scores: Scorecard, decisions: DatasetDecisions, scored: Callable[[str, Scorecard], Scorecard]
) -> Scorecard:
    if decisions.is_flat:
        return scored(decisions.graph.root, scores)
    learned = {name: scored(name, scores.tables[name]) for name in decisions.tables}
    return scores.model_copy(update={"tables": scores.tables | learned})
