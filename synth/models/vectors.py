"""Encoded rows as the vectors that the GANs and TVAE read and write: [one-hot slots | alphas]."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from synth.encoding.layout import Encoded, Span
from synth.errors import TrainingError

CHUNK_ROWS = 2048
"""Rows generated at once: few enough to stay in a CPU's cache, and to bound memory."""
LEAST_LOG = -40.0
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
        self.width = self.slots + sum(span.has_alpha for span in spans)
        sizes = torch.tensor([span.size for span in spans])
        exact = torch.cat([torch.zeros(s.size) if s.exact is None else s.exact for s in spans])
        tables = {
            "counts": torch.cat([span.counts for span in spans]),
            "span_of_slot": torch.repeat_interleave(sizes),
            "first_slot": sizes.cumsum(0) - sizes,
            "last_slot": sizes.cumsum(0) - 1,
            "alpha_spans": torch.tensor([span.has_alpha for span in spans]).nonzero()[:, 0],
            "spread": 1 - exact.float(),
        }
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)

    def slots_of(self, codes: Tensor) -> Tensor:
        """(rows, spans) codes as slots."""
        return codes + self.first_slot

    def expand(self, rows: Encoded) -> Tensor:
        """(rows, width) vectors."""
        vectors = rows.alphas.new_zeros(len(rows), self.width)
        vectors[:, self.slots :] = rows.alphas
        return vectors.scatter_(1, self.slots_of(rows.codes), 1.0)

    def split(self, output: Tensor) -> tuple[Tensor, Tensor]:
        """A network's (rows, width) output as (slots, rows) logits and (rows, alphas) alphas."""
        logits, alphas = output.split([self.slots, self.width - self.slots], dim=1)
        return logits.T.contiguous(), alphas.contiguous().tanh()

    def marginal_logits(self) -> Tensor:
        """(slots,) logits under which every span takes its training frequencies."""
        return self.log_softmax((self.counts + 0.5).log()[:, None])[:, 0]

    def has_spread(self, slots: Tensor) -> Tensor:
        """(rows, alphas): 0 where the row's mode is one exact value, and 1 elsewhere."""
        return self.spread[slots[:, self.alpha_spans]]

    def log_softmax(self, logits: Tensor) -> Tensor:
        """The log-softmax within every span at once, of (slots, rows) logits."""
        owner, shape = self.span_of_slot, (len(self.spans), logits.shape[1])
        top = logits.new_full(shape, -torch.inf)
        top.scatter_reduce_(0, owner[:, None].expand_as(logits), logits.detach(), "amax")
        shifted = logits - top.index_select(0, owner)
        sums = logits.new_zeros(shape).index_add_(0, owner, chances_of(shifted))
        return shifted - sums.log().index_select(0, owner)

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
        if not output.isfinite().all():
            raise TrainingError("The model diverged. Fit again with a lower learning_rate option.")
        logits, alphas = self.split(output)
        logits = logits.masked_fill(self.counts[:, None] == 0, -torch.inf)
        slots = self.draw(self.log_softmax(logits).exp().T.double(), rng)
        alphas = (alphas + noise).clamp(-1, 1) * self.has_spread(slots)
        return Encoded(slots - self.first_slot, alphas)


def chances_of(log_chances: Tensor) -> Tensor:
    return F.threshold(log_chances, LEAST_LOG, LEAST_LOG).exp()


def in_chunks(rows: int, try_rows: Callable[[int], Encoded]) -> Encoded:
    parts = [try_rows(min(CHUNK_ROWS, rows - done)) for done in range(0, rows or 1, CHUNK_ROWS)]
    return Encoded(torch.cat([p.codes for p in parts]), torch.cat([p.alphas for p in parts]))
