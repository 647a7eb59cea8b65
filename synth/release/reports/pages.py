"""Fills a template. Everything is escaped, and each page forbids itself to load anything."""

import jinja2

from synth.metrics.figures import Score

NOTHING = "\N{EN DASH}"
METRIC_NAMES = {"f1": "F1", "macro_f1": "macro F1", "r2": "R²"}


def render(template: str, **values: object) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("synth.release.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"percent": percent, "figure": figure, "count": "{:,}".format}
    pages.filters["baseline"] = baseline
    pages.filters["metric_name"] = METRIC_NAMES.get
    return pages.get_template(template).render(**values)


def baseline(score: Score) -> str:
    """What a headline score's second figure is."""
    if score.name.startswith(("Membership", "Closer")):
        return "guessing"
    if score.name.startswith(("Efficacy", "Clustering", "Detection")):
        return "training rows"
    return "held-out rows"


def percent(share: float | None) -> str:
    if share is None:
        return NOTHING
    return "under 0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def figure(value: float | None) -> str:
    return NOTHING if value is None else f"{value:z.3f}"
