"""The page that goes out with a release. It holds names, types and scores, and reads no rows."""

from collections.abc import Iterator, Sequence

from synth.columns.writers import min_writers
from synth.dataset.folding import ROWS
from synth.encoding.forms.stand_ins import StandIns
from synth.fitting.decisions import DatasetDecisions
from synth.gate import Verdict
from synth.metrics.figures import ColumnScore, Figure, PairScore
from synth.metrics.scores import Scorecard
from synth.privacy.spending import Charge
from synth.release.manifest import Column, Manifest
from synth.release.reports.answers import answers
from synth.release.reports.guarantee import spending
from synth.release.reports.pages import render
from synth.release.reports.schema_map import schema_map
from synth.spec.columns import Fake, Role

WEAK_SHAPE = 0.03
"""A column is named as weak if its error is this far past sampling noise."""
WEAK_PAIR = 0.1
"""So is a pair whose Cramer's V is this much further off than noise."""
WEAK_EFFICACY = 0.05
WEAK_DEPENDENCE = 0.2
DETECTABLE = 0.7


def render_card(
    release: Manifest,
    decisions: DatasetDecisions,
    scores: Scorecard,
    verdict: Verdict,
    relations: Sequence[str],
    charges: Sequence[Charge] = (),
    scored_in: str | None = None,
) -> str:
    """Under epsilon, `decisions` are the private model's own. The scores and the checks read real
    rows, so the template is then never handed them. `scored_in` is the release that they are of."""
    assert release.privacy or not decisions.spec.protection.epsilon
    schemas = {name: table.columns for name, table in (release.tables or {}).items()}
    return render(
        "card.html",
        release=release,
        decisions=decisions,
        map=schema_map(decisions.graph),
        tables={
            name: list(_treated(name, columns, decisions))
            for name, columns in (schemas or {ROWS: release.columns}).items()
        },
        relations=relations,
        scored_in=scored_in if scored_in != release.release_id else None,
        loosened=verdict.loosened,
        budget=release.privacy and spending(release.privacy, decisions, charges),
        found=None if release.privacy else _findings(decisions, scores, verdict),
    )


def _treated(
    table: str, columns: Sequence[Column], decisions: DatasetDecisions
) -> Iterator[tuple[Column, str]]:
    """What became of each source column in a word, or of each field if it is a struct."""
    if table in decisions.graph.small:
        said = decisions.spec.tables[table].columns
        public = [name for name, own in said.items() if own.public]
        yield from ((one, "made up" + ", public" * (one.name in public)) for one in columns)
        return
    if table in decisions.graph.public:
        said = decisions.spec.tables[table].columns
        made_up = [name for name, own in said.items() if not own.public and (own.role or own.fake)]
        yield from ((one, "made up" if one.name in made_up else "real") for one in columns)
        return
    decided = decisions.of_source(table)
    for column in columns:
        parts = decided.forms.typed_names(column.name)
        own = [one for one in decided.released if one.name in parts]
        if column.name in decisions.folding.nested(table):
            own = decisions.within(table, column.name) or own
        words = [
            "learned"
            if one.role.is_modelled
            else "blanked"
            if one.fake == Fake.BLANK
            else "learned as free text"
            if one.role == Role.PROSE
            else "made up"
            for one in own
        ]
        if any(isinstance(one, StandIns) and one.name in parts for one in decided.forms.steps):
            words.append("rare ones made up")
        yield column, ", ".join(dict.fromkeys(words)) + ", public" * (column.name in decided.public)


def _findings(
    decisions: DatasetDecisions, scores: Scorecard, verdict: Verdict
) -> dict[str, object]:
    """What the rows are good for and weak at. Of several tables, the worst one's figure stands."""

    def named(table: str | None, column: str) -> str:
        return f"{table}.{column}" if decisions.spec.tables else column

    cards = scores.by_table
    treatments = {
        named(table, one.name): one
        for table in (*decisions.private, *decisions.graph.small)
        for one in decisions.of_source(table).released
    }
    fields = {
        named(table, one.name): one
        for table, own in decisions.tables.items()
        for one in own.released
    }
    lists = [named(t, column) for t in decisions.private for column in decisions.folding.nested(t)]
    columns = {
        named(table, column.name): column
        for table, card in cards.items()
        for column in card.columns
        if column.role.is_modelled
    }
    weak = [(name, one.shape.value) for name, one in columns.items() if _is_weak(one)]
    pairs = [
        (_weakness(pair, card), named(table, pair.left), named(table, pair.right))
        for table, card in cards.items()
        for pair in card.pairs
    ]
    fidelities = [card.fidelity for card in cards.values() if card.fidelity]
    lost = _worst([one.lost_dependence for one in fidelities])
    detection = _worst([one.detection for one in (scores.fidelity, *fidelities) if one])
    efficacy = next((card.efficacy for card in cards.values() if card.efficacy), None)
    return {
        "scores": scores,
        "answers": answers(verdict, decisions),
        "warnings": verdict.warnings,
        "public": [name for name, one in treatments.items() if one.is_public],
        "made_up": [
            name
            for name, one in treatments.items()
            if one.fake and one.role != Role.PROSE and name not in lists
        ],
        "prose": [name for name, one in fields.items() if one.role == Role.PROSE],
        "unshared": [name for name, one in fields.items() if one.is_unshared],
        "writers": min_writers(decisions.spec.protection.min_rows),
        "errors": {name: column.shape.value for name, column in columns.items()},
        "shape": len(weak) < len(columns) / 2 and _worst([one.shape for one in fidelities]),
        "weak_columns": sorted(weak, key=lambda one: -one[1]),
        "weak_pairs": [names for gap, *names in sorted(pairs, reverse=True) if gap > 0],
        "kept_dependence": lost and lost.value <= WEAK_DEPENDENCE and 1 - lost.value,
        "efficacy": efficacy,
        "predicts": efficacy and _predicts(efficacy.mean),
        "detection": detection and detection.value > DETECTABLE and detection.value,
    }


def _worst(figures: Sequence[Figure | None]) -> Figure | None:
    return max(filter(None, figures), key=lambda one: one.value, default=None)


def _predicts(score: Figure) -> bool:
    # Matching real rows is no use where they predict nothing either.
    return score.value >= max((score.real or 0) - WEAK_EFFICACY, WEAK_EFFICACY)


def _is_weak(column: ColumnScore) -> bool:
    return column.shape.value > (column.shape.chance or 0) + WEAK_SHAPE


def _weakness(pair: PairScore, scores: Scorecard) -> float:
    """Above 0 for a weak pair."""
    noise = 3 / min(scores.rows.train, scores.rows.synthetic) ** 0.5
    return abs(pair.association - pair.real_association) - WEAK_PAIR - noise
