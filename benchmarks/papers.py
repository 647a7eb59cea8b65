"""Runs the cells of docs/reference/measurements/papers.md, and prints its tables.

    OMP_NUM_THREADS=1 python benchmarks/papers.py DATA OUT [PART ...] [--no-run]

The parts are table, recipes and claims; with none named, all run. Finished cells are kept in OUT
and are not run again, so it resumes after a stop. `synth benchmark --out OUT` shares them.
"""

import argparse
from statistics import fmean, stdev
from typing import NamedTuple

from synth.benchmark.cells import CellStore, run_trial
from synth.benchmark.datasets import find_datasets
from synth.benchmark.leaderboard import EFFICACY
from synth.benchmark.plots import scatter_plots
from synth.benchmark.published import ORACLES, PAPER_SETS, PUBLISHED
from synth.benchmark.trials import plan_trials
from synth.spec.benchmark import BenchmarkSpec
from synth.storage.location import Location


class Cells(NamedTuple):
    models: list[str]
    tables: tuple[str, ...]
    seeds: int = 1
    minutes: float = 600


# Every budget is fixed beforehand, so no test row decides when training stops.
LARGE = {
    "real": "Real rows",
    "autoregressive": None,
    "ctgan:max_steps=5000": "CTGAN",
    "octgan:max_steps=5000": None,
    "tvae:max_steps=5000": "TVAE",
}
SMALL = {
    "clbn": "CLBN",
    "privbn:paper": "PrivBN",
    "tablegan:paper:max_steps=5000": "TableGAN",
    "veegan:paper:max_steps=5000": "VEEGAN",
}
CTGAN, OCTGAN = "ctgan:max_steps=2000", "octgan:max_steps=2000"
ABLATIONS = [f"octgan:{name}:max_steps=2000" for name in ("fixed", "only_g", "only_d")]
PLAN = {
    "table": [Cells(list(LARGE), PAPER_SETS), Cells(list(SMALL), (*ORACLES, "adult", "news"))],
    "recipes": [
        Cells(["ctgan:paper"], ("grid", "adult")),
        Cells(["octgan:paper"], ("grid", "ring"), minutes=60),
    ],
    "claims": [
        Cells([CTGAN, f"{CTGAN}:modes=false"], ("gridr", "adult"), seeds=3),
        Cells([CTGAN, f"{CTGAN}:training_by_sampling=false"], ("adult", "credit"), seeds=3),
        Cells([OCTGAN, *ABLATIONS], ("gridr", "adult"), seeds=3),
    ],
}


def run(cells, data, store):
    spec = BenchmarkSpec(models=cells.models, seeds=cells.seeds, max_minutes=cells.minutes)
    for trial in plan_trials(spec, find_datasets(cells.tables, data, None)):
        if trial.model in cells.models and not store.get(trial):
            store.put(run_trial(trial))


def figures(cell):
    """Lsyn and Ltest, or the one score of efficacy, each with its number of decimals."""
    if cell.kind == "paper":
        return [(cell.scores[name], 3) for name in EFFICACY if name in cell.scores]
    return [(cell.scores[f"likelihood/{name}"], 2) for name in ("lsyn", "ltest")]


def score(cell):
    return "/".join(
        f"{x:.{digits}f}" if abs(x) < 1e3 else f"{x:.1e}" for x, digits in figures(cell)
    )


def show(header, rows):
    print(f"| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    print(*(f"| {' | '.join(row)} |" for row in rows), "", sep="\n")


def table(found):
    models = LARGE | SMALL

    def entry(name, model):
        cell, theirs = found.get((name, model, 0)), PUBLISHED.get(models[model])
        return (score(cell) if cell else "") + (f"<br>*{theirs[name]}*" if theirs else "")

    def clustering(name):
        cells = (found.get((name, model, 0)) for model in models)
        scores = (cell and cell.scores.get("efficacy/clustering") for cell in cells)
        return [f"{name}, clustering", *(f"{x:.2f}" if x else "" for x in scores)]

    rows = [[name, *(entry(name, model) for model in models)] for name in PAPER_SETS]
    header = ["", *(model.partition(":")[0] for model in models)]
    show(header, [*rows, clustering("adult"), clustering("news")])


def recipes(found):
    planned = [(name, cells.models[0], 0) for cells in PLAN["recipes"] for name in cells.tables]
    rows = [
        [cell.model, cell.dataset, f"{cell.steps:,}", f"{cell.fit_cpu_seconds:.0f}", score(cell)]
        for cell in filter(None, map(found.get, planned))
    ]
    show(["Model", "Data", "Steps", "CPU s", "Score"], rows)


def claims(found):
    def entry(name, model, seeds):
        cells = list(filter(None, (found.get((name, model, seed)) for seed in range(seeds))))
        if len(cells) < seeds:
            return "not run"
        values, digits = zip(*(figures(cell)[-1] for cell in cells), strict=True)
        spread = f"{fmean(values):.{digits[0]}f} ± {stdev(values):.{digits[0]}f}"
        return f"{spread} ({fmean(cell.fit_cpu_seconds for cell in cells):.0f} s)"

    for models, tables, seeds, _ in PLAN["claims"]:
        show(["", *tables], [[m, *(entry(name, m, seeds) for name in tables)] for m in models])
    for cell in found.values():
        if times := [f"{x:.3f}" for name, x in cell.losses.items() if name.startswith("time")]:
            print(f"{cell.dataset} {cell.model} seed {cell.seed}: time points", *times)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data")
    parser.add_argument("out")
    parser.add_argument("parts", nargs="*", metavar="part")
    parser.add_argument("--no-run", action="store_true", help="only print what OUT holds")
    options = parser.parse_args()
    if set(options.parts) - set(PLAN):
        parser.error(f"the parts are {', '.join(PLAN)}")
    store = CellStore(options.out)
    for part in options.parts or PLAN:
        for cells in [] if options.no_run else PLAN[part]:
            run(cells, options.data, store)
        newest = {(cell.dataset, cell.model, cell.seed): cell for cell in store.all()}
        {"table": table, "recipes": recipes, "claims": claims}[part](newest)
    named = (
        c.model_copy(update={"model": c.model.partition(":")[0]})
        for c in newest.values()
        if c.model in LARGE | SMALL
    )
    if image := scatter_plots(list(named)):
        with (Location(options.out) / "gaussians.png").writer() as file:
            file.write(image)
