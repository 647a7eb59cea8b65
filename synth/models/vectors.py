"""Encoded rows as the vectors that the GANs and TVAE read and write: [one-hot slots | alphas]."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from synth.encoding.layout import Encoded, Span, Wanted
from synth.errors import TrainingError

CHUNK_ROWS = 2048
"""Rows generated at once: few enough to stay in a CPU's cache, and to bound memory."""
LEAST_LOG = -40.0
"""Below this, exponentials and their gradients become denormal, which is slow on many CPUs."""


class RowVectors(nn.Module):
    """Every span gets one slot a code, up to `max_slots`; past that its rarest codes share one.

    A "slot table" is (rows, spans) int64, numbered across all spans. Scores over slots are held
    as (slots, rows), in which sums and maxima within a span run along whole rows of memory.
    """

    counts: Tensor
    span_of_slot: Tensor
    first_slot: Tensor
    last_slot: Tensor
    first_code: Tensor
    slot_of_code: Tensor
    code_of_slot: Tensor
    code_counts: Tensor
    alpha_spans: Tensor
    spread: Tensor

    def __init__(self, spans: Sequence[Span], max_slots: int) -> None:
        super().__init__()
        self.spans = list(spans)
        self.sizes = [min(span.size, max_slots) for span in spans]
        self.slots = sum(self.sizes)
        self.width = self.slots + sum(span.has_alpha for span in spans)

        sizes, codes = torch.tensor(self.sizes), torch.tensor([span.size for span in spans])
        first_slot = sizes.cumsum(0) - sizes
        own = [_slots_within(span, max_slots) for span in spans]
        slot_of_code = torch.cat(own) + first_slot.repeat_interleave(codes)
        code_counts = torch.cat([span.counts for span in spans]).float()
        code_numbers = torch.cat([torch.arange(span.size) for span in spans])
        exact = torch.cat([torch.zeros(s.size) if s.exact is None else s.exact for s in spans])

        def by_slot(values: Tensor, reduce: str) -> Tensor:
            empty = values.new_zeros(self.slots)
            return empty.scatter_reduce(0, slot_of_code, values, reduce, include_self=False)

        tables = {
            "counts": by_slot(code_counts, "sum"),
            "span_of_slot": torch.repeat_interleave(sizes),
            "first_slot": first_slot,
            "last_slot": first_slot + sizes - 1,
            "first_code": codes.cumsum(0) - codes,
            "slot_of_code": slot_of_code,
            "code_of_slot": by_slot(code_numbers, "amin"),
            "code_counts": code_counts,
            "alpha_spans": torch.tensor([span.has_alpha for span in spans]).nonzero()[:, 0],
            "spread": by_slot(1 - exact.float(), "amax"),
        }
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)

    def slots_of(self, codes: Tensor) -> Tensor:
        return self.slot_of_code[codes + self.first_code]

    def expand(self, slots: Tensor, alphas: Tensor) -> Tensor:
        """(rows, width) vectors of a slot table and its alphas."""
        vectors = alphas.new_zeros(len(slots), self.width).scatter_(1, slots, 1.0)
        vectors[:, self.slots :] = alphas
        return vectors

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

    def span_sums(self, values: Tensor) -> Tensor:
        """(slots, rows) summed within each span, as (spans, rows)."""
        sums = values.new_zeros(len(self.sizes), values.shape[1])
        return sums.index_add_(0, self.span_of_slot, values)

    def log_softmax(self, logits: Tensor) -> Tensor:
        """The log-softmax within every span at once, of (slots, rows) logits."""
        owner = self.span_of_slot
        top = logits.new_full((len(self.sizes), logits.shape[1]), -torch.inf)
        top.scatter_reduce_(0, owner[:, None].expand_as(logits), logits.detach(), "amax")
        shifted = logits - top.index_select(0, owner)
        return shifted - self.span_sums(chances_of(shifted)).log().index_select(0, owner)

    def draw(self, chances: Tensor, rng: torch.Generator) -> Tensor:
        """A slot table drawn in proportion to (rows, slots) chances: one uniform number a span."""
        edges = F.pad(chances, (1, 0)).cumsum(1)
        low = edges.index_select(1, self.first_slot)
        high = edges.index_select(1, self.last_slot + 1)
        uniform = torch.rand(low.shape, generator=rng, device=low.device, dtype=low.dtype)
        slots = torch.searchsorted(edges, low.lerp(high, uniform), right=True) - 1
        return slots.clamp(self.first_slot, self.last_slot)

    def sample(self, output: Tensor, rng: torch.Generator) -> tuple[Tensor, Tensor]:
        """A slot table and its alphas from a network's output. Empty slots are never drawn."""
        if not output.isfinite().all():
            raise TrainingError(
                "The model diverged. Fit it again with a lower learning_rate option."
            )
        logits, alphas = self.split(output)
        logits = logits.masked_fill(self.counts[:, None] == 0, -torch.inf)
        return self.draw(self.log_softmax(logits).exp().T.double(), rng), alphas

    def slot_chances(self, wanted: Wanted) -> dict[int, Tensor]:
        """A condition on codes as one on slots: for each span, (slots,) chances, 0 outside it."""
        chances = {}
        for span, chance in wanted.items():
            codes = self._codes_of(span)
            met = torch.zeros_like(self.counts)
            met.index_add_(0, self.slot_of_code[codes], self.code_counts[codes] * chance)
            chances[span] = met / self.counts.clamp(min=1e-30)
        return chances

    def encoded(
        self, slots: Tensor, alphas: Tensor, wanted: Wanted, rng: torch.Generator
    ) -> Encoded:
        """Rows as codes. A shared slot gives one of its wanted codes, at their frequencies."""
        codes = self.code_of_slot[slots]
        for j, span in enumerate(self.spans):
            if span.size == self.sizes[j]:
                continue
            own, shared = self._codes_of(j), slots[:, j] == self.last_slot[j]
            weights = self.code_counts[own] * (self.slot_of_code[own] == self.last_slot[j])
            weights = weights * wanted.get(j, 1.0)
            if shared.any() and weights.any():
                codes[shared, j] = weights.multinomial(int(shared.sum()), True, generator=rng)
        return Encoded(codes, alphas * self.has_spread(slots))

    def _codes_of(self, span: int) -> slice:
        first = int(self.first_code[span])
        return slice(first, first + self.spans[span].size)


def in_chunks(rows: int, try_rows: Callable[[int], Encoded]) -> Encoded:
    parts = [try_rows(min(CHUNK_ROWS, rows - done)) for done in range(0, rows or 1, CHUNK_ROWS)]
    return Encoded(torch.cat([p.codes for p in parts]), torch.cat([p.alphas for p in parts]))


def chances_of(log_chances: Tensor) -> Tensor:
    return F.threshold(log_chances, LEAST_LOG, LEAST_LOG).exp()


def _slots_within(span: Span, max_slots: int) -> Tensor:
    if span.size <= max_slots:
        return torch.arange(span.size)
    ranks = span.counts.argsort(descending=True, stable=True).argsort()
    return ranks.clamp(max=max_slots - 1)
