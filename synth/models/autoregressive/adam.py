"""PyTorch's fused AdamW step, with its state in buffers.

The class torch.optim.AdamW imports a compiler on first use, which takes as long as a small fit.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

BETAS = (0.9, 0.99)


class AdamW(nn.Module):
    def __init__(self, weights: Sequence[Tensor], decay: float) -> None:
        super().__init__()
        self._weights, self._decay = list(weights), decay
        for at, own in enumerate(weights):
            self.register_buffer(f"mean_{at}", torch.zeros_like(own))
            self.register_buffer(f"square_{at}", torch.zeros_like(own))
            self.register_buffer(f"steps_{at}", own.new_zeros(()))
        self._state = list(self.buffers())

    @torch.no_grad()
    def step(self, rate: Tensor) -> None:
        state = self._state
        adamw(
            self._weights,
            grads=[own.grad for own in self._weights if own.grad is not None],
            exp_avgs=state[0::3],
            exp_avg_sqs=state[1::3],
            max_exp_avg_sqs=[],
            state_steps=state[2::3],
            fused=True,
            capturable=rate.is_cuda,
            amsgrad=False,
            beta1=BETAS[0],
            beta2=BETAS[1],
            lr=rate,
            weight_decay=self._decay,
            eps=1e-8,
            maximize=False,
        )
