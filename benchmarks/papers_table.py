"""Prints the table in docs/benchmark.md from a folder of cells: the newest of each, at seed 0.

python benchmarks/papers_table.py OUT_DIR
"""

import sys

from synth.benchmark.cells import CellStore
from synth.benchmark.leaderboard import EFFICACY
from synth.benchmark.published import PAPER_SETS, PUBLISHED

MODELS = ("real", "autoregressive", "ctgan", "octgan", "tvae", "clbn", "independent")


def entry(cell):
    if cell is None:
        return "not run"
    if cell.kind == "paper":
        score = next(f"{cell.scores[name]:.3f}" for name in EFFICACY if name in cell.scores)
    else:
        score = f"{cell.scores['likelihood/lsyn']:.2f} / {cell.scores['likelihood/ltest']:.2f}"
    if cell.model == "real":
        return score
    epochs = f"{cell.epochs} ep, " if cell.epochs else ""
    return f"{score}<br>{epochs}{max(1, cell.fit_cpu_seconds):.0f} s"


def best_published(name):
    """By Ltest, for an oracle."""
    figures = {model: row[name] for model, row in PUBLISHED.items() if model != "Real rows"}
    best = max(figures, key=lambda model: float(figures[model].split("/")[-1]))
    return f"{figures[best]}<br>{best}"


if __name__ == "__main__":
    cells = {(c.dataset, c.model): c for c in CellStore(sys.argv[1]).all() if c.seed == 0}
    print("| |", " | ".join(MODELS), "| CTGAN, published | Best published |")
    print("|---|" + "--:|" * (len(MODELS) + 2))
    for name in PAPER_SETS:
        ours = [entry(cells.get((name, model))) for model in MODELS]
        theirs = [
            text.replace("/", " / ") for text in (PUBLISHED["CTGAN"][name], best_published(name))
        ]
        print("|", " | ".join([name, *ours, *theirs]), "|")
