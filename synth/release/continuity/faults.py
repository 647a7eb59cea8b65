"""The carried rows that today's protection, rules, schema or relations do not allow."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.roles import Treatment
from synth.columns.values import State
from synth.constraints.unique_sets import UniqueSet, codes_of
from synth.dataset.keys import ORPHAN, repeats, row_codes
from synth.fakers.prose.writer import Prose
from synth.fitted.table import count_key
from synth.fitting.context.real_rows import RealRows
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.preparing import joined_rule_rows
from synth.fitting.rules import broken_rows
from synth.metrics.emptiness import is_empty
from synth.parsing import arrow
from synth.parsing.words import OTHER
from synth.release.continuity.keys import taken_keys
from synth.release.continuity.prose import has_lost_run, known_runs, runs_column
from synth.release.continuity.reading import judged
from synth.spec.columns import Fake, Role

# A value of these kinds names one person. Any other made-up one meets real ones by accident.
PERSONAL = (Fake.EMAIL, Fake.PHONE, Fake.CARD, Fake.IBAN, Fake.IP, Fake.NAME, Fake.ADDRESS)
# A relation that drawn rows break too may be broken in this share more of the carried ones.
MAX_EXCESS = 0.005
# A relation that few rows break, all over long histories, is one that the last fit narrowly missed.
FEW_ROWS, MANY_FAMILIES = 0.01, 0.02


def forbidden(
    carried: RealRows,
    drawn: RealRows,
    decisions: DatasetDecisions,
    source: pa.Table | None,
    issued: pa.Table | None,
) -> np.ndarray:
    """Such rows never wait. `drawn` are rows of today's model, and `source` is today's table."""
    fitted, faults = carried.fitted, [np.zeros(len(carried.owners), bool)]
    columns = fitted.transformer.columns
    own, theirs = (columns.forms.read(one.tables[one.name]) for one in (carried, drawn))
    real = pa.table({}) if source is None else columns.forms.read(source, only=list(columns.fakers))
    for one in (one for one in columns.treatments if one.name in columns.formats):
        name = one.name
        if name not in fitted.derived_columns:
            faults.append(_unsupported(carried, drawn, name))
        if name not in columns.fakers:
            faults += [_is_rare_text(own[name], theirs[name], carried, name)]
        elif isinstance(faker := columns.fakers[name], Prose):
            earlier = taken_keys(known_runs(faker), issued, runs_column(name))
            faults.append(has_lost_run(own[name], faker, earlier))
        elif name in own.column_names and name not in fitted.derived_columns:
            held = real[name] if name in real.column_names else None
            faults.append(_not_made_up(one, own[name], theirs[name], held))
    return np.logical_or.reduce([*faults, *_broken_rules(carried, decisions), *_unlinked(carried)])


def breaking_relations(carried: RealRows, drawn: RealRows) -> np.ndarray:
    """The rows that break what today's fit has found to hold in the source."""
    size, faults = len(drawn.owners), [np.zeros(len(carried.owners), bool)]
    for ours, theirs in zip(_relations(carried, size), _relations(drawn, size), strict=True):
        if len(ours) and (not theirs.any() or ours.mean() > theirs.mean() + MAX_EXCESS):
            faults += [] if _is_scattered(ours, carried.families) else [ours]
    return np.logical_or.reduce(faults)


def _is_scattered(is_broken: np.ndarray, families: np.ndarray) -> bool:
    """Such rows are left to the gate: their families would take far more sound rows with them."""
    is_lost = np.isin(families, families[is_broken])
    return bool(is_broken.mean() <= FEW_ROWS and is_lost.mean() > MANY_FAMILIES)


def _unsupported(carried: RealRows, drawn: RealRows, name: str) -> np.ndarray:
    """A value that follows from other rows keeps only to the column's ends, as in sampling."""
    fitted, values = carried.fitted, carried.frame[name]
    follows = {one.column for one in fitted.steps} | {one.column for one in fitted.number_steps}
    follows |= {one.column for one in fitted.usual_copies}
    follows |= {one.column for own in fitted.alignments for one in own.columns}
    if name in fitted.scales and name in follows | fitted.worked_out:
        is_allowed = fitted.is_within(name, values)
        is_allowed &= values.present | np.isin(values.states, fitted.support(name).states)
    else:
        is_allowed = fitted.support(name).supports(values)
    if is_allowed.all() or name in fitted.transformer.columns.fakers:
        return ~is_allowed & (values.states == State.NULL)
    theirs = drawn.frame[name]
    is_drawn = np.isin(values.numbers, theirs.numbers[theirs.present])
    return np.asarray(
        ~is_allowed & np.where(values.present, ~is_drawn, ~np.isin(values.states, theirs.states))
    )


