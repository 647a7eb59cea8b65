"""Which figures the gate judges, under which names and tolerances."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from synth.gate.verdict import Finding
from synth.metrics.figures import ColumnScore, Figure
from synth.metrics.scorecard import Scorecard
from synth.spec.fitting import FitSpec
from synth.spec.gate import GatePolicy, Limits

TRAIN_MORE = "Train for longer (--max-minutes, --epochs), or try another --model."
CHECK_ROLE = "Check the column's role (synth init), or train for longer."
TRAIN_LESS = (
    "The rows follow the training rows too closely: train for fewer --epochs, or on more rows."
)
MAKE_UP = "Its values must be made up, never taken from the source."
NAME_PERSON = "One person's record comes out again and again. Name the person with --person."
COPIED_GROUP = (
    "Together these columns tell people apart, and their real combinations come out. Drop one, "
    "make it coarser, or train for fewer --epochs."
)
REAL_VALUES = "Values that only one person holds come out. If they are ids, give it the role key."
OWN_VALUES = (
    "Each of its values seems to stand for one person or household, and real ones come out. Give "
    "it the role text, or mark it public: true if its values are no secret."
)
SPLIT = "This share of the holdout is of people in train, and shows no leak. Split by person."
EMPTIED = 'Too many cells are null, blank or "(other)". Check the column\'s role (synth init).'
CHECK_FAKE = (
    "The made-up values differ in kind from the real ones. Check the column's role and fake."
)
WITHHELD = (
    'Protection leaves this share of the cells null, blank or "(other)". If its values are no '
    "secret, mark the column public."
)
NOISE = "Noise hides this. Raise epsilon, or declare the values, the range or the rule."
MOST_WITHHELD = 0.5
DEFAULT_MODEL = FitSpec.model_fields["model"].default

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


def checks_of(scores: Scorecard, policy: GatePolicy, made_by: FitSpec | None) -> Iterator[Check]:
    for check in _checks(scores, policy, made_by):
        yield _under_noise(check) if scores.is_noisy and check.kind != "leak" else check


def _under_noise(check: Check) -> Check:
    """Under differential privacy, the budget decides how much dependence can be kept."""
    kind = "advice" if check.name == "lost dependence" else check.kind
    return check._replace(kind=kind, remedy=NOISE)


def _checks(scores: Scorecard, policy: GatePolicy, made_by: FitSpec | None) -> Iterator[Check]:
    limits = policy.limits(is_default_model=made_by is not None and made_by.model == DEFAULT_MODEL)
    yield from _leaks(scores, policy)
    yield from _table_faults(scores, policy, limits)
    keeps_relations = made_by is None or made_by.relations
    for one in scores.relations:
        remedy = f"In the source, {one.words}. Leave `relations` on, or state it under `rules`."
        kind: Kind = "strict" if keeps_relations else "advice"
        yield Check("broken relation", one.figure, policy.max_broken, remedy, kind, one.columns)
    for column in scores.columns:
        for check in (*_column_leaks(column, policy), *_column_faults(column, policy, limits)):
            yield check._replace(columns=[column.name])


def _leaks(scores: Scorecard, policy: GatePolicy) -> Iterator[Check]:
    if privacy := scores.privacy:
        for name, figure, tolerance in [
            ("copied rows", privacy.unique_copies, policy.max_copies),
            ("near copies", privacy.near_copies, policy.max_near_copies),
            ("membership by distance", privacy.membership_distance.auc, policy.max_attack),
            ("membership by density ratio", privacy.membership_density.auc, policy.max_attack),
            ("singling out", privacy.singling_out, policy.max_attack),
        ]:
            yield Check(name, figure, tolerance, TRAIN_LESS, "leak")
        for one in privacy.repeated_records:
            tolerance = policy.max_repeated_records
            yield Check("repeated records", one.figure, tolerance, NAME_PERSON, "leak", one.columns)
    for one in scores.copied_groups:
        tolerance = policy.max_identified
        yield Check("copied columns", one.figure, tolerance, COPIED_GROUP, "leak", one.columns)
    if scores.shared_holdout:
        yield Check("shared holdout", Figure(value=scores.shared_holdout), 0, SPLIT, "advice")


def _column_leaks(column: ColumnScore, policy: GatePolicy) -> Iterator[Check]:
    yield Check("replayed values", column.replayed, policy.max_replayed, MAKE_UP, "leak")
    yield Check("real values", column.real_values, policy.max_identified, REAL_VALUES, "leak")
    yield Check("personal values", column.own_values, policy.max_identified, OWN_VALUES, "leak")
    yield Check("attribute inference", column.inference, policy.max_attack, TRAIN_LESS, "leak")


def _table_faults(scores: Scorecard, policy: GatePolicy, limits: Limits) -> Iterator[Check]:
    if fidelity := scores.fidelity:
        yield Check("mean shape error", fidelity.shape, limits.mean_error, TRAIN_MORE)
        yield Check("lost dependence", fidelity.lost_dependence, limits.dependence_loss, TRAIN_MORE)
        yield Check("detection", fidelity.detection, policy.max_detection, TRAIN_MORE)


def _column_faults(column: ColumnScore, policy: GatePolicy, limits: Limits) -> Iterator[Check]:
    yield Check("repeated keys", column.repeated, 0.0, "Ask for fewer rows, or widen its type.")
    yield Check("shape error", column.shape, limits.column_error, CHECK_ROLE)
    for name, figure in {
        "lost nulls": column.lost_nulls,
        "lost category": column.lost_category,
        "lost variety": column.lost_variety,
        "lost dependence": column.lost_dependence,
        "lost predictability": column.lost_predictability,
    }.items():
        yield Check(name, figure, limits.column_loss, TRAIN_MORE)
    for name, figure, tolerance, remedy in [
        ("mean and sum", column.mean, policy.max_sum_error, CHECK_ROLE),
        ("tails", column.tails, policy.max_tail_error, CHECK_ROLE),
        ("emptied column", column.emptied, policy.max_emptied, EMPTIED),
        ("unparsed values", column.unparsed, policy.max_unparsed, CHECK_FAKE),
        ("group sizes", column.grouping, policy.max_grouping_error, CHECK_FAKE),
    ]:
        yield Check(name, figure, tolerance, remedy, "strict")
    if (emptied := column.emptied) and emptied.excess <= policy.max_emptied < 1:
        lost = emptied.model_copy(update={"chance": emptied.real})
        yield Check("withheld values", lost, MOST_WITHHELD, WITHHELD, "advice")
