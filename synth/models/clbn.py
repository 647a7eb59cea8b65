"""A Chow-Liu Bayesian network: p(row) is the product of p(column | its one parent)."""

from collections.abc import Sequence

import torch
from torch import Tensor

from synth.chow_liu import ROOT, chow_liu_edges
from synth.models.base import Model
from synth.models.draws import draw_codes
from synth.models.layout import Encoded, Span, Wanted
from synth.models.training import Run
from synth.spec.baselines import ClbnSettings

MAX_CONTEXTS = 128
"""As a parent, a column's rarer codes share one context, which bounds the size of the tables."""


class ChowLiuNetwork(Model):
    """edges: (columns, 2), each column and its parent, parents first.

    contexts: (all codes,), the row of a child's table that each code selects.
    tables: (contexts, all codes), p(code | the parent's context).
    """

    edges: Tensor
    contexts: Tensor
    tables: Tensor

    def __init__(self, spans: Sequence[Span], settings: ClbnSettings, seed: int) -> None:
        super().__init__()
        self._sizes = [span.size for span in spans]
        height = min(max(self._sizes), MAX_CONTEXTS)
        ranks = [span.counts.argsort(descending=True, stable=True).argsort() for span in spans]
        self.register_buffer("edges", torch.zeros(len(spans), 2, dtype=torch.int64))
        self.register_buffer("contexts", torch.cat(ranks).clamp(max=height - 1))
        self.register_buffer("tables", torch.zeros(height, sum(self._sizes)))

    def fit(self, data: Encoded, run: Run) -> None:
        contexts = self.contexts.split(self._sizes)
        held = torch.stack([of[codes] for of, codes in zip(contexts, data.codes.T, strict=True)], 1)
        tables = self.tables.split(self._sizes, 1)
        for _ in run.steps(1, {"model": self}):
            edges = chow_liu_edges(held.cpu().numpy())
            self.edges.copy_(torch.tensor(edges))
            loss = self.tables.new_zeros(())
            for column, parent in edges:
                table = tables[column]
                given = 0 if parent == ROOT else held[:, parent]
                cells = given * table.shape[1] + data.codes[:, column]
                counts = cells.bincount(minlength=table.numel()).view(table.shape)
                table.copy_(counts / counts.sum(1, keepdim=True).clamp(min=1))
                loss -= torch.xlogy(counts, table).sum() / len(data)
            run.report({"loss": loss}, force=True)

    def sample(self, rows: int, generator: torch.Generator, wanted: Wanted) -> Encoded:
        contexts, edges = self.contexts.split(self._sizes), self.edges.tolist()
        weights = self._weights_given(wanted)
        if not weights[edges[0][0]].any():
            rows = 0
        codes = self.edges.new_zeros(rows, len(edges))
        for column, parent in edges:
            given = codes.new_zeros(rows) if parent == ROOT else contexts[parent][codes[:, parent]]
            codes[:, column] = draw_codes(weights[column], given, generator)
        return Encoded.of_codes(codes)

    def _weights_given(self, wanted: Wanted) -> list[Tensor]:
        """Each table times the chance that the condition holds below it: one pass to the root."""
        contexts = self.contexts.split(self._sizes)
        weights = [
            table.double() * wanted.get(j, 1.0)
            for j, table in enumerate(self.tables.split(self._sizes, 1))
        ]
        for column, parent in reversed(self.edges.tolist()[1:]):
            weights[parent] *= weights[column].sum(1)[contexts[parent]]
        return weights


build = ChowLiuNetwork
