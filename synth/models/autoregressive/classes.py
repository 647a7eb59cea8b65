"""Give each class of the leading column priors of its own, so that its rows keep their shares.

A network that serves all classes draws a small one too much like the rest, and loses weak links
with the target. Here each class's rows are drawn column by column, and the class's priors are
shifted where its real rows clearly differ.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from synth.models.autoregressive.ancestral import AncestralSampler, pick, shifted
from synth.models.autoregressive.ensemble import Ensemble
from synth.models.autoregressive.evidence import (
    FIRST_PEOPLE,
    believed,
    common_share,
    effective_people,
)
from synth.models.layout import Span
from synth.models.training import Run

MIN_PEOPLE = 50
MIN_DRAWS, MAX_DRAWS = 2048, 16_384
TURNS = 3
MIN_ERROR = 0.05


class Class(NamedTuple):
    """The (rows, spans) codes whose lead is `code`, and whose each row is."""

    code: int
    codes: Tensor
    people: Tensor


def classes_of(
    codes: Tensor, people: Tensor, lead: int, wanted: Iterable[int], min_people: int
) -> Iterator[Class]:
    for code in wanted:
        is_own = codes[:, lead] == code
        if effective_people(people[is_own]) >= min_people:
            yield Class(code, codes[is_own], people[is_own])


def shown_rows(classes: Tensor, people: Tensor, run: Run) -> Tensor:
    """The table's shares less the large classes' would be a small class's own. So beside a small
    class, half of the largest one's people are left out, and it hides among them."""
    codes, rows = classes.unique(return_counts=True)
    least = min(effective_people(people[classes == code]) for code in codes)
    is_left_out = run.luck(int(people.max()) + 1, "shown")[people] < 0.5
    return ~(is_left_out & (classes == codes[rows.argmax()]) & (least < FIRST_PEOPLE))


@torch.no_grad()
def with_class_priors(
    ensemble: Ensemble, spans: Sequence[Span], classes: Iterable[Class], run: Run
) -> Ensemble:
    corrected = ensemble.with_priors_for(spans[ensemble.lead].size)
    sampler, generator = AncestralSampler(corrected, spans), run.generator("classes")
    for one in classes:
        _correct(sampler, one, generator)
    return corrected


@torch.no_grad()
def is_misdrawn(sampler: AncestralSampler, real: Class, generator: torch.Generator) -> bool:
    """Whether some column's shares in the class's drawn rows are clearly off."""
    drawn = sampler.blank(MIN_DRAWS).fill_(real.code)
    for place in range(1, len(sampler.spans)):
        chances = sampler.chances(drawn, place)
        goal = _goal(sampler, real, place, chances, common=1)
        if (goal - _shares(chances)).abs().sum() > MIN_ERROR:
            return True
        drawn[:, place] = pick(chances, generator)
    return False


def _correct(sampler: AncestralSampler, real: Class, generator: torch.Generator) -> None:
    drawn = sampler.blank(min(max(len(real.codes) // 4, MIN_DRAWS), MAX_DRAWS)).fill_(real.code)
    common = common_share(sampler.spans, real.people)
    for place in range(1, len(sampler.spans)):
        chances = sampler.chances(drawn, place)
        goal = _goal(sampler, real, place, chances, common)
        for _ in range(TURNS):
            shift = (goal / _shares(chances)).log().clamp(-2, 2)
            sampler.shift(place, shift, only=real.code)
            chances = shifted(chances, shift)
        drawn[:, place] = pick(chances, generator)


def _goal(
    sampler: AncestralSampler, real: Class, place: int, chances: Tensor, common: float
) -> Tensor:
    held = real.codes[:, sampler.drawn_spans[place]]
    return believed(_shares(chances), held, real.people, sampler.spans[place], common)


def _shares(chances: Tensor) -> Tensor:
    return chances.mean(0).clamp(min=1e-12)
