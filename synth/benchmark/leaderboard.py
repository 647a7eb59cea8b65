"""Cells as Markdown tables, with the published figures beside them."""

import re
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from textwrap import indent

from synth.benchmark.cells import Cell
from synth.benchmark.published import PAPER_SETS, PUBLISHED
from synth.metrics.scores import HEADLINE
from synth.spec.benchmark import REAL

EFFICACY = ("efficacy/f1", "efficacy/macro_f1", "efficacy/r2")
Entry = Callable[[list[Cell]], str]


def leaderboard(cells: Sequence[Cell]) -> str:
    """Each figure is the mean over the seeds that were run."""
    oracles = [cell for cell in cells if cell.kind in ("mixture", "network")]
    papers = [cell for cell in cells if cell.kind == "paper"]
    clustered = [cell for cell in papers if "efficacy/clustering" in cell.scores]
    own = [cell for cell in cells if cell.kind == "own"]
    sections = {
        "Likelihood fitness: Lsyn / Ltest": _grid(oracles, _likelihood, with_published=True),
        "Efficacy: F1, macro F1 or R2": _grid(papers, _efficacy, with_published=True),
        "Clustering: silhouette": _grid(clustered, lambda c: _mean(c, "efficacy/clustering")),
        **{
            _text(name): _scorecards([c for c in own if c.dataset == name])
            for name in _datasets(own)
        },
        "Training: CPU seconds to fit (budget), seeds": _grid(
            [cell for cell in cells if cell.model != REAL], _training
        ),
    }
    return "\n".join(f"## {title}\n\n{table}\n" for title, table in sections.items() if table)


def models_of(cells: Iterable[Cell]) -> list[str]:
    return sorted({cell.model for cell in cells}, key=lambda model: (model != REAL, model))


def _datasets(cells: Iterable[Cell]) -> list[str]:
    names = {cell.dataset for cell in cells}
    return [name for name in PAPER_SETS if name in names] + sorted(names - set(PAPER_SETS))


def _grid(cells: Sequence[Cell], entry: Entry, with_published: bool = False) -> str:
    """A row for each model and a column for each data set."""
    names = _datasets(cells)
    rows = []
    for model in models_of(cells):
        groups = ([c for c in cells if (c.model, c.dataset) == (model, name)] for name in names)
        rows.append([model, *(entry(group) if group else "" for group in groups)])
    if with_published and set(names) & set(PAPER_SETS):
        for model, figures in PUBLISHED.items():
            printed = (figures.get(name, "").replace("/", " / ") for name in names)
            rows.append([f"{model}, published", *printed])
    return _markdown(["Model", *names], rows)


def _scorecards(cells: Sequence[Cell]) -> str:
    """One table of a user's: a row for each score and a column for each model."""
    groups = {model: [c for c in cells if c.model == model] for model in models_of(cells)}
    rows = [
        [label, *(_mean(group, name) for group in groups.values())]
        for name, label in _headlines(cells).items()
    ]
    rows.append(["Passes the gate", *map(_passes, groups.values())])
    refused = (_refusal(cell) for group in groups.values() for cell in group if cell.refusal)
    return "\n\n".join([_markdown(["Score", *groups], rows), *refused])


def _headlines(cells: Sequence[Cell]) -> dict[str, str]:
    """The label of each headline score. Related tables have them by table, and for families."""
    scored = dict.fromkeys(name for cell in cells for name in cell.scores)
    parts = dict(re.findall(r"^(families/|tables/\d+_([^/]*)/|)", name)[0] for name in scored)
    return {
        part + name: f"{label} ({table or 'families'})" if part else label
        for part, table in parts.items()
        for name, label in HEADLINE.items()
        if part + name in scored
    }


def _refusal(cell: Cell) -> str:
    """Indented, so that a column's name stays text."""
    return f"{_text(cell.model)}, seed {cell.seed}:\n\n{indent(cell.refusal, '    ')}"


def _passes(cells: list[Cell]) -> str:
    verdicts = [cell.scores["gate/passed"] for cell in cells if "gate/passed" in cell.scores]
    return f"{sum(verdicts):.0f} of {len(verdicts)}" if verdicts else ""


def _mean(cells: list[Cell], name: str, digits: int = 3) -> str:
    values = [cell.scores[name] for cell in cells if name in cell.scores]
    return f"{fmean(values):.{digits}f}" if values else ""


def _likelihood(cells: list[Cell]) -> str:
    return f"{_mean(cells, 'likelihood/lsyn', 2)} / {_mean(cells, 'likelihood/ltest', 2)}"


def _efficacy(cells: list[Cell]) -> str:
    return "".join(_mean(cells, name) for name in EFFICACY)


def _training(cells: list[Cell]) -> str:
    budgets = {f"{cell.max_minutes:g} min" for cell in cells if cell.max_minutes}
    budgets |= {f"{cell.epochs} epochs" for cell in cells if cell.epochs}
    seconds = fmean(cell.fit_cpu_seconds for cell in cells)
    return f"{seconds:.0f} ({', '.join(sorted(budgets)) or 'none'}), {len(cells)}"


def _markdown(header: list[str], rows: list[list[str]]) -> str:
    if not rows:
        return ""
    first, *rest = (f"| {' | '.join(map(_text, row))} |" for row in (header, *rows))
    return "\n".join([first, "|---|" + "--:|" * (len(header) - 1), *rest])


def _text(words: str) -> str:
    """A file's name stays text in Markdown."""
    return re.sub(r"[\\|<>*`&\[\]\n]", lambda match: f"&#{ord(match[0])};", words)
