"""Which of a table's figures answers which question."""

from collections.abc import Iterator, Mapping

from synth.gate.check import Check
from synth.gate.questions import Question
from synth.gate.terms import Terms
from synth.metrics.figures import ColumnScore, Figure
from synth.metrics.scores import Scorecard
from synth.spec.gate import Key

NOISE = "Noise hides this. Raise epsilon, or declare the values, the range or the rule."
MOST_WITHHELD = 0.5


def source_rows(count: int, terms: Terms) -> Check:
    return terms.at_least(Question.SOURCE_ROWS, Figure(value=count), terms.policy.min_rows)


def evidence(scores: Scorecard, terms: Terms) -> Iterator[Check]:
    """Whether the scores are all there, and their holdout is a fair baseline."""
    for part, reason in scores.unscored.items():
        yield terms.missing(Question.MISSING_SCORE, check=part, remedy=f"The cause: {reason}.")
    is_learned = not scores.columns or any(column.role.is_modelled for column in scores.columns)
    if is_learned and not scores.unscored:
        for part in ("fidelity", "likelihood", "privacy"):
            if getattr(scores, part) is None:
                yield terms.missing(Question.MISSING_SCORE, check=part)
    if scores.shared_holdout:
        yield terms.at_most(Question.SHARED_HOLDOUT, Figure(value=scores.shared_holdout))


def leaks(scores: Scorecard, terms: Terms) -> Iterator[Check]:
    if privacy := scores.privacy:
        yield terms.at_most(Question.COPIED_ROWS, privacy.unique_copies)
        yield terms.at_most(Question.NEAR_COPIES, privacy.near_copies)
        yield terms.at_most(Question.MEMBERSHIP_BY_DISTANCE, privacy.membership_distance.auc)
        yield terms.at_most(Question.MEMBERSHIP_BY_DENSITY, privacy.membership_density.auc)
        yield terms.at_most(Question.SINGLING_OUT, privacy.singling_out)
        for one in privacy.repeated_records:
            yield terms.at_most(Question.REPEATED_RECORDS, one.figure, one.columns)
    for one in scores.copied_groups:
        yield terms.at_most(Question.COPIED_COLUMNS, one.figure, one.columns)
    for column in scores.columns:
        figures = {
            Question.REPLAYED_VALUES: column.replayed,
            Question.REAL_VALUES: column.real_values,
            Question.PERSONAL_VALUES: column.own_values,
            Question.INFERENCE: column.inference,
        }
        yield from _of_column(column, figures, terms)


def faults(scores: Scorecard, terms: Terms) -> Iterator[Check]:
    for check in _faults(scores, terms):
        yield check.model_copy(update={"remedy": NOISE}) if scores.is_noisy else check


def _faults(scores: Scorecard, terms: Terms) -> Iterator[Check]:
    if fidelity := scores.fidelity:
        yield terms.at_most(Question.MEAN_SHAPE, fidelity.shape)
        yield terms.at_most(Question.DEPENDENCE, fidelity.lost_dependence)
        yield terms.at_most(Question.DETECTION, fidelity.detection)
    for one in scores.relations:
        remedy = f"In the source, {one.words}. {Question.BROKEN_RELATION.remedy}"
        yield terms.at_most(Question.BROKEN_RELATION, one.figure, one.columns, remedy=remedy)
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
    tolerance = terms.setting(Key.EMPTIED).value or 0.0
    if (emptied := column.emptied) and emptied.excess <= tolerance < 1:
        withheld = emptied.model_copy(update={"chance": emptied.real})
        yield terms.at_most(Question.WITHHELD, withheld, [column.name], usual=MOST_WITHHELD)


def _of_column(
    column: ColumnScore, figures: Mapping[Question, Figure | None], terms: Terms
) -> Iterator[Check]:
    """A question that does not apply to the column is no check."""
    for question, figure in figures.items():
        if figure:
            yield terms.at_most(question, figure, [column.name])
