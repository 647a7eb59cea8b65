"""The Chow-Liu tree: the spanning tree of the columns with the most mutual information."""

import numpy as np
from scipy.special import xlogy

ROOT = -1
MAX_CELL_READS = 200_000_000
"""Every pair of columns reads every row, so a wide table's tree is chosen from fewer rows."""


def joint_counts(left: np.ndarray, right: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """How many rows hold each pair of codes."""
    return np.bincount(left * shape[1] + right, minlength=shape[0] * shape[1]).reshape(shape)


def mutual_information(codes: np.ndarray) -> np.ndarray:
    """I(i; j) = H(i) + H(j) - H(i, j), in nats. codes: (rows, columns) -> (columns, columns)."""
    rows, width = codes.shape
    columns = np.ascontiguousarray(codes.T, dtype=np.int64)
    size = int(columns.max()) + 1
    entropy = np.zeros((width, width))
    for i in range(width):
        cells = columns[i:] + (columns[i] * size)
        cells += np.arange(width - i)[:, None] * size**2
        shares = np.bincount(cells.ravel(), minlength=(width - i) * size**2) / rows
        entropy[i, i:] = entropy[i:, i] = -xlogy(shares, shares).reshape(width - i, -1).sum(1)
    alone = entropy.diagonal()
    return alone[:, None] + alone[None, :] - entropy


def chow_liu_edges(codes: np.ndarray) -> list[tuple[int, int]]:
    """(column, its parent) for every column, parents first. The first column's parent is ROOT."""
    rows, width = codes.shape
    stride = max(1, rows * width**2 // (2 * MAX_CELL_READS))
    information = mutual_information(codes[::stride])
    # Prim's algorithm, which adds each column after its parent.
    best, parents = np.zeros(width), np.full(width, ROOT)
    waiting = np.ones(width, dtype=bool)
    edges = []
    for _ in range(width):
        column = int(np.where(waiting, best, -np.inf).argmax())
        edges.append((column, int(parents[column])))
        waiting[column] = False
        closer = waiting & ((information[column] > best) | (parents == ROOT))
        best[closer], parents[closer] = information[column][closer], column
    return edges
