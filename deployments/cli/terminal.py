"""Progress bars, notices, scores and checks. Users' text is never read as markup."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn
from rich.table import Column, Table

if TYPE_CHECKING:
    from synth.columns.roles import Treatment
    from synth.gate import Verdict
    from synth.metrics.figures import Score

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
notices = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)
"""For a command whose standard output is read by a program."""


class _Printer(logging.Handler):
    def __init__(self, to: Console) -> None:
        super().__init__()
        self._to = to

    def emit(self, record: logging.LogRecord) -> None:
        self._to.print(record.getMessage(), style="yellow" if record.levelno > logging.INFO else "")


@contextmanager
def progress_bars(to: Console = console) -> Iterator[Callable[[str, float], None]]:
    """Yields `show(stage, fraction)`. Where there is no terminal, only notices are printed."""
    bars = Progress(
        SpinnerColumn(finished_text="[green]✓"),
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        console=to,
        refresh_per_second=4,
        disable=not to.is_terminal,
    )
    stages: dict[str, TaskID] = {}

    def show(stage: str, fraction: float) -> None:
        if stage not in stages:
            stages[stage] = bars.add_task(stage[0].upper() + stage[1:], total=1)
        bars.update(stages[stage], completed=fraction)

    logger, printer = logging.getLogger("synth"), _Printer(to)
    logger.setLevel(logging.INFO)
    logger.addHandler(printer)
    try:
        with bars:
            yield show
    finally:
        logger.removeHandler(printer)


def print_scores(scores: Sequence["Score"]) -> None:
    from synth.release.reports.glossary import terms_in

    figures = (Column(title, justify="right") for title in ("Synthetic", "Baseline"))
    table = Table("Score", *figures, box=box.SIMPLE_HEAD)
    for score in scores:
        table.add_row(
            score.name, *("-" if v is None else f"{v:.3f}" for v in (score.value, score.real))
        )
    console.print(table)
    for line in terms_in("\n".join(score.name for score in scores)):
        console.print(f"  {line}", style="dim")


def print_checks(verdict: "Verdict") -> None:
    from synth.gate.checklist import Outcome, checklist

    lines = checklist(verdict)
    styles = {Outcome.PASSED: "green", Outcome.FAILED: "red"}
    console.print("\nChecked:")
    for line in (line for line in lines if line.outcome is not Outcome.UNCHECKED):
        console.print(f"  {line}", style=styles.get(line.outcome, "yellow"))
    if unchecked := [str(line) for line in lines if line.outcome is Outcome.UNCHECKED]:
        console.print("\n  ".join(["Not checked:", *unchecked]))


def print_decisions(treatments: Sequence["Treatment"], relations: Sequence[str]) -> None:
    lines = [f"{t.name!r}: {t.word} ({t.reason})" for t in treatments if not t.role.is_modelled]
    if lines:
        console.print(
            "\n  ".join(["Columns that are made up, left out or learned as free text:", *lines])
        )
    if relations:
        console.print("\n  ".join(["Relations kept:", *relations]))
