"""Draws by the inverse of a cumulative distribution. Unlike `multinomial`, none waits for a GPU."""

import torch
from torch import Tensor


def draw_indices(edges: Tensor, count: int, rng: torch.Generator) -> Tensor:
    """From one row of cumulative weights."""
    uniform = torch.rand(count, generator=rng, device=edges.device, dtype=edges.dtype)
    return torch.searchsorted(edges, (1 - uniform) * edges[-1])


def draw_codes(weights: Tensor, given: Tensor, rng: torch.Generator) -> Tensor:
    """One code from row `given[i]` of `weights` for each i."""
    return codes_at(weights, given, torch.rand(len(given), generator=rng, device=rng.device))


def draw_each(weights: Tensor, rng: torch.Generator) -> Tensor:
    """One code from each row of `weights`."""
    return draw_codes(weights.double(), torch.arange(len(weights), device=weights.device), rng)


def codes_at(weights: Tensor, given: Tensor, quantiles: Tensor) -> Tensor:
    """The code at each quantile, in [0, 1), of row `given[i]`: one search of the stacked rows."""
    cumulative = weights.cumsum(1)
    cumulative = (cumulative / cumulative[:, -1:]).nan_to_num()
    cumulative += torch.arange(len(weights), device=weights.device)[:, None]
    places = torch.searchsorted(cumulative.flatten(), given + quantiles.double(), right=True)
    return places % weights.shape[1]
