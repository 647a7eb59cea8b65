"""What scoring finds of related tables. Nothing here holds a cell value."""

import re
from typing import Literal

from synth.metrics.figures import Figure, Record, Rows, Score
from synth.metrics.scorecard import Scorecard

Kind = Literal[
    "broken keys", "backward steps", "broken link", "shape", "second parent", "lost dependence"
]


class LinkScore(Record):
    """A figure that reaches beyond one row of `table`, in which 1 is worst."""

    kind: Kind
    name: str
    table: str
    columns: list[str] = []
    words: str = ""
    figure: Figure


class DatabaseScores(Record):
    """`cards` has each private table, the root first. `families` scores a table with one row a
    root, which sums up all that the root owns; None if it owns nothing that is learned."""

    format: Literal[1] = 1
    cards: dict[str, Scorecard]
    families: Scorecard | None
    links: list[LinkScore]

    @property
    def rows(self) -> Rows:
        """Of the root."""
        return next(iter(self.cards.values())).rows

    def metrics(self) -> dict[str, float]:
        """Every figure under a name that MLflow accepts."""
        flat = {
            f"tables/{_label(at, table)}/{name}": value
            for at, (table, card) in enumerate(self.cards.items())
            for name, value in card.metrics().items()
        }
        whole = self.families.metrics() if self.families else {}
        flat |= {
            f"families/{name}": value
            for name, value in whole.items()
            if name.startswith(("privacy", "fidelity/detection")) and "/columns/" not in name
        }
        for at, link in enumerate(self.links):
            flat[f"links/{_label(at, f'{link.table} {link.name}')}"] = link.figure.value
        return flat

    def headline(self) -> list[Score]:
        """The families' figures, then the worst of each kind."""
        whole = self.families or next(iter(self.cards.values()))
        wanted = ("Detection", "Exact", "Near", "Membership")
        scores = [
            score.model_copy(update={"name": f"{score.name} (families)"})
            for score in whole.headline()
            if score.name.startswith(wanted) or score.value is None
        ]
        shapes = [card.fidelity.shape for card in self.cards.values() if card.fidelity]
        worst = {"Column shape error, worst table": shapes}
        for link in self.links:
            worst.setdefault(f"{link.name.capitalize()}, worst", []).append(link.figure)
        for name, figures in worst.items():
            if figure := max(figures, key=lambda one: one.value, default=None):
                scores.append(Score(name=name, value=figure.value, real=figure.real))
        return scores


def _label(at: int, name: str) -> str:
    return f"{at}_{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:60]}"
