"""ReLU(BatchNorm(x)), with the second derivative that a gradient penalty needs in closed form.

With u the standardised x and s its deviation, the slope for an incoming g is (scale / s) P(g),
where P(g) = g - mean(g) - u mean(g u), and means run over the rows. P is symmetric, so the
first derivative's own kernel does most of the second. PyTorch composes that from about forty
operations.
"""

from typing import Any

import torch
from torch import Tensor, nn

EPSILON = 1e-5


class NormRelu(nn.Module):
    """Always uses the batch's own statistics."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.ones(width))
        self.shift = nn.Parameter(torch.zeros(width))

    def forward(self, inputs: Tensor) -> Tensor:
        return _Value.apply(inputs, self.scale, self.shift)


class _Value(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
        outputs, mean, precision = torch.native_batch_norm(
            inputs, scale, shift, None, None, True, 0.0, EPSILON
        )
        ctx.save_for_backward(inputs, scale, outputs.relu_(), mean, precision)
        return outputs

    @staticmethod
    def backward(ctx: Any, incoming: Tensor) -> tuple[Tensor, ...]:
        inputs, scale, outputs, mean, precision = ctx.saved_tensors
        if torch.is_grad_enabled():
            return _Slope.apply(incoming, inputs, scale, outputs.detach(), mean, precision)
        return _projected(gated(incoming, outputs), inputs, scale, mean, precision)


class _Slope(torch.autograd.Function):
    """The gradients of inputs, scale and shift. Only the first can be differentiated again."""

    @staticmethod
    def forward(ctx: Any, incoming: Tensor, *saved: Tensor) -> tuple[Tensor, ...]:
        inputs, scale, outputs, mean, precision = saved
        slope, along, total = _projected(gated(incoming, outputs), inputs, scale, mean, precision)
        ctx.save_for_backward(*saved, slope, along)
        ctx.mark_non_differentiable(along, total)
        ctx.set_materialize_grads(False)
        return slope, along, total

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, pull: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
        inputs, scale, outputs, mean, precision, slope, slope_along = ctx.saved_tensors
        projected, pull_along, _total = _projected(pull, inputs, scale, mean, precision)
        overlap, share = (pull * slope).sum(0), -precision / len(pull)
        tilt = share * precision * overlap
        of_inputs = torch.addcmul(-mean * tilt, inputs, tilt)
        of_inputs.addcmul_(projected, share * slope_along).addcmul_(slope, share * pull_along)
        of_scale = torch.where(scale == 0, 0.0, overlap / scale)
        return gated(projected, outputs), of_inputs, of_scale, None, None, None


def gated(values: Tensor, outputs: Tensor) -> Tensor:
    """`values` where the ReLU was open, and 0 elsewhere."""
    return torch.ops.aten.threshold_backward.default(values, outputs, 0)


def _projected(
    values: Tensor, inputs: Tensor, scale: Tensor, mean: Tensor, precision: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """(scale / s) P(values), sum(values u) and sum(values)."""
    return torch.ops.aten.native_batch_norm_backward.default(
        values.contiguous(), inputs, scale, None, None, mean, precision, True, EPSILON, [True] * 3
    )
