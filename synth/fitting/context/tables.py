"""Fit each private table: its transformer, then all that it takes from other rows."""

from collections.abc import Collection, Mapping

import numpy as np

from synth.columns.values import State, Values
from synth.constraints.alignment import Alignment
from synth.constraints.balances import Balance
from synth.constraints.base import Constraint, Formula
from synth.constraints.finding import find_across_rows
from synth.constraints.joined_exclusions import find_exclusions_across
from synth.constraints.joined_rules import joined_constraints
from synth.constraints.plan import RuleConstraint
from synth.constraints.usual_copies import find_usual_copies
from synth.context.joined import Rows
from synth.context.keys import Join, To, column_of
from synth.context.public_table import PublicTable
from synth.dataset.tables import Dataset, places, sibling_sets
from synth.encoding.tokens import TokenEncoder
from synth.errors import InputError
from synth.fitted.table import FittedTable, count_key, link_key
from synth.fitting.building.tokens import build_tokens
from synth.fitting.context.copied_ids import with_copies_avoided
from synth.fitting.context.number_steps import find_number_steps
from synth.fitting.context.parts import alike_rows, counted_links, extra_parts, repeat_parts
from synth.fitting.context.real_rows import RealRows
from synth.fitting.context.recurring import find_recurring
from synth.fitting.context.repeats import (
    MAX_KIND_TOKENS,
    MAX_LEARNED_REPEATS,
    find_kinds,
    is_repeated,
    is_seldom_seen_repeated,
)
from synth.fitting.context.seasons import find_seasons
from synth.fitting.context.second_parents import parent_exclusions, side_link
from synth.fitting.context.siblings import find_alignments, related_siblings
from synth.fitting.context.steps import find_steps
from synth.fitting.context.totals import totals_by_table
from synth.fitting.context.unique_sets import find_unique_sets
from synth.fitting.counted.histograms import fit_histogram
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.namesakes import with_namesakes
from synth.fitting.problems import Problems
from synth.fitting.table_inputs import own_columns, table_spec
from synth.fitting.transformer import fit_transformer
from synth.seeds import derive_rng
from synth.spec.settings import TokenSettings


def fit_tables(
    dataset: Dataset, decisions: DatasetDecisions, whole: Dataset | None = None
) -> dict[str, FittedTable]:
    """No made-up key equals one in `whole`, the source of which `dataset` is a part."""
    families, spec = decisions.families(dataset), decisions.spec
    plain, problems = {}, Problems()
    for name in families:
        with problems.of(name):
            plain[name] = _plain(dataset, decisions, name, families, whole)
    problems.check()
    reals = real_rows(dataset, decisions, plain)
    related = related_siblings(reals)
    totals = totals_by_table(reals, related) if spec.relations else {name: {} for name in reals}
    # A formula within the row may have taken a total, as a net from a gross. Forbid that and refit.
    if misread := [n for n in reals if not all(map(reals[n].can_set, totals[n]))]:
        for name in misread:
            plain[name] = _plain(dataset, decisions, name, families, whole, totals[name])
        reals = real_rows(dataset, decisions, plain)
    alignments = find_alignments(reals, related) if spec.relations else []
    settings, fitted_tables = spec.settings, dict[str, FittedTable]()
    assert isinstance(settings, TokenSettings)
    for name, real in reals.items():
        unsettled = _unsettled(real, totals[name], fitted_tables)
        declared = joined_constraints(real, decisions.folding.joined_rules.get(name, []))
        fitted = _with_context(real, declared, unsettled, find_relations=spec.relations)
        fitted = _with_siblings(name, fitted, related[name], alignments)
        if spec.relations:
            fitted = _with_childless(real, fitted, unsettled, alignments)
        fitted = _with_tokens(real, fitted, settings, derive_rng(spec.seed, "tokens", name))
        taken = {*fitted.worked_out, fitted.order}
        kept = [total for total in totals[name].values() if total.column not in taken]
        fitted = fitted.changed(constraints=[*fitted.constraints, *kept])
        if spec.relations:
            fitted = fitted.changed(unique_sets=find_unique_sets(real, fitted))
        fitted_tables[name] = _with_exact_amounts(fitted)
    return with_copies_avoided(fitted_tables, whole or dataset)


