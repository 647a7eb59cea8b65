"""Maximum likelihood: which rows train, and the loop that runs until the stopper ends it."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from synth.models.autoregressive.batches import (
    ENOUGH_PEOPLE,
    Batches,
    count_people,
    swapped_probes,
    validation_split,
)
from synth.models.autoregressive.ensemble import Ensemble, TrainableEnsemble
from synth.models.autoregressive.hyperparameters import Hyperparameters
from synth.models.autoregressive.learner import Learner
from synth.models.autoregressive.replay import replays
from synth.models.autoregressive.schedule import WARM_UP_STEPS, Schedule
from synth.models.autoregressive.stopping import Allowance, EarlyStopping, WeightedRows
from synth.models.autoregressive.trainable import TrainableNetwork
from synth.models.autoregressive.training_set import TrainingSet
from synth.models.autoregressive.traits import fresh_cells
from synth.models.checkpoint import Stateful
from synth.models.layout import Span
from synth.models.training import Run
from synth.spec.autoregressive import AutoregressiveSettings

# With fewer rows nothing can be validated, so the columns stay independent.
MIN_ROWS = 20


class Trained(NamedTuple):
    """`held` and `kept` number the validation and the training rows."""

    ensemble: Ensemble
    held: Tensor
    kept: Tensor
    stopper: EarlyStopping


class _Job(NamedTuple):
    """The members of one ensemble in training, and the order in which they see their rows."""

    learners: list[Learner]
    batches: Batches

    @property
    def averages(self) -> TrainableEnsemble:
        return TrainableEnsemble(learner.average for learner in self.learners)


def untrained(data: TrainingSet, settings: AutoregressiveSettings, seed: int, run: Run) -> Ensemble:
    """The independent model, for rows too few to validate on."""
    hyperparameters = Hyperparameters.of(len(data), data.spans, settings, run)
    start = TrainableNetwork(data, data.drawn, hyperparameters, seed).requires_grad_(False)
    return Ensemble([start.to(run.device)()])


def train(
    data: TrainingSet,
    settings: AutoregressiveSettings,
    seed: int,
    run: Run,
    allowance: Allowance | None = None,
) -> Trained:
    """All members see the same rows, so that the gap can be measured of them together."""
    held, kept = validation_split(len(data), run)
    has_context = data.is_free is not None
    hyperparameters = Hyperparameters.of(len(kept), data.spans, settings, run, has_context)

    def job(rows: Tensor, probes: int) -> _Job:
        own = data.rows(rows)
        members = [
            TrainableNetwork(own, data.drawn, hyperparameters, seed + at).to(run.device)
            for at in range(settings.members)
        ]
        return _job(own, members, run.people_of(rows), probes, hyperparameters, run)

    swapped = swapped_probes(held, kept, run)
    probes = swapped or min(max(len(held), 512), len(kept) // 2)
    jobs = [job(kept, probes)]
    if swapped:
        jobs.append(job(torch.cat([kept[:-swapped], held]), len(held)))
    network = jobs[0].learners[0].average
    validation, probed = (
        WeightedRows.of(*_by_slot(data.rows(rows), network), run.people_of(rows))
        for rows in (held, kept[-probes:])
    )
    is_unsteady = count_people(held, run) < ENOUGH_PEOPLE
    stopper = EarlyStopping(
        jobs[0].averages,
        validation,
        probed,
        allowance or Allowance(settings.max_gap),
        is_unsteady,
        to_limit=data.is_opening,
    )
    _descend(jobs, stopper, hyperparameters, run)
    with torch.no_grad():
        return Trained(stopper.best.forward(), held, kept, stopper)


def _by_slot(data: TrainingSet, network: TrainableNetwork) -> tuple[Tensor, Tensor | None]:
    """The (slots, rows) codes, and which of the drawn slots' cells are free."""
    drawn = network.spans[: len(network.unused)]
    return data.codes[network.spans], None if data.is_free is None else data.is_free[drawn]


def _job(
    data: TrainingSet,
    members: Sequence[TrainableNetwork],
    people: Tensor | None,
    probes: int,
    hyperparameters: Hyperparameters,
    run: Run,
) -> _Job:
    """The last `probes` rows are the last to be seen."""
    codes, is_scored = _by_slot(data, members[0])
    if is_scored is None:
        # With no context to hold a person's earlier rows, their traits would count again and again.
        is_scored = codes != members[0].unused[:, None]
        if people is not None:
            is_scored &= fresh_cells(codes, people)
        codes, is_scored = _with_replays(
            data.spans, members[0], codes, is_scored, probes, hyperparameters, run
        )
    learners = [
        Learner(member, codes, is_scored, hyperparameters, run.generator(f"dropout{at or ''}"))
        for at, member in enumerate(members)
    ]
    return _Job(learners, Batches(codes.shape[1], hyperparameters.batch, probes, run))


def _with_replays(
    spans: Sequence[Span],
    trainable: TrainableNetwork,
    codes: Tensor,
    is_scored: Tensor,
    probes: int,
    hyperparameters: Hyperparameters,
    run: Run,
) -> tuple[Tensor, Tensor]:
    """(slots, rows) codes with the replayed rows in front, and which cells the loss counts."""
    passes = hyperparameters.max_steps * hyperparameters.batch / codes.shape[1]
    slots = [spans[at] for at in trainable.spans.tolist()]
    again, after = replays(slots, trainable.order, codes[:, :-probes], passes, run)
    codes, is_scored = (torch.cat([own[:, again], own], 1) for own in (codes, is_scored))
    is_scored[:, : len(again)] &= trainable.order.argsort()[:, None] > after
    return codes, is_scored


def _descend(
    jobs: Sequence[_Job], stopper: EarlyStopping, hyperparameters: Hyperparameters, run: Run
) -> None:
    """The rate warms up, holds, and falls to zero over the second half of the schedule.

    A second job is the first one's twin, which only helps to measure the gap.
    """
    steps_before_probes = min(job.batches.steps_before_probes for job in jobs)
    schedule, averages = (
        Schedule(hyperparameters, steps_before_probes),
        [one.averages for one in jobs],
    )
    state: dict[str, Stateful] = {"stopper": stopper, "schedule": schedule}
    for at, learner in enumerate(one for job in jobs for one in job.learners):
        state |= {f"{name} {at}": part for name, part in learner.state().items()}

    def judge(done: int) -> None:
        run.report(stopper.judge(*averages, saw_probes=done > steps_before_probes), force=True)

    for step in run.steps(schedule.steps, state):
        pace = min((step + 1) / WARM_UP_STEPS, 1, 2 * (1 - run.fraction))
        for learners, batches in jobs:
            for learner in learners:
                learner.step(step, batches[step], pace)
        if (step + 1) % schedule.every == 0:
            judge(step + 1)
            if stopper.is_done:
                return
            schedule.note(step + 1, float(stopper.least_loss))
    if run.step % schedule.every:
        judge(run.step)
