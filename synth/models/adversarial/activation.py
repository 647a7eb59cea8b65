"""From the generator's output to the rows that the critic sees, and the gradient back again."""

from functools import cached_property

import torch
from torch import Tensor

from synth.models.vectors import RowVectors


class Activation:
    """One batch. tanh gives each alpha. Each span is a Gumbel softmax at `temperature` or, without
    one, a hard draw through which the gradient of its chances passes.

    `asked` is the (rows,) slots that the conditions name. `rows` has `spare` more columns of
    zeros, as room for the condition.
    """

    def __init__(
        self,
        vectors: RowVectors,
        output: Tensor,
        asked: Tensor | None,
        temperature: float | None,
        spare: int,
        rng: torch.Generator,
    ) -> None:
        self._vectors, self._asked, self._temperature = vectors, asked, temperature
        self._logits, self._alphas = vectors.split(output.detach())
        self.rows = output.new_zeros(len(output), vectors.width + spare)
        self._spread: Tensor | float = 1.0
        if temperature is None:
            self._soft = self._chances
            slots = vectors.draw(self._chances.T, rng)
            self.rows.scatter_(1, slots, 1.0)
            self._spread = vectors.has_spread(slots)
        else:
            uniform = torch.empty_like(self._logits).uniform_(1e-20, 1, generator=rng)
            minus_gumbel = uniform.log_().neg_().log_()
            self._soft = vectors.softmax(minus_gumbel.sub_(self._logits).div_(-temperature))
            self.rows[:, : vectors.slots] = self._soft.T
        self.rows[:, vectors.slots : vectors.width] = self._alphas * self._spread

    @cached_property
    def _chances(self) -> Tensor:
        return self._vectors.softmax(self._logits)

    def disobedience(self) -> Tensor:
        """The mean cross-entropy of the asked slots."""
        if self._asked is None:
            return self.rows.new_zeros(())
        return -self._chances.gather(0, self._asked[None]).log().mean()

    def gradient(self, slope: Tensor) -> Tensor:
        """Of disobedience - sum(slope * rows), with respect to the (rows, width) output."""
        vectors = self._vectors
        pulls = slope[:, : vectors.slots].T.contiguous().mul_(self._soft)
        pulls.mul_(-1 / (self._temperature or 1))
        if self._temperature is not None:
            pulls.addcmul_(self._soft, vectors.span_sums(pulls), value=-1)
        if self._asked is not None:
            asked = self._asked[None]
            pulls.scatter_add_(0, asked, pulls.new_full(asked.shape, -1 / len(slope)))
        # So far these are gradients with respect to the log-chances.
        pulls.addcmul_(self._chances, vectors.span_sums(pulls), value=-1)
        gradient = slope.new_empty(len(slope), vectors.width)
        gradient[:, : vectors.slots] = pulls.T
        steepness = (self._alphas.square() - 1) * self._spread
        gradient[:, vectors.slots :] = slope[:, vectors.slots : vectors.width] * steepness
        return gradient
