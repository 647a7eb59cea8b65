"""Maximum likelihood: which rows train, and the loop that runs until the stopper ends it."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from synth.models.autoregressive.batches import Batches, swapped_probes, validation_split
from synth.models.autoregressive.budget import Budget
from synth.models.autoregressive.committee import Committee, TrainableCommittee
from synth.models.autoregressive.learner import Learner
from synth.models.autoregressive.replay import replays
from synth.models.autoregressive.schedule import WARM_UP_STEPS, Schedule
from synth.models.autoregressive.stopping import Judged, Stopper
from synth.models.autoregressive.trainable import TrainableNetwork
from synth.models.autoregressive.traits import fresh_cells
from synth.models.checkpoint import Stateful
from synth.models.layout import Span
from synth.models.training import Run
from synth.spec.autoregressive import AutoregressiveSettings


class Trained(NamedTuple):
    """`held` and `kept` number the validation and the training rows."""

    committee: Committee
    held: Tensor
    kept: Tensor
    stopper: Stopper


class _Course(NamedTuple):
    """The members of one committee in training, and the order in which they see their rows."""

    learners: list[Learner]
    batches: Batches

    @property
    def averages(self) -> TrainableCommittee:
        return TrainableCommittee(learner.average for learner in self.learners)


def train(
    spans: Sequence[Span],
    codes: Tensor,
    lead: int | None,
    settings: AutoregressiveSettings,
    seed: int,
    run: Run,
) -> Trained:
    """All members see the same rows, so that the gap can be measured of them together."""
    held, kept = validation_split(len(codes), run)
    budget = Budget.of_table(len(kept), spans, settings, run)

    def course(rows: Tensor, probes: int) -> _Course:
        members = [
            TrainableNetwork(spans, codes[rows].T, budget, seed + at, lead).to(run.device)
            for at in range(settings.members)
        ]
        return _course(spans, members, codes[rows].T, run.people_of(rows), probes, budget, run)

    swapped = swapped_probes(held, kept, run)
    probes = swapped or min(max(len(held), 512), len(kept) // 2)
    courses = [course(kept, probes)]
    if swapped:
        courses.append(course(torch.cat([kept[:-swapped], held]), len(held)))
    slots = courses[0].learners[0].average.spans
    validation, probed = (
        Judged.of(codes[rows].T[slots], run.people_of(rows)) for rows in (held, kept[-probes:])
    )
    stopper = Stopper(courses[0].averages, validation, probed, settings.max_gap)
    _descend(courses, stopper, budget, run)
    with torch.no_grad():
        return Trained(stopper.best.forward(), held, kept, stopper)


def _course(
    spans: Sequence[Span],
    members: Sequence[TrainableNetwork],
    codes: Tensor,
    people: Tensor | None,
    probes: int,
    budget: Budget,
    run: Run,
) -> _Course:
    """From (spans, rows) codes, of which the last `probes` rows are the last to be seen."""
    codes = codes[members[0].spans]
    is_scored = codes != members[0].unused[:, None]
    if people is not None:
        is_scored &= fresh_cells(codes, people)
    codes, is_scored = _with_replays(spans, members[0], codes, is_scored, probes, budget, run)
    learners = [
        Learner(member, codes, is_scored, budget, run.generator(f"dropout{at or ''}"))
        for at, member in enumerate(members)
    ]
    return _Course(learners, Batches(codes.shape[1], budget.batch, probes, run))


def _with_replays(
    spans: Sequence[Span],
    trainable: TrainableNetwork,
    codes: Tensor,
    is_scored: Tensor,
    probes: int,
    budget: Budget,
    run: Run,
) -> tuple[Tensor, Tensor]:
    """(slots, rows) codes with the replayed rows in front, and which cells the loss counts."""
    passes = budget.most_steps * budget.batch / codes.shape[1]
    slots = [spans[at] for at in trainable.spans.tolist()]
    again, after = replays(slots, trainable.order, codes[:, :-probes], passes, run)
    codes, is_scored = (torch.cat([own[:, again], own], 1) for own in (codes, is_scored))
    is_scored[:, : len(again)] &= trainable.order.argsort()[:, None] > after
    return codes, is_scored


def _descend(courses: Sequence[_Course], stopper: Stopper, budget: Budget, run: Run) -> None:
    """The rate warms up, holds, and falls to zero over the second half of the schedule.

    A second course is the first one's twin, which only helps to measure the gap.
    """
    steps_before_probes = min(course.batches.steps_before_probes for course in courses)
    schedule, averages = Schedule(budget, steps_before_probes), [one.averages for one in courses]
    state: dict[str, Stateful] = {"stopper": stopper, "schedule": schedule}
    for at, learner in enumerate(one for course in courses for one in course.learners):
        state |= {f"{name} {at}": part for name, part in learner.state().items()}

    def judge(done: int) -> None:
        run.report(stopper.judge(*averages, saw_probes=done > steps_before_probes), force=True)

    for step in run.steps(schedule.steps, state):
        pace = min((step + 1) / WARM_UP_STEPS, 1, 2 * (1 - run.fraction))
        for learners, batches in courses:
            for learner in learners:
                learner.step(step, batches[step], pace)
        if (step + 1) % schedule.every == 0:
            judge(step + 1)
            if stopper.is_done:
                return
            schedule.note(step + 1, float(stopper.least_loss))
    if run.step % schedule.every:
        judge(run.step)
