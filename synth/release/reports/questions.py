"""A table's leak checks, with what the report says of each figure."""

from collections.abc import Sequence
from typing import NamedTuple

from synth.gate import Check, Question
from synth.metrics.figures import Membership
from synth.metrics.scores import Scorecard

GUESSING = "guessing scores"
UNSEEN = "held-out real rows score"
ESTIMATED = "the estimate for fresh real rows is"
"""For a baseline that is counted on the holdout and then scaled to the size of train."""
RANKS = "Its AUC: how often it ranks someone in the training rows above someone who was not."

_MEASURES = {
    Question.COPIED_ROWS: ("Rows equal to a training row that no other person has.", ESTIMATED),
    Question.NEAR_COPIES: (
        "Rows three times nearer to one training row than to any other.",
        UNSEEN,
    ),
    Question.FAVOURED_PEOPLE: (
        "People whom a row meets unusually closely, or if worse, rows beside one person.",
        ESTIMATED,
    ),
    Question.REPEATED_RECORDS: (
        "Rows equal to a record that one person repeats in the source.",
        ESTIMATED,
    ),
    Question.COPIED_COLUMNS: (
        "Of the people whom they tell apart, those whose values come out.",
        UNSEEN,
    ),
    Question.REAL_VALUES: (
        "Of the values that one person alone has, those that come out.",
        UNSEEN,
    ),
    Question.PERSONAL_VALUES: (
        "Values that stand for one real person or household, and come out.",
        UNSEEN,
    ),
    Question.REPLAYED_VALUES: (
        "Made-up values equal to a rare real one. Some meet by accident.",
        ESTIMATED,
    ),
    Question.COPIED_CONTENTS: (
        "Of the keys and strings that few people have, those that come out.",
        UNSEEN,
    ),
    Question.RARE_RUNS: ("Real texts of which a rare word or phrase comes out.", UNSEEN),
    Question.MEMBERSHIP_BY_DISTANCE: (RANKS, GUESSING),
    Question.MEMBERSHIP_BY_DENSITY: (RANKS, GUESSING),
    Question.COPIED_FAMILIES: ("Families that sum up exactly as one real family does.", ESTIMATED),
    Question.NEAR_FAMILIES: (
        "Families three times nearer to a real one than to any other.",
        UNSEEN,
    ),
    Question.FAMILY_BY_DISTANCE: (RANKS, GUESSING),
    Question.FAMILY_BY_DENSITY: (RANKS, GUESSING),
    Question.ADDED_COPIES: ("Added rows equal to one person's alone.", ESTIMATED),
    Question.ADDED_NEAR_COPIES: ("Added rows that lie beside one training row.", UNSEEN),
    Question.ADDED_MEMBERSHIP: (RANKS, GUESSING),
    Question.NEWCOMERS: (RANKS, GUESSING),
    Question.SINGLING_OUT: (
        "Descriptions that fit one synthetic row and then fit exactly one real row.",
        UNSEEN,
    ),
    Question.INFERENCE: (
        "Right guesses from a person's other columns, for people in the training rows.",
        UNSEEN,
    ),
}
_NAMES_ITS_WORST = (Question.COPIED_COLUMNS, Question.REAL_VALUES, Question.PERSONAL_VALUES)
_BY_DISTANCE = (Question.MEMBERSHIP_BY_DISTANCE, Question.FAMILY_BY_DISTANCE)
_BY_DENSITY = (Question.MEMBERSHIP_BY_DENSITY, Question.FAMILY_BY_DENSITY)


class Explained(NamedTuple):
    check: Check
    measures: str
    baseline: str
    """What the figure's `real` is."""
    attack: Membership | None

    @property
    def is_auc(self) -> bool:
        return self.measures == RANKS


def explained(checks: Sequence[Check], scores: Scorecard) -> list[Explained]:
    """Of a question that is asked of many columns, only the worst, unless it names its column."""
    attacks = {}
    if privacy := scores.privacy:
        attacks = dict.fromkeys(_BY_DISTANCE, privacy.membership_distance)
        attacks |= dict.fromkeys(_BY_DENSITY, privacy.membership_density)
    lines = []
    for question, (measures, baseline) in _MEASURES.items():
        own = [check for check in checks if check.question is question and check.figure]
        for check in own if "{}" in question.asks else sorted(own, key=_excess)[-1:]:
            is_worst = question in _NAMES_ITS_WORST and check.value
            words = f"{measures} Worst: {', '.join(check.columns)}." if is_worst else measures
            lines.append(Explained(check, words, baseline, attacks.get(question)))
    return lines


def _excess(check: Check) -> tuple[bool, float]:
    return check.has_failed, check.tolerance_needed
