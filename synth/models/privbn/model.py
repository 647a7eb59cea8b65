"""p(row) is the product of p(column | its parents), each from one noisy table of counts."""

import logging
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from synth.errors import InputError
from synth.models.base import Model, keep_wanted
from synth.models.draws import draw_codes
from synth.models.layout import Encoded, Span, Wanted
from synth.models.privbn.parents import Candidates
from synth.models.training import Run
from synth.privacy.families import Family, PrivateFamilies
from synth.privacy.noise import SeededNoise
from synth.seeds import derive_rng
from synth.spec.baselines import PrivbnSettings

log = logging.getLogger(__name__)

PUBLISHED_ROWS = 50_000
MAX_COLUMNS = 200
MAX_CELLS = 4096
MAX_SCORED = 30_000
"""Parent sets in a whole search; fewer past PUBLISHED_ROWS, but one for each pair of columns."""
MATCHING_ROWS = 20_000
MATCHING_ROUNDS = 50
NO_PARENT = -1


class PrivBayes(Model):
    """order: (columns,), parents first.

    levels: (columns, columns), the level at which each child reads each parent, or NO_PARENT.
    tables: (columns, cells), each p(code | the parents' groups), flat and padded.
    """

    order: Tensor
    levels: Tensor
    tables: Tensor

    def __init__(self, spans: Sequence[Span], settings: PrivbnSettings, seed: int) -> None:
        super().__init__()
        check_width(len(spans))
        self.settings, self.groups = settings, [coarsenings(span) for span in spans]
        self._sizes = [[int(groups.max()) + 1 for groups in levels] for levels in self.groups]
        self._shares = [span.counts.double() / span.counts.sum() for span in spans]
        cells = max(MAX_CELLS, *(span.size for span in spans))
        self.register_buffer("order", torch.arange(len(spans)))
        self.register_buffer("levels", torch.full([len(spans)] * 2, NO_PARENT))
        self.register_buffer("tables", torch.zeros(len(spans), cells))

    def fit(self, data: Encoded, run: Run) -> None:
        log.warning("Without protection.epsilon, privbn adds noise but gives no privacy guarantee.")
        codes = data.codes[run.order(len(data), "rows")[:PUBLISHED_ROWS]].cpu().numpy()
        noise = SeededNoise(len(self.groups), derive_rng(run.seed, "noise"))
        self.learn(PrivateFamilies(codes, self.groups, noise), len(codes), run)

    def learn(self, private: PrivateFamilies, rows: int, run: Run) -> None:
        """`rows` need only be about right, as it sets nothing but limits."""
        entropy = 0.0
        for at, family in enumerate(self._network(private, rows, run)):
            self.order[at] = family.child
            for column, level in family.parents:
                self.levels[family.child, column] = level
            counts = torch.from_numpy(private.measure(family)).clamp(min=0)
            # Parents that noise has left with no row get the child's own shares.
            counts += 1e-9 * self._shares[family.child]
            chances = counts / counts.sum(1, keepdim=True)
            self._table(family.child).copy_(chances)
            entropy -= float(torch.xlogy(counts, chances).sum() / counts.sum())
        if self.settings.match_marginals:
            self._match_marginals(run.generator("matching"))
        run.report({"loss": entropy}, force=True)

    def sample(self, rows: int, generator: torch.Generator, wanted: Wanted) -> Encoded:
        codes = self.order.new_zeros(rows, len(self.order))
        for child in self.order.tolist():
            given = self._contexts(child, codes)
            codes[:, child] = draw_codes(self._table(child).double(), given, generator)
        return keep_wanted(Encoded.of_codes(codes), wanted, generator)

    def _network(self, private: PrivateFamilies, rows: int, run: Run) -> list[Family]:
        """A random root, then one column at a time, with the parents that tell most about it."""
        columns, rng = len(self.groups), derive_rng(run.seed, "network")
        useful_cells = int(rows / (self.settings.theta * private.noise.scale))
        scored = MAX_SCORED * PUBLISHED_ROWS // max(rows, PUBLISHED_ROWS)
        max_new = max(scored // max(math.comb(columns, 2), 1), 1)
        candidates = Candidates(self._sizes, min(useful_cells, MAX_CELLS), max_new, rng)
        network = [Family(int(rng.integers(columns)), ())]
        while len(network) < columns:
            candidates.join(network[-1].child)
            network.append(private.strongest(candidates.families()))
        return network

    def _match_marginals(self, rng: torch.Generator) -> None:
        """Counts that were cut off at zero make rare codes too common. Proportional fitting takes
        each column back to the shares of its histogram, under parents that are drawn."""
        codes = self.order.new_zeros(MATCHING_ROWS, len(self.order))
        for child in self.order.tolist():
            given, table = self._contexts(child, codes), self._table(child).double()
            weights = given.bincount(minlength=len(table)).double() / len(codes)
            for _ in range(MATCHING_ROUNDS):
                table *= self._shares[child].to(table.device) / (weights @ table)
                table /= table.sum(1, keepdim=True)
            self._table(child).copy_(table)
            codes[:, child] = draw_codes(table, given, rng)

    def _parents(self, child: int) -> list[tuple[int, int]]:
        return [one for one in enumerate(self.levels[child].tolist()) if one[1] != NO_PARENT]

    def _table(self, child: int) -> Tensor:
        contexts = math.prod(self._sizes[column][level] for column, level in self._parents(child))
        return self.tables[child, : contexts * self._sizes[child][0]].view(contexts, -1)

    def _contexts(self, child: int, codes: Tensor) -> Tensor:
        """The row of the child's table that each row's parents select."""
        contexts = codes.new_zeros(len(codes))
        for column, level in self._parents(child):
            groups = torch.from_numpy(self.groups[column][level]).to(codes.device)
            contexts = contexts * self._sizes[column][level] + groups[codes[:, column]]
        return contexts


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns to learn, and privbn takes {MAX_COLUMNS}. "
            "Drop columns, or use another model."
        )


def coarsenings(span: Span) -> list[np.ndarray]:
    """Each code's group at each level. Bins join their neighbours in pairs, down to two groups.
    Categories never join, nor do states such as null, which come after the bins."""
    bins = 0 if span.positions is None else int(span.positions.isfinite().sum())
    levels = [np.arange(span.size)]
    while bins > 2:
        finer, halved = levels[-1], -(-bins // 2)
        levels.append(np.where(finer < bins, finer // 2, finer - bins + halved))
        bins = halved
    return levels
