"""The weights of version 1 of a database, as today's network reads them."""

from collections.abc import Mapping

import torch
from torch import Tensor

from synth.context.keys import part_of
from synth.fitted.dataset import TIME_LEFT
from synth.fitted.table import FittedTable, repeat_key
from synth.models.autoregressive.ensemble import Ensemble
from synth.models.autoregressive.network import Network


def network_of_database_1(tensors: Mapping[str, Tensor]) -> Ensemble:
    """Version 1 of a database laid all spans' weights end to end. Each becomes a group of one."""
    sizes, drawn = tensors["sizes"], tensors["drawn"]
    slots = torch.tensor([*drawn.tolist(), *sorted(set(range(len(sizes))) - set(drawn.tolist()))])
    embeddings = tensors["embeddings"].split(sizes.tolist())
    outputs, priors = (tensors[key].split(sizes[drawn].tolist()) for key in ("outputs", "priors"))
    network = Network(
        spans=slots,
        order=slots.argsort(),
        unused=torch.full_like(drawn, -1),
        mix=tensors["mix"][:, slots],
        layers=list(tensors["layers"]),
        biases=list(tensors["biases"]),
        embeddings=[embeddings[span][None] for span in slots.tolist()],
        outputs=[own[None] for own in outputs],
        priors=[own[None, None] for own in priors],
    )
    return Ensemble([network])


def with_tokens_of_database_1(fitted: FittedTable) -> FittedTable:
    """From today's tokens. Version 1 knew them by position alone. It was told no time left, and
    each value of the last alike row just before the row's own."""
    tokens = [name for name in fitted.tokens if not name.endswith(part_of("", TIME_LEFT))]
    for key in (key for key in fitted.tokens if f"last alike {key}" in fitted.tokens):
        tokens.remove(f"last alike {key}")
        first = repeat_key(key) if repeat_key(key) in tokens else key
        tokens.insert(tokens.index(first), f"last alike {key}")
    return fitted.changed(tokens=tokens)
