"""The privacy scores as the questions that they answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from synth.metrics.figures import Figure, GroupScore, Membership
from synth.metrics.scorecard import Scorecard

GUESSING = "guessing scores"
UNSEEN = "held-out real rows score"
ESTIMATED = "by an estimate, chance alone would give"
"""For a baseline that is counted on the holdout and then scaled to the size of train."""


@dataclass(frozen=True)
class Question:
    """`baseline` says what `figure.real` is. `check` and `columns` name the gate's check of it."""

    asks: str
    measures: str
    figure: Figure
    baseline: str
    check: str
    columns: Sequence[str] = ()
    attack: Membership | None = None

    @property
    def key(self) -> tuple[str, ...]:
        return self.check, *self.columns

    @property
    def stands_out(self) -> bool:
        """Whether the figure is above its baseline by more than chance."""
        return self.figure.excess > 0


def questions(scores: Scorecard) -> list[Question]:
    return [*_of_copies(scores), *_of_values(scores), *_of_attacks(scores)]


def _of_copies(scores: Scorecard) -> Iterator[Question]:
    if not (privacy := scores.privacy):
        return
    yield Question(
        "Is anyone's row copied?",
        "Rows equal to a training row that no other person has.",
        privacy.unique_copies,
        ESTIMATED,
        "copied rows",
    )
    yield Question(
        "Is anyone's row nearly copied?",
        "Rows three times nearer to one training row than to any other.",
        privacy.near_copies,
        UNSEEN,
        "near copies",
    )
    yield from _worst(
        privacy.repeated_records,
        "Does one person's record come out again and again?",
        "Rows equal to a record that one person repeats in the source.",
        ESTIMATED,
        "repeated records",
    )


def _of_values(scores: Scorecard) -> Iterator[Question]:
    yield from _worst(
        scores.copied_groups,
        "Are a few columns copied together?",
        "Of the people whom they tell apart, those whose values come out. Worst: {}.",
        UNSEEN,
        "copied columns",
    )
    yield from _worst(
        [
            GroupScore(columns=[c.name], figure=c.real_values)
            for c in scores.columns
            if c.real_values
        ],
        "Does a learned column hold real one-off values?",
        "Of the values that one person alone has, those that come out. Worst: {}.",
        UNSEEN,
        "real values",
    )
    for column in scores.columns:
        if column.replayed:
            yield Question(
                f"Does {column.name} hold real values?",
                "Made-up values equal to a rare real one. Some meet by accident.",
                column.replayed,
                ESTIMATED,
                "replayed values",
                [column.name],
            )


def _of_attacks(scores: Scorecard) -> Iterator[Question]:
    if privacy := scores.privacy:
        yield _membership("distance", privacy.membership_distance)
        yield _membership("density ratio", privacy.membership_density)
    if privacy and privacy.singling_out:
        yield Question(
            "Can the rows single someone out?",
            "Descriptions that fit one synthetic row and then fit exactly one real row.",
            privacy.singling_out,
            UNSEEN,
            "singling out",
        )
    for column in scores.columns:
        if column.inference:
            yield Question(
                f"Do the rows give away someone's {column.name}?",
                "Right guesses from a person's other columns, for people in the training rows.",
                column.inference,
                UNSEEN,
                "attribute inference",
                [column.name],
            )


def _membership(method: str, attack: Membership) -> Question:
    return Question(
        f"Can the quick test by {method} tell who was in the data?",
        "Its AUC: how often it ranks someone in the training rows above someone who was not.",
        attack.auc,
        GUESSING,
        f"membership by {method}",
        attack=attack,
    )


def _worst(
    groups: Sequence[GroupScore], asks: str, measures: str, baseline: str, check: str
) -> Iterator[Question]:
    if worst := max(groups, key=lambda group: group.figure.excess, default=None):
        named = measures.format(", ".join(worst.columns))
        yield Question(asks, named, worst.figure, baseline, check, worst.columns)
