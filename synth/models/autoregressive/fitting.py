"""The whole fit: the shared networks, and then what the lead's classes add."""

import itertools
import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from synth.models.autoregressive.classes import (
    MIN_PEOPLE,
    Class,
    classes_of,
    shown_rows,
    with_class_priors,
)
from synth.models.autoregressive.ensemble import Ensemble
from synth.models.autoregressive.experts import expert_for
from synth.models.autoregressive.order import MIN_RARE_ROWS, distant_classes, leading_span
from synth.models.autoregressive.trainer import train
from synth.models.autoregressive.training_set import TrainingSet
from synth.models.layout import Span
from synth.models.training import Run
from synth.spec.autoregressive import AutoregressiveSettings

MAX_EXPERTS = 4
# Of a limited time, this share is kept for the classes.
CLASSES_SHARE = 0.15

log = logging.getLogger(__name__)


def fit_ensemble(
    spans: Sequence[Span], codes: Tensor, settings: AutoregressiveSettings, seed: int, run: Run
) -> Ensemble:
    data = TrainingSet.flat(spans, codes.T, lead := leading_span(spans, codes.T))
    if lead is None:
        return train(data, settings, seed, run).ensemble
    shortened = replace(run, max_seconds=(1 - CLASSES_SHARE) * run.max_seconds)
    shared, _, kept, stopper = train(data, settings, seed, shortened)
    people = run.people_of(kept)
    people = torch.arange(len(kept), device=codes.device) if people is None else people
    ensemble = _with_classes(shared, spans, codes[kept], people, settings, run)
    if stopper.allows(ensemble):
        return ensemble
    log.warning("The classes got no care of their own, as that would pass the limit on the gap.")
    return shared


def _with_classes(
    shared: Ensemble,
    spans: Sequence[Span],
    codes: Tensor,
    people: Tensor,
    settings: AutoregressiveSettings,
    run: Run,
) -> Ensemble:
    lead, seconds = shared.lead, CLASSES_SHARE * run.max_seconds
    deadline, experts = time.monotonic() + seconds, {}
    distant = classes_of(codes, people, lead, distant_classes(spans, codes.T, lead), MIN_RARE_ROWS)
    for one in _until(deadline, itertools.islice(distant, MAX_EXPERTS)):
        if expert := expert_for(one, shared, spans, settings, run, seconds / MAX_EXPERTS):
            experts[one.code] = expert
    is_shown, order = shown_rows(codes[:, lead], people, run), spans[lead].counts.argsort().tolist()
    rarest_first = classes_of(codes[is_shown], people[is_shown], lead, order, MIN_PEOPLE)
    ensemble = replace(shared, experts=experts)
    return with_class_priors(ensemble, spans, _until(deadline, rarest_first), run)


def _until(deadline: float, classes: Iterable[Class]) -> Iterator[Class]:
    for one in classes:
        if time.monotonic() > deadline:
            log.warning("Time ran out before each class got its own care. Raise max_minutes.")
            return
        yield one
