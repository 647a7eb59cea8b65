"""Which figures the gate judges, under which names and tolerances."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from synth.gate.verdict import Finding
from synth.metrics.figures import ColumnScore, Figure
from synth.metrics.scorecard import Scorecard
from synth.spec.gate import GatePolicy

TRAIN_MORE = "Train for longer (--max-minutes, --epochs), or try another --model."
CHECK_ROLE = "Check the column's role (synth init), or train for longer."
TRAIN_LESS = (
    "The rows follow the training rows too closely: train for fewer --epochs, or on more rows."
)
MAKE_UP = "Its values must be made up, never taken from the source."

Kind = Literal["leak", "basic", "strict", "advice"]
"""A leak or a basic fault refuses any rows. A strict check only warns of a weaker model's rows,
and advice never refuses."""


class Check(NamedTuple):
    """A figure in which 1 is worst. It passes up to chance + tolerance * (1 - chance)."""

    name: str
    figure: Figure | None
    tolerance: float
    remedy: str
    kind: Kind = "basic"
    columns: Sequence[str] = ()
    table: str | None = None

    @property
    def is_made(self) -> bool:
        """A check with no figure does not apply, and a tolerance of 1 switches one off."""
        return self.figure is not None and self.tolerance < 1

    @property
    def threshold(self) -> float:
        chance = (self.figure.chance if self.figure else None) or 0.0
        return chance + self.tolerance * (1 - chance)

    def finding(self) -> Finding | None:
        """None if the check passes."""
        if self.figure is None or self.figure.value <= self.threshold + 1e-12:
            return None
        return Finding(
            check=self.name,
            column=self.columns[0] if len(self.columns) == 1 else None,
            columns=list(self.columns),
            table=self.table,
            value=self.figure.value,
            threshold=self.threshold,
            remedy=self.remedy,
        )


def checks_of(scores: Scorecard, policy: GatePolicy) -> Iterator[Check]:
    yield from _table_checks(scores, policy)
    for column in scores.columns:
        for check in _column_checks(column, policy):
            yield check._replace(columns=[column.name])


def _table_checks(scorecard: Scorecard, policy: GatePolicy) -> Iterator[Check]:
    if privacy := scorecard.privacy:
        for name, figure, tolerance in [
            ("copied rows", privacy.unique_copies, policy.max_copies),
            ("near copies", privacy.near_copies, policy.max_near_copies),
            ("membership by distance", privacy.membership_distance.auc, policy.max_attack),
            ("membership by density ratio", privacy.membership_density.auc, policy.max_attack),
            ("singling out", privacy.singling_out, policy.max_attack),
        ]:
            yield Check(name, figure, tolerance, TRAIN_LESS, "leak")
    if fidelity := scorecard.fidelity:
        yield Check("mean shape error", fidelity.shape, policy.max_mean_error, TRAIN_MORE)
        lost = fidelity.lost_dependence
        yield Check("lost dependence", lost, policy.max_dependence_loss, TRAIN_MORE)
        yield Check("detection", fidelity.detection, policy.max_detection, TRAIN_MORE)


def _column_checks(column: ColumnScore, policy: GatePolicy) -> Iterator[Check]:
    yield Check("replayed values", column.replayed, policy.max_replayed, MAKE_UP, "leak")
    yield Check("attribute inference", column.inference, policy.max_attack, TRAIN_LESS, "leak")
    yield Check("repeated keys", column.repeated, 0.0, "Ask for fewer rows, or widen its type.")
    yield Check("shape error", column.shape, policy.max_column_error, CHECK_ROLE)
    for name, figure in {
        "lost nulls": column.lost_nulls,
        "lost category": column.lost_category,
        "lost variety": column.lost_variety,
        "lost dependence": column.lost_dependence,
    }.items():
        yield Check(name, figure, policy.max_column_loss, TRAIN_MORE)