def _with_exact_amounts(fitted: FittedTable) -> FittedTable:
    """A total or a balance is an amount, and would no longer add up if its value were moved."""
    columns, exact = fitted.transformer.columns, fitted.worked_out
    exact |= {one.sources[1] for one in fitted.constraints if isinstance(one, Balance)}
    kept = {name: one for name, one in columns.avoidances.items() if name not in exact}
    return fitted.with_avoidances(kept)


def real_rows(
    dataset: Dataset,
    decisions: DatasetDecisions,
    fitted_tables: Mapping[str, FittedTable],
    families: Mapping[str, np.ndarray] | None = None,
) -> dict[str, RealRows]:
    graph, families = decisions.graph, families or decisions.families(dataset)
    dataset = dataset.as_shown()
    rows = {
        name: Rows(dataset.owners[name], fitted.transformer.read(own_columns(dataset, name, None)))
        for name, fitted in fitted_tables.items()
    }
    public_tables = {n: PublicTable.of(graph, dataset.tables, n) for n in graph.public}
    columns = {name: fitted.transformer.columns for name, fitted in fitted_tables.items()}
    supports = {n: {c: fitted_tables[n].support(c) for c in columns[n].formats} for n in columns}
    return {
        name: RealRows(
            graph,
            name,
            rows,
            dataset.parents,
            dataset.tables,
            columns=columns,
            rewrites=fitted.transformer.plan.by_column,
            all_supports=supports,
            families=families[name],
            min_rows=decisions.spec.protection.min_rows,
            dataset=dataset,
            fitted_tables=fitted_tables,
            public_tables=public_tables,
        )
        for name, fitted in fitted_tables.items()
    }


def _plain(
    dataset: Dataset,
    decisions: DatasetDecisions,
    name: str,
    families: Mapping[str, np.ndarray],
    whole: Dataset | None,
    worked_out: Collection[str] = (),
) -> FittedTable:
    graph, table, owners = decisions.graph, dataset.tables[name], dataset.owners[name]
    if not len(table):
        raise InputError("No rows are left to learn from. Leave the table out.")
    spec, own = table_spec(decisions.spec, graph, name), own_columns(dataset, name, families)
    decided = decisions.tables[name]
    marked = [
        t.model_copy(update={"is_worked_out": t.name in worked_out}) for t in decided.treatments
    ]
    decided = decided.model_copy(update={"treatments": marked})
    avoided = whole and with_namesakes(whole.tables, decisions, name)
    # Scoring gives no whole source. It may fit a mere part, whose losses are not the release's.
    transformer = fit_transformer(own, spec, decided, avoided, warn=whole is not None)
    order, fresh = graph.tables[name].order, graph.fresh_column(name)
    roots, is_loose = len(dataset.tables[graph.root]), owners < 0
    loose_families = len(set(families[name][is_loose]))
    has_loose = graph.owner(name) is None or loose_families >= spec.protection.min_rows
    fitted = FittedTable(
        transformer=transformer,
        order=None if order == fresh else order,
        counts=[count_key(link) for link in counted_links(graph, name)],
        has_siblings=bool(places(sibling_sets(graph, dataset.owners, name)).any()),
        loose=is_loose.sum() * has_loose / roots,
        size=len(table) / roots,
    )
    if name == graph.root and fitted.counts:
        _check_families(len(set(families[name])), spec.protection.min_rows)
    if fitted.order and fitted.order not in fitted.scales:
        raise InputError(f"the order {order!r} must be a number or a time.")
    return fitted


def _check_families(count: int, min_rows: int) -> None:
    if count < min_rows:
        raise InputError(
            f"The rows to learn from are those of {count} {'person' if count == 1 else 'people'}, "
            f"and nothing is kept that fewer than {min_rows} hold (protection.min_rows), not even "
            "how many rows a person has. Add people. If it is one long series that tells of "
            "nobody, cut it into stretches, such as months, and make each a history."
        )


def _with_siblings(
    name: str, fitted: FittedTable, related: list[str], alignments: list[Alignment]
) -> FittedTable:
    own = [one for one in alignments if name in (one.leader, one.follower)]
    counts = [*fitted.counts, *(one.count_key for one in own if one.leader == name)]
    return fitted.changed(related=related, alignments=own, counts=counts)


