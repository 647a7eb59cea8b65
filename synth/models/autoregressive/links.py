"""How strongly each column's network listens to each earlier column, before any training."""

import torch
from torch import Tensor

from synth.models.autoregressive.order import chance_information, mutual_information
from synth.models.autoregressive.training_set import TrainingSet

# Links that chance alone makes weaker than this many nats do no harm. So it is from 4,000 rows on.
HARMLESS_CHANCE = 0.01
# A link through a third column counts for at most this many times what chance gives.
MAX_INDIRECT = 4


def starting_links(data: TrainingSet, entropies: Tensor) -> Tensor:
    """(spans, spans), by mutual information. No span's weights are longer than 1 in all."""
    places = torch.tensor(data.order).argsort()
    is_earlier = places[:, None] > places

    def weights(information: Tensor) -> Tensor:
        # A rare flag tells little on average and much when it is set, so its links are judged
        # against its own entropy.
        return (information / (2 * entropies.clamp(1e-3, 0.5)) + 1e-3).sqrt() * is_earlier

    measured = believed = mutual_information(data.spans, data.codes).cpu()
    if data.is_free is not None:
        believed = _beyond_chance(measured * is_earlier, data)
    length = weights(measured.maximum(believed)).norm(dim=1, keepdim=True)
    return weights(believed) / length.clamp(min=1e-12)


def _beyond_chance(information: Tensor, data: TrainingSet) -> Tensor:
    """A context has dozens of spans that tell nothing. In a small table they would drown the few
    that do, and the gap would end training before those are learned.

    Two spans that are unrelated may still tell much of each other once a third is known, as a start
    and a duration do given whether it has ended. So a span also listens to its sources' sources.
    """
    chance = (chance_information(data.spans, data.codes) - HARMLESS_CHANCE).clamp(min=0)
    clear = (information - chance).clamp(min=0)
    believed = clear.clone()
    for third in data.drawn:
        indirect = clear[:, third, None].minimum(clear[third]).minimum(MAX_INDIRECT * chance)
        believed = believed.maximum(indirect)
    return believed
