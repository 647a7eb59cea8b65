"""Fit each private table: its transformer, then all that ties its rows to others."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from synth.columns.values import State, Values
from synth.context.catalog import Catalog
from synth.context.keys import column_of
from synth.errors import InputError
from synth.fitted.table import FittedTable, count_key, link_key
from synth.fitting.building.tokens import build_tokens
from synth.fitting.counted.histograms import fit_histogram
from synth.fitting.related import ties
from synth.fitting.related.decisions import DatabaseDecisions, own_columns, table_spec
from synth.fitting.related.parts import counted_links, echo_parts, extra_parts, twin_rows
from synth.fitting.related.real_rows import RealRows
from synth.fitting.related.recurring import find_recurring
from synth.fitting.related.repeats import MAX_KIND_TOKENS, find_kinds, is_echoed
from synth.fitting.related.seasons import find_seasons
from synth.fitting.related.steps import find_bounds, find_steps
from synth.fitting.transformer import fit_transformer
from synth.seeds import derive_rng
from synth.spec.settings import TokenSettings
from synth.tables.related.database import Database, places, sibling_sets
from synth.transform.tokens import TokenEncoder


def fit_tables(
    database: Database, decisions: DatabaseDecisions, whole: Database | None = None
) -> dict[str, FittedTable]:
    """No made-up key equals one in `whole`, the source of which `database` is a part."""
    families, spec = decisions.families(database), decisions.spec
    plain = {name: _plain(database, decisions, name, families, whole) for name in families}
    reals = real_rows(database, decisions, plain)
    if spec.relations and (misread := _misread(reals)):
        for name, columns in misread.items():
            plain[name] = _plain(database, decisions, name, families, whole, columns)
        reals = real_rows(database, decisions, plain)
    settings, fitted_tables = spec.settings, {}
    assert isinstance(settings, TokenSettings)
    for name, real in reals.items():
        fitted = _with_ties(real, find_relations=spec.relations)
        fitted_tables[name] = _with_tokens(
            real, fitted, settings, derive_rng(spec.seed, "tokens", name)
        )
    if spec.relations:
        fitted_tables = _with_totals(reals, fitted_tables)
    return {name: _with_exact_ties(fitted) for name, fitted in fitted_tables.items()}


def _with_exact_ties(fitted: FittedTable) -> FittedTable:
    """A total or a balance is an amount, and would no longer add up if its value were moved."""
    columns, exact = fitted.transformer.columns, fitted.worked_out
    exact |= {tie.amount for tie in fitted.running}
    kept = {name: one for name, one in columns.avoidances.items() if name not in exact}
    columns = columns.model_copy(update={"avoidances": kept})
    return fitted.changed(transformer=fitted.transformer.model_copy(update={"columns": columns}))


def real_rows(
    database: Database,
    decisions: DatabaseDecisions,
    fitted_tables: Mapping[str, FittedTable],
    families: Mapping[str, np.ndarray] | None = None,
) -> dict[str, RealRows]:
    graph, families = decisions.graph, families or decisions.families(database)
    frames = {
        name: fitted.transformer.read(own_columns(database, name, None))
        for name, fitted in fitted_tables.items()
    }
    catalogs = {n: Catalog.of(database.tables[n], graph.tables[n].key) for n in graph.public}
    least = decisions.spec.protection.min_rows
    return {
        n: RealRows(n, database, fitted_tables, frames, catalogs, families[n], least)
        for n in fitted_tables
    }


def _plain(
    database: Database,
    decisions: DatabaseDecisions,
    name: str,
    families: Mapping[str, np.ndarray],
    whole: Database | None,
    worked_out: Collection[str] = (),
) -> FittedTable:
    graph, table, owners = decisions.graph, database.tables[name], database.owners[name]
    if not len(table):
        raise InputError(f"{name} has no rows left to learn from. Leave it out.")
    spec, own = table_spec(decisions.spec, graph, name), own_columns(database, name, families)
    decided = decisions.tables[name]
    marked = [
        t.model_copy(update={"is_worked_out": t.name in worked_out}) for t in decided.treatments
    ]
    decided = decided.model_copy(update={"treatments": marked})
    transformer = fit_transformer(own, spec, decided, whole and whole.tables[name])
    order, fresh = graph.tables[name].order, graph.fresh_column(name)
    roots, is_loose = len(database.tables[graph.root]), owners < 0
    loose_families = len(set(families[name][is_loose]))
    has_loose = graph.owner(name) is None or loose_families >= spec.protection.min_rows
    fitted = FittedTable(
        transformer=transformer,
        order=None if order == fresh else order,
        counts=[count_key(link) for link in counted_links(graph, name)],
        has_siblings=bool(places(sibling_sets(graph, database.owners, name)).any()),
        loose=is_loose.sum() * has_loose / roots,
        size=len(table) / roots,
    )
    if fitted.order and fitted.order not in fitted.scales:
        raise InputError(f"{name}: the order {order!r} must be a number or a time.")
    return fitted


def _misread(reals: Mapping[str, RealRows]) -> dict[str, set[str]]:
    """Each table's totals, if a formula took one from its own row, as a net from a gross."""
    found = {}
    for name, real in reals.items():
        children = [reals[child] for child in real.database.graph.owned(name)]
        totals = {t.column for child in children for t in ties.find_totals(real, child)}
        if not all(ties.can_set(real, column, []) for column in totals):
            found[name] = totals
    return found


