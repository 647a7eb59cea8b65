"""Give each class of the leading column priors of its own, so that its rows keep their shares.

A network that serves all classes draws a small one too much like the rest, and loses weak links
with the target. Here each class's rows are drawn column by column, and the class's priors are
shifted towards what its real rows hold, as far as there are people to show it.
"""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from synth.models.autoregressive.ancestral import AncestralSampler, pick
from synth.models.autoregressive.committee import Committee
from synth.models.layout import Span
from synth.models.training import Run

LEAST_PEOPLE = 50
LEAST_DRAWS, MOST_DRAWS = 2048, 16_384
# A count is believed by half where the model expects this many people.
HALF_TRUST_PEOPLE = 50
# It is believed sooner if it is this many deviations off, and at least this many people hold it.
SIGMAS, LEAST_HOLDERS = 3.0, 10
TURNS = 3


@torch.no_grad()
def with_class_priors(
    committee: Committee, spans: Sequence[Span], codes: Tensor, people: Tensor | None, run: Run
) -> Committee:
    """A copy of `committee` that is corrected to (rows, spans) `codes`."""
    classes = spans[committee.lead].size
    corrected = committee.with_priors_for(classes)
    sampler, generator = AncestralSampler(corrected, spans), run.generator("classes")
    codes = codes[:, sampler.drawn_spans]
    for code in range(classes):
        is_own = codes[:, 0] == code
        count = effective_people(is_own, people)
        if count >= LEAST_PEOPLE:
            _correct(sampler, codes[is_own], count, generator)
    return corrected


def effective_people(is_chosen: Tensor, people: Tensor | None) -> float:
    """How many people with equal rows would weigh as much: fewer if a few hold most rows."""
    if people is None or not is_chosen.any():
        return float(is_chosen.sum())
    rows = people[is_chosen].unique(return_counts=True)[1].double()
    return float(rows.sum() ** 2 / rows.square().sum())


def _correct(
    sampler: AncestralSampler, real: Tensor, people: float, generator: torch.Generator
) -> None:
    """`real` holds one class's rows, with their columns in the order of drawing."""
    code = int(real[0, 0])
    drawn = sampler.blank(min(max(len(real) // 4, LEAST_DRAWS), MOST_DRAWS)).fill_(code)
    for place, span in list(enumerate(sampler.spans))[1:]:
        chances = sampler.chances(drawn, place)
        held = real[:, place].bincount(minlength=span.size) * (people / len(real))
        goal = believed(held, _shares(chances) * people, span) / people
        for _ in range(TURNS):
            shift = (goal / _shares(chances)).log().clamp(-2, 2)
            sampler.shift(place, shift, only=code)
            chances = chances * shift.exp()
            chances /= chances.sum(1, keepdim=True)
        drawn[:, place] = pick(chances, generator)


def _shares(chances: Tensor) -> Tensor:
    return chances.mean(0).clamp(min=1e-12)


def believed(held: Tensor, expected: Tensor, span: Span) -> Tensor:
    """`expected` people for each code, moved towards the `held`: in wide groups, then finer."""
    for groups in _groupings(span):
        groups = groups.to(held.device)
        seen, due = (torch.zeros_like(x).index_add_(0, groups, x) for x in (held, expected))
        # The root of a count has a deviation of one half, however large the count.
        squared_sigmas = 4 * (seen.sqrt() - due.sqrt()).square()
        surprise = 1 - SIGMAS**2 / squared_sigmas
        surprise = torch.where(seen.maximum(due) >= LEAST_HOLDERS, surprise, 0)
        trust = (due / (due + HALF_TRUST_PEOPLE)).maximum(surprise)
        expected = expected * (due.lerp(seen, trust) / due)[groups]
        expected *= held.sum() / expected.sum()
    return expected


def _groupings(span: Span) -> Iterator[Tensor]:
    """Each code's group: halves of the number line, then quarters and so on, and last itself."""
    if span.positions is not None:
        is_ordered = span.positions.isfinite()
        ranks, count = span.positions.nan_to_num(torch.inf).argsort().argsort(), is_ordered.sum()
        for power in range(1, (int(count) - 1).bit_length()):
            yield torch.where(is_ordered, ranks * 2**power // count, ranks)
    yield torch.arange(span.size)
