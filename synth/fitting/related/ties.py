"""Find the relations that reach beyond one row: counters, copies, balances and totals."""

from collections.abc import Iterator
from itertools import combinations, permutations

import numpy as np
import pyarrow as pa

from synth.columns import arrow
from synth.columns.values import State
from synth.constraints.base import Formula
from synth.constraints.ties import Bound, Copy, Counter, Running, SideLink, Total, ratio_of, scaled
from synth.fitting.related.real_rows import RealRows
from synth.fitting.related.steps import MIN_FAMILIES, find_bounds
from synth.tables.related.database import lineage, looked_up, taken_rows
from synth.tables.related.graph import Link

TRIAL_ROWS = 2000
MAX_NUMBERS = 30
MAX_SIGN_LEVELS = 30
# Rows of one day often come in no fixed order, so many real balances seem not to add up.
MIN_RUNNING_SHARE = 0.6
MIN_TOTAL_SHARE = 0.99


def find_counters(real: RealRows) -> list[Counter]:
    return [
        Counter(column=column, start=start)
        for column in _numbers(real)
        for start in (0, 1)
        if real.fitted.is_free(column)
        and real.frame[column].present.all()
        and (real.frame[column].numbers == real.places + start).all()
        and real.are_many(real.places > 0)
    ]


def find_copies(real: RealRows) -> list[Copy]:
    graph, tables = real.database.graph, real.database.tables
    sources: list[tuple[str, Link | None, np.ndarray]] = [
        (top, None, real.lineage(top)) for top in graph.ancestors(real.name)
    ]
    sides = graph.side_links(real.name)
    sources += [(link.parent, link, real.database.parents[link]) for link in sides]
    found: dict[str, Copy] = {}
    for table, link, rows in sources:
        for column in _released(real, real.name):
            for source in _released(real, table):
                is_itself = (table, source) == (real.name, column)
                own, theirs = tables[real.name][column], tables[table][source]
                if not is_itself and _is_copy(real, own, theirs, rows):
                    found.setdefault(
                        column, Copy(column=column, table=table, source=source, link=link)
                    )
    blanked = [t.name for t in real.fitted.transformer.columns.treatments if t.must_be_blank]
    never_copied = {*blanked, *graph.own_key(real.name)[-1:]}
    return [copy for copy in found.values() if copy.column not in never_copied]


def find_running(real: RealRows, fixed: set[str]) -> list[Running]:
    found: dict[str, Running] = {}
    later = np.flatnonzero(real.places > 0)[:TRIAL_ROWS]
    for column, amount in permutations(_numbers(real), 2):
        if column in fixed | set(found) or amount in found or not can_set(real, column, [amount]):
            continue
        own, ratio = (
            real.frame[column],
            ratio_of(real.fitted.scales, [amount], real.fitted.scales[column]),
        )
        amounts = scaled(real.frame[amount].numbers[later], ratio)
        change = own.numbers[later] - own.numbers[later - 1]
        is_telling = np.abs(amounts) > 4 * slack(own.numbers[later])
        is_met = np.abs(np.abs(change) - np.abs(amounts)) <= slack(own.numbers[later])
        if is_telling.sum() >= MIN_FAMILIES and is_met[is_telling].mean() >= MIN_RUNNING_SHARE:
            plain = Running(
                column=column, amount=amount, ratio=ratio, sign_by=None, debits=np.zeros(0, int)
            )
            best = max(_signings(real, plain), key=lambda one: _share_met(real, one, False))
            if _share_met(real, best, False) >= MIN_RUNNING_SHARE:
                opens = _share_met(real, best, True) >= MIN_RUNNING_SHARE
                found[column] = best.model_copy(update={"opens_empty": opens})
    return list(found.values())


def find_totals(real: RealRows, child: RealRows) -> list[Total]:
    if not child.fitted.has_siblings or not child.are_many(child.places > 0, MIN_FAMILIES):
        return []
    numbers = _numbers(child)
    products = [[], *([one] for one in numbers), *map(list, combinations(numbers, 2))]
    found = []
    for column in _numbers(real):
        trials = (_total(real, child, column, factors) for factors in products)
        found += [total for total in [next(filter(None, trials), None)] if total]
    return found


def side_link(real: RealRows, link: Link, fixed: set[str], *, find_relations: bool) -> SideLink:
    graph, owners, rows = real.database.graph, real.database.owners, real.database.parents[link]
    shared = [] if link.parent in graph.public else [link.parent, *graph.ancestors(link.parent)]
    within = None
    for top in reversed([top for top in graph.ancestors(real.name) if top in shared]):
        own, theirs = (
            real.lineage(top),
            looked_up(lineage(graph, owners, link.parent, top), rows, -1),
        )
        if ((own == theirs) & (own >= 0))[rows >= 0].all():
            within = top
    table = real.database.tables[real.name]
    is_nullable = any(table[column].null_count for column in link.columns)
    is_open = find_relations and link.parent not in (real.name, *graph.public)
    bounds = find_bounds(real, link) if is_open else []
    bounds = [one for one in bounds if not one.is_upper and one.column not in fixed]
    bound = min(bounds, key=lambda one: _lead(real, one), default=None)
    return SideLink(link=link, within=within, is_nullable=is_nullable, bound=bound)


