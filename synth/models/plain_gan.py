"""What TableGAN and VEEGAN share."""

from collections.abc import Sequence

from torch import Tensor
from torch.nn import functional as F

from synth.models.layout import Encoded, Span

BETAS = (0.5, 0.9)
MATCHING_ROWS = 8192
"""How many generated rows tell what each column's marginal is."""


def matching_line(
    spans: Sequence[Span], scores: Tensor, codes: Tensor, data: Encoded
) -> tuple[Tensor, Tensor]:
    """For each alpha, the scale and shift that give its generated `scores`, taken before the tanh,
    the mean and deviation of the real ones. A row whose mode is one exact value has no say."""
    scale, shift = scores.new_ones(scores.shape[1]), scores.new_zeros(scores.shape[1])
    with_alpha = [(at, span.exact) for at, span in enumerate(spans) if span.has_alpha]
    for column, (at, exact) in enumerate(with_alpha):
        made, real = scores[:, column], data.alphas[:, column].atanh()
        if exact is not None:
            is_smooth = ~exact.to(codes.device)
            made, real = made[is_smooth[codes[:, at]]], real[is_smooth[data.codes[:, at]]]
        if min(len(made), len(real)) > 1 and made.std() > 0:
            scale[column] = real.std() / made.std()
            shift[column] = real.mean() - scale[column] * made.mean()
    return scale, shift


def logistic_loss(real: Tensor, fake: Tensor) -> Tensor:
    """Of a critic, from its logits."""
    return F.softplus(-real).mean() + F.softplus(fake).mean()
