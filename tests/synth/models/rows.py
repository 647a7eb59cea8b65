"""A small encoded table with known frequencies, for the tests of the GANs and TVAE."""

import torch

from synth.models.layout import Encoded, Span

SMALL = {"noise": 8, "generator_widths": (16, 16), "critic_widths": (16, 8), "batch_size": 40}


def stream(seed=0):
    return torch.Generator().manual_seed(seed)


def shares(codes, size):
    return (codes.bincount(minlength=size) / len(codes)).tolist()


def example_rows(rows=2000):
    """Spans: a 90/9/1 category; an amount, whose mode 0 is exact; a 60/40 flag.

    The amount takes its exact mode just when the flag is 0.
    """
    rng = stream()
    place = torch.arange(rows)
    category = (place % 100 >= 90).long() + (place % 100 >= 99)
    flag = (torch.randperm(rows, generator=rng) >= 0.6 * rows).long()
    mode = flag * torch.randint(1, 3, (rows,), generator=rng)
    alphas = (0.3 + 0.2 * torch.randn(rows, generator=rng)).clamp(-0.99, 0.99) * flag
    spans = [
        Span(category.bincount().float()),
        Span(mode.bincount().float(), has_alpha=True, exact=torch.tensor([True, False, False])),
        Span(flag.bincount().float()),
    ]
    return spans, Encoded(torch.stack([category, mode, flag], dim=1), alphas[:, None])
