"""Which of a scorecard's figures answers which question."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from synth.dataset.unfolding import ROW_KEY_END, row_key
from synth.gate.check import Check
from synth.gate.questions import Question
from synth.gate.regression import regressions
from synth.gate.terms import Terms
from synth.metrics.figures import ColumnScore, Figure, Kind, LinkScore
from synth.metrics.scores import Scorecard
from synth.spec.gate import Key

MAX_WITHHELD = 0.5
# The usual tolerances across rows, which are not those within one.
SHAPE_ERROR = 0.1
DEPENDENCE_LOSS = 0.5
_LINKS: dict[Kind, tuple[Question, float | None]] = {
    "broken keys": (Question.BROKEN_KEYS, None),
    "broken rule": (Question.BROKEN_RULE, None),
    "backward steps": (Question.BACKWARD_STEPS, None),
    "broken link": (Question.BROKEN_LINK, None),
    "shape": (Question.LINK_SHAPE, SHAPE_ERROR),
    "second parent": (Question.SECOND_PARENT, SHAPE_ERROR),
    "lost dependence": (Question.LINK_DEPENDENCE, DEPENDENCE_LOSS),
}
"""Each kind's question, and its usual tolerance."""
ACROSS_ROWS = {Question.FAMILY_DETECTION, *(question for question, *_ in _LINKS.values())}
OF_ADDED_ROWS = {
    Question.ADDED_COPIES,
    Question.ADDED_NEAR_COPIES,
    Question.ADDED_MEMBERSHIP,
    Question.NEWCOMERS,
    Question.REPLAYED_VALUES,
}
"""In a release that carries rows, these read only the new ones."""


def source_rows(count: int, terms: Terms) -> Check:
    return terms.at_least(Question.SOURCE_ROWS, Figure(value=count), terms.policy.min_rows)


def leaks(scores: Scorecard, terms: Terms) -> Iterator[Check]:
    """With the checks that their scores are there."""
    for table, card in scores.by_table.items():
        yield from _evidence(card, replace(terms, table=table))
        yield from _table_leaks(card, replace(terms, table=table))
    if scores.has_families:
        yield from _family_leaks(scores, terms)
    for one in (one for one in scores.contents if one.copied):
        own = replace(terms, table=one.table)
        yield own.at_most(Question.COPIED_CONTENTS, one.copied, [one.name])


def faults(scores: Scorecard, live: Scorecard | None, terms: Terms) -> Iterator[Check]:
    for table, card in scores.by_table.items():
        own = replace(terms, table=table, is_noisy=card.is_noisy)
        yield from _table_faults(card, own)
        yield from regressions(card, live and live.by_table.get(table), own)
    if scores.has_families and scores.fidelity:
        yield terms.at_most(Question.FAMILY_DETECTION, scores.fidelity.detection)
    for one in (one for one in scores.contents if one.invalid):
        own = replace(terms, table=one.table)
        yield own.at_most(Question.INVALID_JSON, one.invalid, [one.name])
    for link in scores.links:
        (question, usual), own = _LINKS[link.kind], replace(terms, table=link.table)
        words = {"check": link.name, "about": link.words}
        yield own.at_most(question, link.figure, _columns_of(link), usual, **words)


def efficacy(scores: Scorecard, terms: Terms) -> Iterator[Check]:
    cards, loss = scores.by_table.values(), terms.policy.max_efficacy_loss
    means = [card.efficacy.mean for card in cards if card.efficacy]
    for mean in means:
        limit = None if loss is None else (mean.real or 0.0) - loss
        yield terms.at_least(Question.EFFICACY, mean, limit)
    if means:
        return
    if loss is None or any(card.unscored for card in cards):
        yield terms.at_least(Question.EFFICACY, None, None)
    else:
        remedy = "Name a target, or leave max_efficacy_loss out."
        yield terms.missing(Question.EFFICACY, remedy=remedy)


def _columns_of(link: LinkScore) -> list[str]:
    """Less the key by which a list's items point at their row, which no reader has heard of."""
    names = (name.removesuffix(f".{row_key(link.table)}") for name in link.columns)
    return [name for name in names if not name.endswith(ROW_KEY_END)]


def _evidence(scores: Scorecard, terms: Terms) -> Iterator[Check]:
    """Whether the scores are all there, and their holdout is a fair baseline."""
    for part, reason in scores.unscored.items():
        yield terms.missing(Question.MISSING_SCORE, check=part, about=reason)
    is_learned = not scores.columns or any(column.role.is_modelled for column in scores.columns)
    if is_learned and not scores.unscored:
        for part in ("fidelity", "likelihood", "privacy"):
            if getattr(scores, part) is None:
                yield terms.missing(Question.MISSING_SCORE, check=part)
    if scores.shared_holdout:
        yield terms.at_most(Question.SHARED_HOLDOUT, Figure(value=scores.shared_holdout))


