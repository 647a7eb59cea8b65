"""A discrete Bayesian network as an oracle: it draws rows, and knows their likelihood."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

FLOOR = 1e-8
"""Added to a row's probability, as in the papers, so that an impossible row costs 18.4 nats."""


@dataclass(frozen=True)
class Node:
    """table: (*each parent's states, own states), whose last axis sums to 1."""

    states: tuple[str, ...]
    parents: tuple[str, ...]
    table: np.ndarray


@dataclass(frozen=True)
class Network:
    """`nodes` come parents first. `columns` is the order in which the file declares them."""

    nodes: Mapping[str, Node]
    columns: tuple[str, ...]

    def sample(self, rows: int, rng: np.random.Generator) -> pa.Table:
        codes: dict[str, np.ndarray] = {}
        for name, node in self.nodes.items():
            below = node.table.cumsum(-1)[tuple(codes[parent] for parent in node.parents)]
            codes[name] = (rng.random((rows, 1)) >= below[..., :-1]).sum(1)
        return pa.table({n: pa.array(self.nodes[n].states).take(codes[n]) for n in self.columns})

    def fitness(self, synthetic: pa.Table, test: pa.Table, seed: int) -> dict[str, float]:
        return {
            "lsyn": self.mean_log_likelihood(synthetic),
            "ltest": self.refitted(synthetic).mean_log_likelihood(test),
        }

    def mean_log_likelihood(self, table: pa.Table) -> float:
        codes, known = self._codes(table)
        probability = known.astype(float)
        for name, node in self.nodes.items():
            probability *= node.table[tuple(codes[n] for n in (*node.parents, name))]
        return float(np.log(probability + FLOOR).mean())

    def refitted(self, table: pa.Table) -> "Network":
        """The same graph with maximum-likelihood tables, uniform where no row has the parents."""
        codes, known = self._codes(table)
        nodes = {}
        for name, node in self.nodes.items():
            counts = np.zeros_like(node.table)
            np.add.at(counts, tuple(codes[n] for n in (*node.parents, name)), known)
            counts += counts.sum(-1, keepdims=True) == 0
            nodes[name] = replace(node, table=counts / counts.sum(-1, keepdims=True))
        return Network(nodes, self.columns)

    def _codes(self, table: pa.Table) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Each column's state numbers, and the rows in which every value is a state."""
        codes = {
            name: pc.index_in(table[name], pa.array(node.states)).fill_null(-1).to_numpy()
            for name, node in self.nodes.items()
        }
        return codes, np.min(list(codes.values()), axis=0) >= 0