def _with_childless(
    real: RealRows, fitted: FittedTable, unsettled: set[str], alignments: list[Alignment]
) -> FittedTable:
    """With the values that always have children, or never: a cancelled order has no payment. How
    many rows a follower has is for its leader to say."""
    led = {one.follower for one in alignments}
    joins = [Join(To.CHILDREN, child) for child in real.graph.owned(real.name) if child not in led]
    skipped = unsettled | real.dependents(fitted.worked_out)
    found = find_exclusions_across(real, joins, skipped) if joins else []
    return fitted.changed(constraints=[*fitted.constraints, *found])


def _unsettled(
    real: RealRows, totals: Collection[str], above: Mapping[str, FittedTable]
) -> set[str]:
    """The keys whose values may still change after the row is drawn. A time that is a child's
    hardly does, since the children keep to its side."""
    times = {name for name, scale in real.scales.items() if scale.is_instant}
    keys = real.dependents(set(totals) - times)
    for join in real.ancestors:
        fitted = above[join.table]
        plan, formats = fitted.transformer.plan, fitted.transformer.columns.formats
        later = fitted.worked_out if fitted.derived_columns else set()
        keys |= {join.key(c) for c in formats if any(plan.depends(c, on) for on in later)}
    return keys


def _with_context(
    real: RealRows, declared: list[RuleConstraint], unsettled: set[str], *, find_relations: bool
) -> FittedTable:
    found = find_across_rows(real, real.fitted.order, unsettled) if find_relations else []
    found = [
        *declared,
        *(one for one in found if not any(_is_settled_by(one, rule) for rule in declared)),
    ]
    links = [side_link(real, link) for link in real.graph.side_links(real.name)]
    if find_relations:
        found += [one for side in links for one in parent_exclusions(real, side)]
    fitted = real.fitted.changed(constraints=found, links=links)
    fitted = fitted.changed(steps=find_steps(real, fitted), recurring=find_recurring(real, fitted))
    if find_relations:
        taken = {*unsettled, *fitted.worked_out, *(step.column for step in fitted.steps)}
        fitted = fitted.changed(usual_copies=find_usual_copies(real, taken))
    return fitted.changed(number_steps=find_number_steps(real, fitted))


def _is_settled_by(found: Constraint, rule: Constraint) -> bool:
    if isinstance(found, Formula) and isinstance(rule, Formula):
        return found.column == rule.column
    return type(found) is type(rule) and found.subjects == rule.subjects


def _with_tokens(
    real: RealRows, fitted: FittedTable, settings: TokenSettings, rng: np.random.Generator
) -> FittedTable:
    parts = extra_parts(real, fitted)
    real.frame.update(parts)
    fitted = fitted.changed(extra={k: _tokens(real, v, settings) for k, v in parts.items()})
    if not fitted.has_siblings:
        return fitted
    stepped = {step.column for step in fitted.steps} | {one.column for one in fitted.number_steps}
    stepped |= {copy.column for copy in fitted.usual_copies}
    keys = [*fitted.transformer.encoders, *(link_key(side.link) for side in fitted.links)]
    keys = [key for key in keys if column_of(key) not in fitted.worked_out]
    sizes = {key: len(fitted.encoders[key].counts) for key in keys}
    wide = [key for key in keys if sizes[key] > MAX_KIND_TOKENS and column_of(key) not in stepped]
    narrow = [key for key in keys if sizes[key] <= MAX_KIND_TOKENS]
    codes = {key: fitted.encoders[key].encode(real.frame[key], rng)[0] for key in wide + narrow}
    ordered = {key: codes[key] for key in wide if fitted.encoders[key].is_ordered}
    ordered |= {
        one.key: fitted.encoders[one.key].encode(parts[one.key], rng)[0]
        for one in fitted.number_steps
    }
    kinds, seasons = find_kinds(real, fitted, codes), find_seasons(real, ordered)
    fitted = fitted.changed(kinds=kinds, seasons=seasons)
    last_alike = alike_rows(real, fitted, rng)
    free = [key for key in narrow if key not in kinds and column_of(key) not in stepped]
    many = wide + [key for key in free if sizes[key] > MAX_LEARNED_REPEATS]
    repeated = [key for key in many if is_repeated(real, key, last_alike)]
    free = [key for key in free if key not in repeated]
    repeated += [key for key in free if is_seldom_seen_repeated(real, key, sizes[key])]
    fitted = fitted.changed(repeats=repeated)
    repeats = {
        key: _tokens(real, values, settings, is_ordered=False)
        for key, values in repeat_parts(real, fitted, rng).items()
    }
    return fitted.changed(extra=fitted.extra | repeats)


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
