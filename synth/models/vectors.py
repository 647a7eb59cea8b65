"""Encoded rows as the vectors that the GANs and TVAE read and write: [one-hot slots | alphas]."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from synth.errors import InputError, TrainingError
from synth.models.layout import Encoded, Span

MAX_SLOTS = 20_000
MIN_LOG = -40.0
"""Below this, exponentials and their gradients become denormal, which is slow on many CPUs."""


class RowVectors(nn.Module):
    """A slot is one code of one span, numbered across all spans.

    Scores over slots are held as (slots, rows). A sum or a maximum within a span then runs along
    whole rows of memory, which on a CPU is ten times faster than the other way round.
    """

    counts: Tensor
    span_of_slot: Tensor
    first_slot: Tensor
    last_slot: Tensor
    alpha_spans: Tensor
    spread: Tensor

    def __init__(self, spans: Sequence[Span]) -> None:
        super().__init__()
        self.spans = list(spans)
        self.slots = sum(span.size for span in spans)
        if self.slots > MAX_SLOTS:
            raise InputError(
                f"The table's columns have {self.slots:,} categories and modes in all, and this "
                f"model takes {MAX_SLOTS:,}. Drop columns, or use the autoregressive model."
            )
        self.width = self.slots + sum(span.has_alpha for span in spans)
        sizes = torch.tensor([span.size for span in spans])
        tables = {
            "counts": torch.cat([span.counts for span in spans]),
            "span_of_slot": torch.repeat_interleave(sizes),
            "first_slot": sizes.cumsum(0) - sizes,
            "last_slot": sizes.cumsum(0) - 1,
            "alpha_spans": torch.tensor([span.has_alpha for span in spans]).nonzero()[:, 0],
            "spread": torch.cat([span.spread for span in spans]),
        }
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)

    def slots_of(self, codes: Tensor) -> Tensor:
        """(rows, spans) codes as slots."""
        return codes + self.first_slot

    def count_slots(self, codes: Tensor) -> Tensor:
        """(slots,): how many of these rows hold each."""
        columns = zip(codes.T, self.spans, strict=True)
        return torch.cat([column.bincount(minlength=span.size) for column, span in columns])

    def expand(self, rows: Encoded) -> Tensor:
        """(rows, width) vectors."""
        return F.pad(rows.alphas, (self.slots, 0)).scatter_(1, self.slots_of(rows.codes), 1.0)

    def split(self, output: Tensor) -> tuple[Tensor, Tensor]:
        """A network's (rows, width) output as (slots, rows) logits and (rows, alphas) alphas."""
        logits, alphas = output.split([self.slots, self.width - self.slots], dim=1)
        return logits.T.contiguous(), alphas.contiguous().tanh()

    def marginal_logits(self) -> Tensor:
        """(slots,) logits under which every span takes its training frequencies."""
        return self.softmax((self.counts + 0.5).log()[:, None])[:, 0].log()

    def has_spread(self, slots: Tensor) -> Tensor:
        """(rows, alphas): 0 where the row's mode is one exact value, and 1 elsewhere."""
        return self.spread.take(slots.index_select(1, self.alpha_spans))

    def softmax(self, logits: Tensor) -> Tensor:
        """Within every span at once, of (slots, rows) logits."""
        return _Softmax.apply(logits, self)

    def activate(
        self, output: Tensor, temperature: float | None, rng: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """A generator's output as the rows that a critic sees, and its (slots, rows) chances.

        Each span is a Gumbel softmax at `temperature` or, without one, a hard draw through which
        the gradient of its chances passes.
        """
        logits, alphas = self.split(output)
        chances = self.softmax(logits)
        if temperature:
            uniform = torch.empty_like(logits).uniform_(1e-20, 1, generator=rng)
            soft = self.softmax((logits - uniform.log_().neg_().log_()) / temperature)
            return torch.cat([soft.T, alphas], 1), chances
        slots = self.draw(chances.detach().T, rng)
        rows = torch.cat([chances.T, alphas * self.has_spread(slots)], 1)
        # Autograd does not see this, so the gradient stays that of the chances.
        rows.detach()[:, : self.slots].zero_().scatter_(1, slots, 1.0)
        return rows, chances

    def span_sums(self, scores: Tensor) -> Tensor:
        """(slots, rows) scores, each replaced by the sum over its span."""
        sums = scores.new_zeros(len(self.spans), scores.shape[1])
        return sums.index_add_(0, self.span_of_slot, scores).index_select(0, self.span_of_slot)

    def draw(self, chances: Tensor, rng: torch.Generator) -> Tensor:
        """(rows, spans) slots in proportion to (rows, slots) chances: one uniform number a span."""
        edges = F.pad(chances, (1, 0)).cumsum(1)
        low = edges.index_select(1, self.first_slot)
        high = edges.index_select(1, self.last_slot + 1)
        uniform = torch.rand(low.shape, generator=rng, device=low.device, dtype=low.dtype)
        slots = torch.searchsorted(edges, low.lerp(high, uniform), right=True) - 1
        return slots.clamp(self.first_slot, self.last_slot)

    def sample(self, output: Tensor, rng: torch.Generator, noise: Tensor | float = 0.0) -> Encoded:
        """Rows drawn from a network's output, with `noise` added to the alphas.

        A code that no training row held is never drawn.
        """
        check_finite(output)
        logits, alphas = self.split(output)
        is_held = self.counts[:, None] > 0
        chances = self.softmax(logits.masked_fill(~is_held, -torch.inf)) * is_held
        slots = self.draw(chances.T.double(), rng)
        alphas = (alphas + noise).clamp(-1, 1) * self.has_spread(slots)
        return Encoded(slots - self.first_slot, alphas)

    def likeliest(self, output: Tensor, rng: torch.Generator) -> Encoded:
        """Sharpened this much, a draw is each span's likeliest slot. `output` is overwritten."""
        output[:, : self.slots] *= 1e6
        return self.sample(output, rng)


def check_finite(output: Tensor) -> None:
    if not output.isfinite().all():
        raise TrainingError("The model diverged. Fit again with a lower learning_rate option.")


def cross_entropy(chances: Tensor, slots: Tensor) -> Tensor:
    """The sum of -log chance, from (slots, rows) chances, over (rows, any number of) slots."""
    return -chances.gather(0, slots.T).log().sum()


class _Softmax(torch.autograd.Function):
    """Its own gradient also reaches logits below MIN_LOG, where that of `clamp` would be zero."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, vectors: RowVectors) -> Tensor:
        owner = vectors.span_of_slot
        top = logits.new_full((len(vectors.spans), logits.shape[1]), -torch.inf)
        top.scatter_reduce_(0, owner[:, None].expand_as(logits), logits, "amax")
        odds = top.neg_().index_select(0, owner).add_(logits).clamp_(min=MIN_LOG).exp_()
        ctx.vectors = vectors
        ctx.save_for_backward(odds.div_(vectors.span_sums(odds)))
        return odds

    @staticmethod
    def backward(ctx: Any, incoming: Tensor) -> tuple[Tensor, None]:
        (chances,) = ctx.saved_tensors
        weighted = chances * incoming.contiguous()
        return weighted.addcmul_(chances, ctx.vectors.span_sums(weighted), value=-1), None
