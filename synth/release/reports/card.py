"""The page that goes out with a release. It holds names, types and scores, and reads no rows."""

from collections.abc import Sequence

from synth.gate import Verdict
from synth.metrics.figures import ColumnScore, Figure, PairScore
from synth.metrics.scorecard import Scorecard
from synth.release.manifest import Manifest
from synth.release.reports.answers import answers
from synth.release.reports.pages import render
from synth.spec.columns import Fake
from synth.transform.decisions import Decisions

WEAK_SHAPE = 0.03
"""A column is named as weak if its error is this far past sampling noise."""
WEAK_PAIR = 0.1
"""So is a pair whose Cramer's V is this much further off than noise."""
WEAK_EFFICACY = 0.05
WEAK_DEPENDENCE = 0.2
DETECTABLE = 0.7


def render_card(
    release: Manifest,
    decisions: Decisions,
    scores: Scorecard,
    relations: Sequence[str],
    verdict: Verdict,
) -> str:
    fidelity, efficacy = scores.fidelity, scores.efficacy
    lost = fidelity and fidelity.lost_dependence
    return render(
        "card.html",
        release=release,
        scores=scores,
        relations=relations,
        answers=answers(verdict, decisions),
        warnings=verdict.warnings,
        public=decisions.public,
        min_rows=decisions.min_rows,
        values={column.name: what_became_of(column.name, decisions) for column in release.columns},
        made_up=[treatment.name for treatment in decisions.released if treatment.fake],
        errors={column.name: column.shape.value for column in scores.columns},
        weak_columns=_weak_columns(scores.columns),
        weak_pairs=_weak_pairs(scores.pairs, min(scores.rows.train, scores.rows.synthetic)),
        keeps_dependence=lost and lost.value <= WEAK_DEPENDENCE,
        predicts=efficacy and _predicts(efficacy.mean),
        is_detectable=fidelity and fidelity.detection.value > DETECTABLE,
    )


def what_became_of(name: str, decisions: Decisions) -> str:
    """In a word for a source column, or for each field if it is a struct."""
    parts = decisions.forms.typed_names(name)
    words = (
        "learned" if one.role.is_modelled else "blanked" if one.fake == Fake.BLANK else "made up"
        for one in decisions.released
        if one.name in parts
    )
    return ", ".join(dict.fromkeys(words))


def _predicts(score: Figure) -> bool:
    # Matching real rows is no use where they predict nothing either.
    return score.value >= max((score.real or 0) - WEAK_EFFICACY, WEAK_EFFICACY)


def _weak_columns(columns: Sequence[ColumnScore]) -> list[ColumnScore]:
    weak = (c for c in columns if c.shape.value > (c.shape.chance or 0) + WEAK_SHAPE)
    return sorted(weak, key=lambda column: -column.shape.value)


def _weak_pairs(pairs: Sequence[PairScore], rows: int) -> list[PairScore]:
    def gap(pair: PairScore) -> float:
        return abs(pair.association - pair.real_association)

    most = WEAK_PAIR + 3 / rows**0.5
    return sorted((pair for pair in pairs if gap(pair) > most), key=gap, reverse=True)
