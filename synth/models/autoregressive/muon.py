"""Muon for a stack of small square matrices: momentum, with its singular values evened out.

torch.optim.Muon takes one matrix at a time, which would cost a dozen calls for each tower layer.
"""

import torch
from torch import Tensor, nn

MOMENTUM = 0.9
DECAY = 0.05
ITERATIONS = 3
QUINTIC = (3.4445, -4.7750, 2.0315)


class Muon(nn.Module):
    velocity: Tensor

    def __init__(self, like: Tensor, dtype: torch.dtype) -> None:
        super().__init__()
        self.register_buffer("velocity", torch.zeros_like(like))
        self.dtype = dtype

    @torch.no_grad()
    def step(self, weights: Tensor, rate: Tensor) -> None:
        assert weights.grad is not None
        self.velocity.lerp_(weights.grad, 1 - MOMENTUM)
        ahead = weights.grad.lerp_(self.velocity, MOMENTUM).flatten(0, -3)
        ahead /= torch.linalg.vector_norm(ahead, dim=(1, 2), keepdim=True) + 1e-12
        direction = orthogonalised(ahead.to(self.dtype)).view_as(weights)
        weights.mul_(1 - rate * DECAY).addcmul_(direction.float(), rate, value=-1)


def orthogonalised(matrices: Tensor) -> Tensor:
    """Newton-Schulz steps, which take singular values in (0, 1] towards 1."""
    linear, cubic, quintic = QUINTIC
    for _ in range(ITERATIONS):
        gram = matrices @ matrices.mT
        factor = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, factor, matrices, beta=linear)
    return matrices
