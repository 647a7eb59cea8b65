import copy
from collections.abc import Sequence

import torch
from torch import Tensor

from synth.encoding.layout import Encoded, Span, Wanted
from synth.models.autoregressive.network import Network
from synth.models.base import LikelihoodModel
from synth.models.training import Run
from synth.spec.autoregressive import AutoregressiveSettings


def column_order(spans: Sequence[Span]) -> list[int]:
    """Fewest tokens first, but each span after the one that switches it off."""

    def rank(at: int) -> tuple[int, int]:
        switch = spans[at].switch
        size, depth = rank(switch.parent) if switch else (0, -1)
        return max(size, spans[at].size), depth + 1

    return sorted(range(len(spans)), key=rank)


class Autoregressive(LikelihoodModel):
    def __init__(self, spans: Sequence[Span], settings: AutoregressiveSettings, seed: int) -> None:
        super().__init__()
        self.spans, self.settings, self.order = spans, settings, column_order(spans)
        self.network = Network([spans[at] for at in self.order], 64, 64, seed)

    def fit(self, data: Encoded, run: Run) -> None:
        generator = run.generator("batches")
        codes = data.codes[torch.randperm(len(data), generator=generator, device=run.device)].T[
            self.order
        ]
        held, codes = codes.tensor_split([min(len(data) // 10 + 1, 3000)], 1)
        live = copy.deepcopy(self.network)
        optimizer = torch.optim.AdamW(live.parameters(), 3e-3, weight_decay=0.05, fused=True)
        best, kept, stale = -torch.inf, None, 0
        for step in run.steps(
            600, {"live": live, "mean": self.network, "adam": optimizer, "rng": generator}
        ):
            rows = torch.randint(codes.shape[1], (256,), generator=generator, device=run.device)
            loss = -live(codes[:, rows]).sum(0).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            run.report({"loss": loss})
            with torch.no_grad():
                torch._foreach_lerp_(
                    list(self.network.parameters()), list(live.parameters()), 8 / (step + 8)
                )
                if step % (1 + min(len(data) // 200, 50)) == 0:
                    score, stale = self.network(held).sum(0).mean(), stale + 1
                    if score > best:
                        best, kept, stale = score, copy.deepcopy(self.network.state_dict()), 0
                    if stale > 3:
                        break
        self.network.load_state_dict(kept)

    def log_prob(self, codes: Tensor) -> Tensor:
        return torch.cat([self.network(part.T[self.order]).sum(0) for part in codes.split(1024)])

    def sample(self, rows: int, generator: torch.Generator, wanted: Wanted) -> Encoded:
        net, device = self.network, generator.device
        table, total = net.table(), torch.zeros(rows, net.first.shape[1], device=device)
        heads = [h for g in net.groups for h in zip(g.prior + g.bias, g.outputs(), strict=True)]
        codes = torch.zeros(rows, len(self.order), dtype=torch.long, device=device)
        weights = torch.ones(rows, device=device)
        for place, at in enumerate(self.order):
            span = self.spans[at]
            hidden = net.towers((total * net.earlier[place, 0])[None], slice(place, place + 1))[0]
            chances = torch.addmm(heads[place][0], hidden, heads[place][1]).softmax(1)[
                :, : span.size
            ]
            if span.switch:
                off = torch.isin(
                    codes[:, span.switch.parent], torch.tensor(span.switch.codes, device=device)
                )
                chances[off] = 0
                chances[off, span.switch.unused] = 1
            running = (chances * wanted[at] if at in wanted else chances).cumsum(1)
            weights *= running[:, -1]
            spots = torch.rand(rows, 1, generator=generator, device=device) * running[:, -1:]
            codes[:, at] = torch.searchsorted(running, spots, right=True)[:, 0].clamp(
                max=span.size - 1
            )
            total += table[codes[:, at] + net.offsets[place]]
        if wanted:
            codes = codes[
                torch.rand(rows, generator=generator, device=device) * weights.max() < weights
            ]
        return Encoded(codes, torch.empty(len(codes), 0, device=device))
