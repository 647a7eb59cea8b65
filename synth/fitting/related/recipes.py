"""Fit each private table's recipe: its transformer, then all that ties its rows to others."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from synth.columns.values import State, Values
from synth.errors import InputError
from synth.fitting.building.tokens import build_tokens
from synth.fitting.counted.histograms import fit_histogram
from synth.fitting.related import ties
from synth.fitting.related.decisions import DatabaseDecisions, own_columns, table_spec
from synth.fitting.related.echoes import MOST_KIND_TOKENS, find_kinds, is_echoed
from synth.fitting.related.parts import counted_links, echo_parts, tied_parts, twin_rows
from synth.fitting.related.real_rows import RealRows
from synth.fitting.related.recurring import find_recurring
from synth.fitting.related.times import find_bounds, find_steps
from synth.fitting.transformer import fit_transformer
from synth.seeds import derive_rng
from synth.spec.settings import TokenSettings
from synth.tables.related.database import Database, places, sibling_sets
from synth.transform.related.catalog import Catalog
from synth.transform.related.recipe import Recipe, count_key, link_key
from synth.transform.relations.base import column_of
from synth.transform.tokens import TokenEncoder


def fit_recipes(
    database: Database, decisions: DatabaseDecisions, whole: Database | None = None
) -> dict[str, Recipe]:
    """No made-up key equals one in `whole`, the source of which `database` is a part."""
    families, spec = decisions.families(database), decisions.spec
    plain = {name: _plain(database, decisions, name, families[name], whole) for name in families}
    reals = real_rows(database, decisions, plain)
    settings, recipes = spec.settings, {}
    assert isinstance(settings, TokenSettings)
    for name, real in reals.items():
        recipe = _with_steps(real, _ties(real) if spec.relations else {})
        recipes[name] = _with_tokens(real, recipe, settings, derive_rng(spec.seed, "recipe", name))
    return _with_totals(reals, recipes) if spec.relations else recipes


def real_rows(
    database: Database,
    decisions: DatabaseDecisions,
    recipes: Mapping[str, Recipe],
    families: Mapping[str, np.ndarray] | None = None,
) -> dict[str, RealRows]:
    graph, families = decisions.graph, families or decisions.families(database)
    frames = {
        name: recipe.transformer.read(own_columns(graph, name, database.tables[name], None))
        for name, recipe in recipes.items()
    }
    catalogs = {n: Catalog.of(database.tables[n], graph.tables[n].key) for n in graph.public}
    least = decisions.spec.protection.min_rows
    return {
        n: RealRows(n, database, recipes, frames, catalogs, families[n], least) for n in recipes
    }


def _plain(
    database: Database,
    decisions: DatabaseDecisions,
    name: str,
    families: np.ndarray,
    whole: Database | None,
) -> Recipe:
    graph, table, owners = decisions.graph, database.tables[name], database.owners[name]
    if not len(table):
        raise InputError(f"{name} has no rows left to learn from. Leave it out.")
    spec, own = table_spec(decisions.spec, graph, name), own_columns(graph, name, table, families)
    transformer = fit_transformer(own, spec, decisions.tables[name], whole and whole.tables[name])
    order, fresh = graph.tables[name].order, graph.fresh_column(name)
    roots, is_loose = len(database.tables[graph.root]), owners < 0
    has_loose = (
        graph.owner(name) is None or len(set(families[is_loose])) >= spec.protection.min_rows
    )
    recipe = Recipe(
        transformer=transformer,
        order=None if order == fresh else order,
        counts=[count_key(link) for link in counted_links(graph, name)],
        has_siblings=bool(places(sibling_sets(graph, database.owners, name)).any()),
        loose=is_loose.sum() * has_loose / roots,
        size=len(table) / roots,
    )
    if recipe.order and recipe.order not in recipe.scales:
        raise InputError(f"{name}: the order {order!r} must be a number or a time.")
    return recipe


def _ties(real: RealRows) -> dict[str, Any]:
    counters, copies = ties.find_counters(real), ties.find_copies(real)
    fixed = {tie.column for tie in (*counters, *copies)}
    running = ties.find_running(real, fixed | {real.recipe.order or ""})
    bounds = [bound for bound in find_bounds(real) if bound.column not in fixed]
    return {"counters": counters, "copies": copies, "running": running, "bounds": bounds}


def _with_steps(real: RealRows, found: dict[str, Any]) -> Recipe:
    tied = real.recipe.changed(**found)
    links = [ties.side_link(real, link) for link in real.database.graph.side_links(real.name)]
    steps = find_steps(real, tied.bounds, tied.worked_out)
    return tied.changed(steps=steps, links=links, recurring=find_recurring(real, tied))


def _with_tokens(
    real: RealRows, recipe: Recipe, settings: TokenSettings, rng: np.random.Generator
) -> Recipe:
    parts = tied_parts(real, recipe)
    real.frame.update(parts)
    recipe = recipe.changed(extra={k: _tokens(real, v, settings) for k, v in parts.items()})
    if not recipe.has_siblings:
        return recipe
    stepped = {step.column for step in recipe.steps}
    keys = [*recipe.transformer.encoders, *(link_key(side.link) for side in recipe.links)]
    keys = [key for key in keys if column_of(key) not in recipe.worked_out]
    sizes = {key: len(recipe.encoders[key].counts) for key in keys}
    wide = [key for key in keys if sizes[key] > MOST_KIND_TOKENS and column_of(key) not in stepped]
    narrow = [key for key in keys if sizes[key] <= MOST_KIND_TOKENS]
    codes = {key: recipe.encoders[key].encode(real.frame[key], rng)[0] for key in wide + narrow}
    recipe = recipe.changed(kinds=find_kinds(real, recipe, codes))
    twins = twin_rows(real, recipe, rng)
    recipe = recipe.changed(echoes=[key for key in wide if is_echoed(real, key, twins)])
    echoes = {
        key: _tokens(real, values, settings, is_ordered=False)
        for key, values in echo_parts(real, recipe, rng).items()
    }
    return recipe.changed(extra=recipe.extra | echoes)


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


def _with_totals(reals: Mapping[str, RealRows], recipes: dict[str, Recipe]) -> dict[str, Recipe]:
    for name, real in reals.items():
        recipe, owned = recipes[name], real.database.graph.owned(name)
        copied = [copy for other in recipes.values() for copy in other.copies if copy.table == name]
        fixed = {*recipe.worked_out, *(copy.source for copy in copied), recipe.order or ""}
        fixed |= {running.amount for running in recipe.running}
        found = [total for child in owned for total in ties.find_totals(real, reals[child], fixed)]
        recipes[name] = recipe.changed(totals=list({one.column: one for one in found}.values()))
    return recipes