def _ties(real: RealRows) -> dict[str, Any]:
    counters, copies = ties.find_counters(real), ties.find_copies(real)
    fixed = {tie.column for tie in (*counters, *copies)}
    running = ties.find_running(real, fixed | {real.fitted.order or ""})
    bounds = [bound for bound in find_bounds(real) if bound.column not in fixed]
    return {"counters": counters, "copies": copies, "running": running, "bounds": bounds}


def _with_ties(real: RealRows, *, find_relations: bool) -> FittedTable:
    tied = real.fitted.changed(**_ties(real) if find_relations else {})
    sides = real.database.graph.side_links(real.name)
    links = [
        ties.side_link(real, one, tied.worked_out, find_relations=find_relations) for one in sides
    ]
    steps = find_steps(real, tied.bounds, tied.worked_out)
    return tied.changed(steps=steps, links=links, recurring=find_recurring(real, tied))


def _with_tokens(
    real: RealRows, fitted: FittedTable, settings: TokenSettings, rng: np.random.Generator
) -> FittedTable:
    parts = extra_parts(real, fitted)
    real.frame.update(parts)
    fitted = fitted.changed(extra={k: _tokens(real, v, settings) for k, v in parts.items()})
    if not fitted.has_siblings:
        return fitted
    stepped = {step.column for step in fitted.steps}
    keys = [*fitted.transformer.encoders, *(link_key(side.link) for side in fitted.links)]
    keys = [key for key in keys if column_of(key) not in fitted.worked_out]
    sizes = {key: len(fitted.encoders[key].counts) for key in keys}
    wide = [key for key in keys if sizes[key] > MAX_KIND_TOKENS and column_of(key) not in stepped]
    narrow = [key for key in keys if sizes[key] <= MAX_KIND_TOKENS]
    codes = {key: fitted.encoders[key].encode(real.frame[key], rng)[0] for key in wide + narrow}
    ordered = {key: codes[key] for key in wide if fitted.encoders[key].is_ordered}
    kinds, seasons = find_kinds(real, fitted, codes), find_seasons(real, ordered)
    fitted = fitted.changed(kinds=kinds, seasons=seasons)
    twins = twin_rows(real, fitted, rng)
    fitted = fitted.changed(echoes=[key for key in wide if is_echoed(real, key, twins)])
    echoes = {
        key: _tokens(real, values, settings, is_ordered=False)
        for key, values in echo_parts(real, fitted, rng).items()
    }
    return fitted.changed(extra=fitted.extra | echoes)


def _tokens(
    real: RealRows, values: Values, settings: TokenSettings, is_ordered: bool = True
) -> TokenEncoder:
    """As for a column, no cell stands for fewer than `min_rows` families."""
    rows = (values.states != State.UNUSED) & (values.states != State.UNKNOWN)
    histogram = fit_histogram(
        values[rows] if rows.any() else Values.of(np.zeros(1, np.int64)),
        real.min_rows,
        real.families[rows] if rows.any() else None,
        is_continuous=is_ordered,
        nullable=False,
    )
    bins, most_own = settings.token_budget(int(rows.sum()), is_ordered)
    return build_tokens(histogram, bins=bins, most_own=most_own, is_ordered=is_ordered)


def _with_totals(
    reals: Mapping[str, RealRows], fitted_tables: dict[str, FittedTable]
) -> dict[str, FittedTable]:
    for name, real in reals.items():
        fitted, owned = fitted_tables[name], real.database.graph.owned(name)
        found = {
            total.column: total
            for child in owned
            for total in ties.find_totals(real, reals[child])
            if total.column not in {*fitted.worked_out, fitted.order}
        }
        fitted_tables[name] = fitted.changed(totals=list(found.values()))
    return fitted_tables
