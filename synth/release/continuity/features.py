"""Rows, and rows with all that they own, as numbers that a decision tree can compare."""

from collections.abc import Iterator, Mapping

import numpy as np

from synth.columns.values import dense_codes
from synth.dataset.tables import looked_up
from synth.fitted.table import FittedTable, Stage, link_key
from synth.release.continuity.stack import Stack


def features(
    stack: Stack,
    fitted: Mapping[str, FittedTable],
    top: str,
    is_seen: Mapping[str, np.ndarray],
    without: Mapping[str, str | None] | None = None,
) -> np.ndarray:
    """(rows of `top`, features): its columns, and a summary of the seen rows of each table below
    it, `without` one column of some."""
    found = list(_ranks(stack, top, fitted[top]))
    for name in stack.graph.tree(top)[1:]:
        above = stack.lineage(name, top)
        rows = np.flatnonzero(is_seen[name] & (above >= 0))
        counts = np.bincount(above[rows], minlength=stack.size(top))
        first, last = np.full((2, len(counts)), -1)
        first[above[rows[::-1]]], last[above[rows]] = rows[::-1], rows
        found.append(counts.astype(np.float32))
        for ranks in _ranks(stack, name, fitted[name], (without or {}).get(name)):
            found.append(looked_up(ranks, last, -1))
            if counts.max(initial=0) > 1:
                means = np.bincount(above[rows], ranks[rows], len(counts)) / np.maximum(counts, 1)
                found += [looked_up(ranks, first, -1), means.astype(np.float32)]
    return np.column_stack(found or [np.zeros(stack.size(top), np.float32)])


def from_children(fitted: FittedTable) -> list[str]:
    """The totals and last dates, and the columns that are worked out from them."""
    plan, totals = fitted.transformer.plan, fitted.stages[Stage.AFTER_CHILDREN]
    columns = fitted.transformer.columns.formats
    return [name for name in columns if any(plan.depends(name, one.column) for one in totals)]


def _ranks(
    stack: Stack, name: str, fitted: FittedTable, without: str | None = None
) -> Iterator[np.ndarray]:
    """Of a made-up column, only whether it is null. A total would tell of unseen rows."""
    left_out = {without, *from_children(fitted)}
    keys = [*fitted.transformer.columns.formats, *(link_key(side.link) for side in fitted.links)]
    for key in (key for key in keys if key not in left_out):
        codes = dense_codes(stack.rows[name].frame[key])
        if len(codes) and codes.min() < codes.max():
            yield codes.astype(np.float32)
