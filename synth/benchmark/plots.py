"""Scatter plots of the Gaussian sets, in which a lost or smeared mode is plain to see."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from synth.benchmark.cells import Cell
from synth.benchmark.leaderboard import models_of
from synth.benchmark.mixtures import MIXTURES

INCHES = 1.9


def scatter_plots(cells: Sequence[Cell]) -> bytes | None:
    """A PNG with a row for each Gaussian set and a column for each model, at its first seed."""
    by_seed = sorted((cell for cell in cells if cell.points), key=lambda cell: -cell.seed)
    shown = {(cell.dataset, cell.model): cell for cell in by_seed}
    if not shown:
        return None
    names = [name for name in MIXTURES if any(cell.dataset == name for cell in by_seed)]
    models = models_of(by_seed)
    figure = Figure((INCHES * len(models) + 0.3, INCHES * len(names) + 0.3), layout="constrained")
    grid = figure.subplots(len(names), len(models), squeeze=False)
    for name, row in zip(names, grid, strict=True):
        reach = np.abs(MIXTURES[name].means).max() + 1
        for model, axes in zip(models, row, strict=True):
            axes.set(xlim=(-reach, reach), ylim=(-reach, reach), xticks=[], yticks=[], aspect=1)
            if cell := shown.get((name, model)):
                axes.scatter(*np.array(cell.points).T, s=2, alpha=0.5, linewidths=0)
        row[0].set_ylabel(name)
    for model, axes in zip(models, grid[0], strict=True):
        axes.set_title(model, fontsize=9, parse_math=False)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=100)
    return image.getvalue()
