"""The privacy scores as the questions that they answer."""

from collections.abc import Iterator
from dataclasses import dataclass

from synth.metrics.figures import Figure, Membership
from synth.metrics.scorecard import Scorecard


@dataclass(frozen=True)
class Question:
    """`check` and `column` name the gate's check of the figure, if it has one."""

    asks: str
    measures: str
    figure: Figure
    check: str | None = None
    column: str | None = None

    @property
    def stands_out(self) -> bool:
        """Whether the figure is above its baseline by more than sampling noise."""
        if self.figure.chance is not None:
            return self.figure.value > self.figure.chance
        low, _ = self.figure.interval or (self.figure.value, None)
        return low > (self.figure.real or 0)


def questions(scores: Scorecard) -> list[Question]:
    return [*_of_rows(scores), *_of_columns(scores)]


def _of_rows(scores: Scorecard) -> Iterator[Question]:
    if not (privacy := scores.privacy):
        return
    yield Question(
        "Is anyone's row copied?",
        "Rows equal to a training row that no other real row equals.",
        privacy.unique_copies,
        "copied rows",
    )
    yield Question(
        "Do rows repeat real ones at all?",
        "Rows equal to any training row. Harmless where real rows repeat as often.",
        privacy.exact_copies,
    )
    yield Question(
        "Is anyone's row nearly copied?",
        "Rows three times nearer to one training row than to any other.",
        privacy.near_copies,
        "near copies",
    )
    yield Question(
        "Do rows lean towards the training data?",
        "Rows nearer to a training row than to a row that the model never saw. Half is even.",
        privacy.closer_to_train,
    )
    yield from _membership("distance", privacy.membership_distance)
    yield from _membership("density ratio", privacy.membership_density)
    if privacy.singling_out:
        yield Question(
            "Can the rows single someone out?",
            "Descriptions that fit one synthetic row and then fit exactly one real row.",
            privacy.singling_out,
            "singling out",
        )


def _membership(method: str, attack: Membership) -> Iterator[Question]:
    yield Question(
        f"Can an attacker tell who was in the data, by {method}?",
        "How often a training row looks more like a member than an unseen row does (AUC).",
        attack.auc,
        f"membership by {method}",
    )
    yield Question("", "Members found while accusing 1% of outsiders.", attack.tpr)
    yield Question("", "The AUC for the most unusual fifth of rows.", attack.outlier_auc)
    yield Question("", "Unusual members found while accusing 1% of outsiders.", attack.outlier_tpr)


def _of_columns(scores: Scorecard) -> Iterator[Question]:
    for column in scores.columns:
        if column.inference:
            yield Question(
                f"Do the rows give away someone's {column.name}?",
                "Right guesses from a person's other columns, for people in the training rows.",
                column.inference,
                "attribute inference",
                column.name,
            )
        if column.replayed:
            yield Question(
                f"Does {column.name} hold real values?",
                "Made-up values equal to a rare real one. Some meet by accident.",
                column.replayed,
                "replayed values",
                column.name,
            )