def _lead(real: RealRows, bound: Bound) -> float:
    """The usual days between the two times. The closest pair implies most of the others."""
    own, theirs = real.frame[bound.column], real.above(bound.above, bound.link)
    days = bound.scale.to_local(own.numbers)[0] - bound.above.scale.to_local(theirs.numbers)[0]
    return float(np.median(days[own.present & theirs.present]))


def _numbers(real: RealRows) -> list[str]:
    scales = real.fitted.scales
    plain = [
        n
        for n in scales
        if scales[n].measures == "number" and real.frame[n].numbers.dtype != object
    ]
    return plain[:MAX_NUMBERS]


def _released(real: RealRows, name: str) -> list[str]:
    schema = real.database.tables[name].schema
    kept = (
        real.fitted_tables[name].transformer.columns.formats
        if name in real.fitted_tables
        else schema.names
    )
    return [field.name for field in schema if field.name in kept and arrow.is_supported(field.type)]


def _is_copy(
    real: RealRows, own: pa.ChunkedArray, source: pa.ChunkedArray, rows: np.ndarray
) -> bool:
    if arrow.plain_type(own.type) != arrow.plain_type(source.type) or (rows < 0).all():
        return False
    linked = np.flatnonzero(rows >= 0)
    for part in (linked[:50], linked):
        mine, theirs = (
            arrow.plain(taken_rows(own, part)),
            arrow.plain(taken_rows(source, rows[part])),
        )
        if not mine.equals(theirs):
            return False
    codes = arrow.codes(own) + 1
    return real.are_many((codes != np.bincount(codes).argmax()) & (rows >= 0), MIN_FAMILIES)


def can_set(real: RealRows, column: str, inputs: list[str]) -> bool:
    """Not if a formula gives the column, or if what it would be worked out from comes from it."""
    rewrites = {one.column: one for one in real.fitted.transformer.plan.rewrites}

    def depends(key: str) -> bool:
        return key == column or (key in rewrites and any(map(depends, rewrites[key].inputs)))

    return not isinstance(rewrites.get(column), Formula) and not any(map(depends, inputs))


def slack(numbers: np.ndarray) -> float:
    """How far rounding may move a sum: one tick, unless the numbers are very small."""
    size = float(np.median(np.abs(numbers))) if len(numbers) else 0.0
    return 1e-6 * size if numbers.dtype.kind == "f" else float(size >= 100)


def _signings(real: RealRows, plain: Running) -> Iterator[Running]:
    yield plain
    yield plain.model_copy(update={"always_debit": True})
    change = real.frame[plain.column].numbers - real.before(plain.column).numbers
    votes = np.sign(change) * np.sign(real.frame[plain.amount].numbers) * (real.places > 0)
    for name in real.fitted.transformer.columns.formats:
        own, levels = real.frame[name], real.fitted.support(name).exact
        if 1 < len(levels) <= MAX_SIGN_LEVELS and can_set(real, plain.column, [name]):
            is_debit = [votes[own.present & (own.numbers == level)].sum() < 0 for level in levels]
            yield plain.model_copy(update={"sign_by": name, "debits": levels[is_debit]})


def _share_met(real: RealRows, running: Running, of_first_rows: bool) -> float:
    own = real.frame[running.column]
    rows = own.present & ((real.places == 0) == of_first_rows)
    misses = own.numbers - real.before(running.column).numbers - running.change(real.frame)
    return float(np.mean(np.abs(misses[rows]) <= slack(own.numbers[rows]))) if rows.any() else 0.0


def _total(real: RealRows, child: RealRows, column: str, factors: list[str]) -> Total | None:
    own, ratio = (
        real.frame[column],
        ratio_of(child.fitted.scales, factors, real.fitted.scales[column]),
    )
    total = Total(column=column, child=child.name, factors=factors, ratio=ratio)
    counts = np.bincount(child.owners[child.owners >= 0], minlength=len(own))
    misses = np.abs(total.compute(own, child.frame, child.owners).numbers - own.numbers)
    is_met = misses <= slack(own.numbers[own.present]) * counts
    several = own.present & (counts > 1) & (own.numbers != 0)
    if not real.are_many(several, MIN_FAMILIES) or len(np.unique(own.numbers[several])) < 2:
        return None
    if min(is_met[several].mean(), is_met[own.present & (counts > 0)].mean()) < MIN_TOTAL_SHARE:
        return None
    childless = own[counts == 0]
    for state in (State.PRESENT, State.NULL):
        if (childless.states == state).all() and not childless.numbers.any():
            return total.model_copy(update={"childless": state})
    return total
