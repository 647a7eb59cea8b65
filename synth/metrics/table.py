"""Every score of one table."""

import hashlib
from collections.abc import Mapping

import pyarrow as pa

from synth.fitted.decisions import Decisions
from synth.metrics.effects import effects
from synth.metrics.efficacy import efficacy
from synth.metrics.figures import ColumnScore, Rows
from synth.metrics.inputs import Inputs
from synth.metrics.leaks.attacks import Attacks
from synth.metrics.leaks.identifiers import Identifiers
from synth.metrics.leaks.labels import extremes_in_labels
from synth.metrics.leaks.own_values import OwnValues
from synth.metrics.learned import Learned
from synth.metrics.likelihood import likelihood
from synth.metrics.made_up import score_made_up
from synth.metrics.overlap import second_thread
from synth.metrics.relations import broken_relations
from synth.metrics.scores import Scorecard
from synth.metrics.subsets import Tables
from synth.metrics.target import Target, find_target
from synth.spec.columns import ColumnSpec

MIN_ROWS = 10
NO_TARGET = "a table has no rows with a target"
SHARED_ROWS = "the holdout repeats training rows. Give real rows that the model never saw"
SHARED_PEOPLE = (
    ", since by {} the holdout's other people are in train too. Split the rows by person, or set "
    "protection.person to false"
)


def score_table(
    tables: Tables,
    decisions: Decisions,
    columns: Mapping[str, ColumnSpec],
    target: str | None,
    seed: int,
    *,
    is_flat: bool = False,
) -> Scorecard:
    """`columns` say which are sensitive. `is_flat` is for a table that is the whole dataset."""
    rows = Rows(**dict(zip(tables._fields, map(len, tables), strict=True)))
    inputs = Inputs.of(tables, decisions, seed)
    if min(sizes := [len(table) for table in inputs.victims]) < MIN_ROWS:
        unit = "people" if decisions.person else "rows"
        reason = f"train, holdout and synthetic each need {MIN_ROWS} {unit}, and have {sizes}"
        if inputs.apart is not inputs.whole:
            reason += SHARED_PEOPLE.format(", ".join(map(repr, decisions.person)))
        return Scorecard(rows=rows, unscored={"all scores": reason})
    goal = None if target is None else find_target(inputs.whole.tables.train, target, decisions)
    made_up = [score_made_up(one, inputs) for one in decisions.released if not one.role.is_modelled]
    card = Scorecard(
        rows=rows,
        columns=made_up,
        basis=_basis(decisions),
        is_noisy=bool(decisions.noise),
        keeps_rare_values=decisions.min_rows == 1,
        has_no_person=decisions.protection.person is False,
    )
    if len(made_up) < len(decisions.released):
        sensitive = {name for name, column in columns.items() if column.sensitive}
        card = _with_learned(card, inputs, sensitive, goal, is_flat)
    return _with_identifiers(card, inputs, tables.synthetic) if card.columns else card


def _with_learned(
    card: Scorecard, inputs: Inputs, sensitive: set[str], goal: Target | None, is_flat: bool
) -> Scorecard:
    learned = Learned(inputs)
    attacks = Attacks(inputs, learned.features, learned.matrices)
    with second_thread() as beside:
        attacked = beside.submit(attacks.privacy)
        regressions = goal and beside.submit(effects, goal, learned.features, inputs)
        broken = beside.submit(broken_relations, inputs, is_flat)
        columns = [
            one.model_copy(update={"inference": attacks.inference(one.name, one.role)})
            if one.name in sensitive
            else one
            for one in learned.columns()
        ]
        fidelity = learned.fidelity(columns)
        useful = goal and efficacy(goal, learned.features, inputs.whole.tables, learned.model_seed)
        # Whichever thread is free first takes the last piece.
        relations = broken_relations(inputs, is_flat) if broken.cancel() else broken.result()
        privacy, found = attacked.result(), regressions and regressions.result()
    by_name = {column.name: column for column in [*card.columns, *columns]}
    unscored = {"efficacy": NO_TARGET} if goal and not useful else {}
    parts = {
        "columns": [by_name[one.name] for one in inputs.decisions.released],
        "pairs": learned.links.pairs,
        "relations": relations,
        "fidelity": fidelity,
        "likelihood": likelihood(learned.features, learned.matrices),
        "efficacy": useful,
        "effects": found,
        "privacy": privacy,
        "unscored": unscored | ({} if privacy else {"privacy": SHARED_ROWS}),
    }
    return card.model_copy(update=parts)


def _with_identifiers(card: Scorecard, inputs: Inputs, as_written: pa.Table) -> Scorecard:
    identifiers, own_values = Identifiers(inputs), OwnValues(inputs).figures()
    train, decisions = inputs.whole.tables.train, inputs.decisions

    def with_leaks(column: ColumnScore) -> ColumnScore:
        name, own = column.name, own_values.get(column.name)
        written = decisions.forms.source_name(name)
        if not own and written in as_written.column_names and name not in decisions.public:
            own = extremes_in_labels(as_written[written], train, decisions.min_rows)
        real = identifiers.in_column(name) if column.role.is_modelled else None
        return column.model_copy(update={"real_values": real, "own_values": own})

    columns = list(map(with_leaks, card.columns))
    shared = 1 - len(inputs.apart.tables.holdout) / len(inputs.whole.tables.holdout)
    parts = {"columns": columns, "copied_groups": identifiers.in_groups(), "shared_holdout": shared}
    return card.model_copy(update=parts)


def _basis(decisions: Decisions) -> str:
    words = [(one.name, one.word) for one in decisions.treatments]
    protection = decisions.protection.model_dump_json(exclude_defaults=True)
    return hashlib.sha256(repr([words, protection, decisions.person]).encode()).hexdigest()[:16]