def _is_rare_text(
    own: pa.ChunkedArray, drawn: pa.ChunkedArray, carried: RealRows, name: str
) -> np.ndarray:
    """A category that is no longer kept reads as a rare one, and yet is spelt out."""
    is_rare = np.isin(carried.frame[name].states, [State.OTHER, State.UNKNOWN])
    if not arrow.is_text(own.type) or not is_rare.any():
        return np.zeros(len(own), bool)
    return np.asarray(is_rare & ~_is_in(own, drawn) & ~_is_in(own, pa.chunked_array([[OTHER]])))


def _not_made_up(
    treatment: Treatment, own: pa.ChunkedArray, drawn: pa.ChunkedArray, real: pa.ChunkedArray | None
) -> np.ndarray:
    """A key or an id stays when the source takes it, since its going would tell that it is real.
    If most of a column's values are real, it was learned before, and is protected now."""
    if treatment.role == Role.KEY:
        return repeats(arrow.codes(own))
    is_filled = ~is_empty(own)
    if treatment.fake == Fake.BLANK and is_empty(drawn).all():
        return is_filled
    if real is None:
        return np.zeros(len(own), bool)
    is_real = _is_in(own, real) & is_filled
    by_chance = _is_in(drawn, real).mean() if len(drawn) else 0
    was_learned = is_real.sum() > is_filled.sum() * (1 + by_chance) / 2
    return np.asarray(is_real & (treatment.fake in PERSONAL or was_learned))


def _broken_rules(carried: RealRows, decisions: DatasetDecisions) -> Iterator[np.ndarray]:
    fitted, graph, table = carried.fitted, carried.graph, carried.tables[carried.name]
    plan = fitted.transformer.plan
    yield from (~one.holds(carried.frame) for one in plan.required)
    yield from (UniqueSet(columns=group).repeats(carried.frame, {}) for group in plan.unique)
    yield from (~one.holds(carried) for one in fitted.copies)
    is_valid, taken = judged(fitted, carried.rows[carried.name])
    yield from (~is_valid, *(repeats(codes_of(own)) for own in taken.values()))
    for rule, rows in joined_rule_rows(carried.dataset, decisions, carried.name):
        yield broken_rows(rule, rows)
    if key := graph.tables[carried.name].key:
        yield repeats(row_codes([table[column] for column in key]))


def _unlinked(carried: RealRows) -> Iterator[np.ndarray]:
    """The rows whose public parent is gone, or that lack a child which every row has."""
    graph, fitted = carried.graph, carried.fitted
    for link in (link for link in graph.links if link.child == carried.name):
        yield carried.parents[link] == ORPHAN
    for name in graph.owned(carried.name):
        if (owning := graph.owning[name]) and not carried.fitted_tables[name].alignment(name):
            owners = carried.rows[name].owners
            has_none = ~np.isin(np.arange(len(carried.owners)), owners)
            yield has_none & (fitted.ends(count_key(owning))[0] > 0)


def _relations(rows: RealRows, size: int) -> Iterator[np.ndarray]:
    fitted = rows.fitted
    sets = [one for one in fitted.unique_sets if one.is_kept_in(size)]
    yield from fitted.plan_after.violations(rows.frame).values()
    yield from (~one.holds(rows) for one in fitted.constraints)
    yield from (one.repeats(rows.frame, rows.parents) for one in sets)
    typed = fitted.transformer.columns.forms.read(rows.tables[rows.name])
    for one in fitted.transformer.plan.unique_sets:
        if one.is_kept_in(size):
            yield repeats(row_codes([typed[name] for name in one.columns]))


def _is_in(values: pa.ChunkedArray, others: pa.ChunkedArray) -> np.ndarray:
    own = arrow.storage(values)
    found = pc.is_in(own, arrow.storage(others).cast(own.type), skip_nulls=True)
    return np.asarray(found.to_numpy(zero_copy_only=False))
