"""What a class's rows may show of themselves.

Copying even a small part of every count would tell who is in a small class, since the noise adds
up over the columns. So only a few common shares are taken as they are. Any other moves only where
it is clearly off, and each needs many people to show it.
"""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from synth.models.layout import Span

SIGMAS = 4.0
MIN_HOLDERS = 10
# Each share that is copied adds 1 / people nats to the class's gap, so this bounds it at 0.1.
# To be in a small class tells most about a person, so its first people pay for none.
PEOPLE_A_SHARE, FIRST_PEOPLE = 10, 500


def common_share(spans: Sequence[Span], people: Tensor) -> float:
    """Groups with more than this share of the whole table are common enough to be copied."""
    shares = torch.cat([_usual(span, groups) for span in spans for groups in _groupings(span)])
    afforded = int(max(effective_people(people) - FIRST_PEOPLE, 0) / PEOPLE_A_SHARE)
    return float(shares.sort(descending=True)[0][afforded]) if afforded < len(shares) else 0.0


def believed(expected: Tensor, codes: Tensor, people: Tensor, span: Span, common: float) -> Tensor:
    """The `expected` shares, moved towards those of `codes`: in wide groups, and then finer."""
    count = effective_people(people)
    for groups in _groupings(span):
        is_common = (_usual(span, groups) > common).to(codes.device)
        groups = groups.to(codes.device)
        due = torch.zeros_like(expected).index_add_(0, groups, expected).clamp(1e-12, 1)
        rows, squares = _counts(groups[codes], people, span.size)
        seen, holders = rows / len(codes), rows.square() / squares.clamp(min=1)
        # A surplus rests on the people who hold it, and a lack on those who were expected.
        witnesses = torch.where(seen > due, holders, due * count)
        worth = torch.where(seen > due, (holders / seen).clamp(max=count), count)
        # On this scale a share's deviation depends only on the number of people.
        squared_sigmas = 4 * worth * (seen.sqrt().asin() - due.sqrt().asin()).square()
        trust = torch.where(is_common, 1, 1 - SIGMAS**2 / squared_sigmas).clamp(min=0)
        trust *= witnesses >= MIN_HOLDERS
        # What no row holds may still be drawn, as often as half a person would be.
        goal = due.lerp(seen, trust).maximum(due.clamp(max=0.5 / count))
        expected = expected * (goal / due)[groups]
        expected /= expected.sum()
    return expected


def effective_people(people: Tensor) -> float:
    """How many people with equal rows would weigh as much: fewer if a few hold most rows."""
    rows = people.unique(return_counts=True)[1].double()
    return float(rows.sum() ** 2 / rows.square().sum().clamp(min=1))


def _usual(span: Span, groups: Tensor) -> Tensor:
    return groups.bincount(span.counts, minlength=span.size) / span.counts.sum()


def _counts(groups: Tensor, people: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Each group's rows, and the sum over its people of their rows squared."""
    pairs, rows = (people * size + groups).unique(return_counts=True)
    squares = (pairs % size).bincount(rows.float().square(), minlength=size)
    return groups.bincount(minlength=size).float(), squares


def _groupings(span: Span) -> Iterator[Tensor]:
    """Each code's group: halves of the number line, then quarters and so on, and last itself."""
    if span.positions is not None:
        is_ordered = span.positions.isfinite()
        ranks, count = span.positions.nan_to_num(torch.inf).argsort().argsort(), is_ordered.sum()
        for power in range(1, (int(count) - 1).bit_length()):
            yield torch.where(is_ordered, ranks * 2**power // count, ranks)
    yield torch.arange(span.size)
