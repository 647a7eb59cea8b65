"""The default network for rows with surroundings: some tokens are given, and have no tower.

context_j = sum over earlier slots i of mix[j, i] * embedding_i(code_i)
p(code_j | earlier slots) = softmax(outputs_j @ tower_j(context_j) + prior_j), for drawn j
"""

import copy
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from synth.models.autoregressive.budget import Budget
from synth.models.autoregressive.network import size_groups
from synth.models.autoregressive.order import MOST_ROWS, mutual_information
from synth.models.autoregressive.trainable import CONTEXT_NORM, GATE_SPEED, Tokens
from synth.models.layout import Span


def towers(context: Tensor, layers: Tensor, biases: Tensor) -> Tensor:
    """(towers, rows, width) through (depth, towers, ...) weights."""
    hidden = context
    for layer, bias in zip(layers, biases, strict=True):
        hidden = functional.silu(torch.baddbmm(bias, hidden, layer)) + hidden
    return hidden * (hidden[..., :1] / 4).clamp(max=4).exp()


class GivenNetwork:
    """Trained weights. `drawn` has each tower's slot, and `sizes` each slot's number of codes."""

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        self.tensors = {name: tensor.detach().cpu() for name, tensor in tensors.items()}
        sizes, drawn = self.tensors["sizes"], self.tensors["drawn"]
        self._offsets = sizes.cumsum(0) - sizes
        self._tower_of = {slot: tower for tower, slot in enumerate(drawn.tolist())}
        self._outputs = self.tensors["outputs"].split(sizes[drawn].tolist())
        self._priors = self.tensors["priors"].split(sizes[drawn].tolist())

    def draws(self, slot: int) -> bool:
        return slot in self._tower_of

    def chances(self, earlier: Tensor) -> Tensor:
        """(rows, codes) for the slot that follows (rows, slots so far) codes."""
        weights, slot = self.tensors, earlier.shape[1]
        tower, table = self._tower_of[slot], weights["embeddings"]
        context = table.new_zeros(len(earlier), table.shape[1])
        if slot:
            mix = weights["mix"][tower, :slot].expand_as(earlier)
            codes = earlier + self._offsets[:slot]
            context = functional.embedding_bag(codes, table, mode="sum", per_sample_weights=mix)
        own = slice(tower, tower + 1)
        hidden = towers(context[None], weights["layers"][:, own], weights["biases"][:, own])[0]
        return torch.addmm(self._priors[tower], hidden, self._outputs[tower].T).softmax(1)


class TrainableGivenNetwork(nn.Module):
    """Starts as the independent model. Slots are held group by group, the drawn ones first."""

    slots: Tensor
    offsets: Tensor
    base_mix: Tensor

    def __init__(
        self, spans: Sequence[Span], drawn: list[int], codes: Tensor, budget: Budget, seed: int
    ) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(seed)
        given = [slot for slot in range(len(spans)) if slot not in drawn]
        heads, others = (
            [[slots[at] for at in group] for group in size_groups([spans[s] for s in slots])]
            for slots in (drawn, given)
        )
        self._groups, self._heads = heads + others, [len(group) for group in heads]
        self._sizes = [span.size for span in spans]
        slots = torch.tensor([slot for group in self._groups for slot in group])
        padded = torch.tensor([spans[group[-1]].size for group in self._groups for _ in group])
        own = slots[: len(drawn)]
        information = mutual_information(spans, codes[:, :MOST_ROWS].long()).cpu()[own][:, slots]
        mix = (information + 1e-3).sqrt() * (own[:, None] > slots)
        self.register_buffer("slots", slots)
        self.register_buffer("offsets", (padded.cumsum(0) - padded)[:, None])
        self.register_buffer("base_mix", CONTEXT_NORM * functional.normalize(mix))
        self.groups = nn.ModuleList(
            Tokens([spans[slot] for slot in group], budget, generator) for group in self._groups
        )
        self.gates = nn.Parameter(torch.zeros(len(own), len(slots)))
        shape = (budget.depth, len(own), budget.width, budget.width)
        self.layers = nn.Parameter(torch.randn(shape, generator=generator) / budget.width**0.5)
        self.biases = nn.Parameter(torch.zeros(budget.depth, len(own), 1, budget.width))

    @property
    def mix(self) -> Tensor:
        return self.base_mix * (1 + GATE_SPEED * self.gates)

    def forward(self, codes: Tensor, is_scored: Tensor, dropout: Tensor | None = None) -> Tensor:
        """Each row's loss in nats, from (slots, rows) codes and the cells that count."""
        codes, parts = codes[self.slots].long(), [group() for group in self.groups]
        table = torch.cat([embeddings.flatten(0, 1) for embeddings, _, _ in parts])
        embedded = functional.embedding(codes + self.offsets, table)
        context = (self.mix @ embedded.flatten(1)).view(-1, *embedded.shape[1:])
        hidden = towers(context, self.layers, self.biases)
        hidden = hidden if dropout is None else hidden * dropout
        targets = codes[: len(hidden), :, None].split(self._heads)
        losses = [
            -torch.baddbmm(prior, own, outputs.mT).log_softmax(2).gather(2, target)[..., 0]
            for (_, outputs, prior), own, target in zip(
                parts, hidden.split(self._heads), targets, strict=False
            )
        ]
        return (torch.cat(losses) * is_scored[self.slots[: len(hidden)]]).sum(0)

    @torch.no_grad()
    def trained(self) -> GivenNetwork:
        module, by_slot = copy.deepcopy(self).cpu(), {}
        for group, tokens in zip(self._groups, module.groups, strict=True):
            for slot, inward, outward, prior in zip(group, *tokens(), strict=True):
                size = self._sizes[slot]
                by_slot[slot] = inward[:size], outward[:size], prior[0, :size]
        drawn = module.slots[: sum(self._heads)]
        return GivenNetwork(
            {
                "sizes": torch.tensor(self._sizes),
                "drawn": drawn,
                "mix": module.mix[:, module.slots.argsort()],
                "layers": module.layers,
                "biases": module.biases,
                "embeddings": torch.cat([by_slot[slot][0] for slot in sorted(by_slot)]),
                "outputs": torch.cat([by_slot[slot][1] for slot in drawn.tolist()]),
                "priors": torch.cat([by_slot[slot][2] for slot in drawn.tolist()]),
            }
        )