def _table_leaks(scores: Scorecard, terms: Terms) -> Iterator[Check]:
    if privacy := scores.privacy:
        yield terms.at_most(Question.COPIED_ROWS, privacy.unique_copies)
        yield terms.at_most(Question.NEAR_COPIES, privacy.near_copies)
        if privacy.favoured_people:
            yield terms.at_most(Question.FAVOURED_PEOPLE, privacy.favoured_people)
        yield terms.at_most(Question.MEMBERSHIP_BY_DISTANCE, privacy.membership_distance.auc)
        yield terms.at_most(Question.MEMBERSHIP_BY_DENSITY, privacy.membership_density.auc)
        yield terms.at_most(Question.SINGLING_OUT, privacy.singling_out)
        for one in privacy.repeated_records:
            yield terms.at_most(Question.REPEATED_RECORDS, one.figure, one.columns)
    if added := scores.difference:
        yield terms.at_most(Question.ADDED_COPIES, added.copies)
        yield terms.at_most(Question.ADDED_NEAR_COPIES, added.near_copies)
        yield terms.at_most(Question.ADDED_MEMBERSHIP, added.membership)
        yield terms.at_most(Question.NEWCOMERS, added.newcomers)
    if scores.keeps_rare_values:
        yield terms.off(Question.REAL_VALUES)
    if scores.keeps_rare_values or scores.has_no_person:
        yield terms.off(Question.PERSONAL_VALUES)
    for one in scores.copied_groups:
        yield terms.at_most(Question.COPIED_COLUMNS, one.figure, one.columns)
    for column in scores.columns:
        figures = {
            Question.REPLAYED_VALUES: column.replayed,
            Question.REAL_VALUES: column.real_values,
            Question.PERSONAL_VALUES: column.own_values,
            Question.RARE_RUNS: column.rare_runs,
            Question.INFERENCE: column.inference,
        }
        yield from _of_column(column, figures, terms)


def _family_leaks(scores: Scorecard, terms: Terms) -> Iterator[Check]:
    if not (privacy := scores.privacy) or not scores.fidelity:
        cause = "; ".join(scores.unscored.values())
        yield terms.missing(Question.MISSING_SCORE, check="unscored families", about=cause)
        return
    yield terms.at_most(Question.COPIED_FAMILIES, privacy.unique_copies)
    yield terms.at_most(Question.NEAR_FAMILIES, privacy.near_copies)
    yield terms.at_most(Question.FAMILY_BY_DISTANCE, privacy.membership_distance.auc)
    yield terms.at_most(Question.FAMILY_BY_DENSITY, privacy.membership_density.auc)


def _table_faults(scores: Scorecard, terms: Terms) -> Iterator[Check]:
    if fidelity := scores.fidelity:
        yield terms.at_most(Question.MEAN_SHAPE, fidelity.shape)
        yield terms.at_most(Question.DEPENDENCE, fidelity.lost_dependence)
        yield terms.at_most(Question.DETECTION, fidelity.detection)
    for one in scores.relations:
        yield terms.at_most(Question.BROKEN_RELATION, one.figure, one.columns, about=one.words)
    for column in scores.columns:
        yield from _column_faults(column, terms)


def _column_faults(column: ColumnScore, terms: Terms) -> Iterator[Check]:
    figures = {
        Question.REPEATED_KEYS: column.repeated,
        Question.SHAPE: column.shape,
        Question.LOST_NULLS: column.lost_nulls,
        Question.LOST_CATEGORY: column.lost_category,
        Question.LOST_VARIETY: column.lost_variety,
        Question.LOST_PREDICTABILITY: column.lost_predictability,
        Question.SUM: column.mean,
        Question.TAILS: column.tails,
        Question.EMPTIED: column.emptied,
        Question.UNPARSED: column.unparsed,
        Question.GROUP_SIZES: column.grouping,
    }
    yield from _of_column(column, figures, terms)
    if lost := column.lost_dependence:
        name = Question.DEPENDENCE.value
        yield terms.at_most(Question.COLUMN_DEPENDENCE, lost, [column.name], check=name)
    if column.lost_link:
        yield terms.at_most(Question.TEXT_LINK, column.lost_link, [column.name], DEPENDENCE_LOSS)
    tolerance = terms.setting(Key.EMPTIED).value or 0.0
    if (emptied := column.emptied) and emptied.excess <= tolerance < 1:
        withheld = emptied.model_copy(update={"chance": emptied.real})
        yield terms.at_most(Question.WITHHELD, withheld, [column.name], usual=MAX_WITHHELD)


def _of_column(
    column: ColumnScore, figures: Mapping[Question, Figure | None], terms: Terms
) -> Iterator[Check]:
    """A question that does not apply to the column is no check."""
    for question, figure in figures.items():
        if figure:
            yield terms.at_most(question, figure, [column.name])
