"""Fills a template. Everything is escaped, and each page forbids itself to load anything."""

import html
import re
from functools import cache

import jinja2

from synth.gate import State
from synth.gate.verdict import grouped
from synth.release.reports.glossary import first_uses
from synth.spec.gate import Key
from synth.spec.shares import shares_in_words

NOTHING = "\N{EN DASH}"
TERMS_HERE = "<!--terms-->"
"""In a template: explain here the terms that have come up since the last such mark."""
METRIC_NAMES = {"f1": "F1", "macro_f1": "macro F1", "r2": "R²"}
LIMITED = {
    Key.MIN_ROWS: "The fewest rows that the source may have",
    Key.COPIES: "Copies of real rows",
    Key.NEAR_COPIES: "Near copies of real rows",
    Key.REPLAYED: "Real values in made-up columns",
    Key.IDENTIFIED: "Real values that tell a person apart",
    Key.REPEATED_RECORDS: "Repeats of one person's record",
    Key.ATTACK: "Telling who was in the data, or guessing their values",
    Key.COLUMN_ERROR: "The error of a column",
    Key.MEAN_ERROR: "The mean error of the columns",
    Key.COLUMN_LOSS: "A column's lost nulls, categories and links",
    Key.DEPENDENCE_LOSS: "Lost links between columns",
    Key.DETECTION: "Telling the rows from real ones",
    Key.EFFICACY_LOSS: "Worse predictions of the target",
    Key.PREDICTABILITY_LOSS: "Columns that no longer follow from the others",
    Key.SUM_ERROR: "Wrong means and sums",
    Key.TAIL_ERROR: "Too few or too many extreme values",
    Key.BROKEN: "Rows that break a relation of the source",
    Key.EMPTIED: "Emptied cells",
    Key.UNPARSED: "Made-up values in the wrong form",
    Key.GROUPING_ERROR: "Wrong numbers of rows for each id",
    Key.REGRESSION: "Being worse than the last release",
}
"""What each key of the gate limits, for a reader who has not seen the spec."""


def render(template: str, **values: object) -> str:
    return _with_terms(_templates().get_template(template).render(**values))


@cache
def _templates() -> jinja2.Environment:
    """Compiling a template takes longer than filling it."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("synth.release.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"percent": percent, "figure": figure, "count": "{:,}".format}
    pages.filters["metric_name"] = METRIC_NAMES.get
    pages.filters["limited"] = LIMITED.get
    pages.filters |= {"with_code": with_code, "grouped": grouped, "shares": shares_in_words}
    pages.globals["State"] = State
    return pages


def _with_terms(page: str) -> str:
    """Users' text is escaped by now, so it cannot pass for a mark."""
    head, start, body = page.partition("<main>")
    *parts, end = body.split(TERMS_HERE)
    texts = (" ".join(html.unescape(re.sub("<[^>]*>", " ", part)).split()) for part in parts)
    notes = (
        "".join(f"<div><dt>{term}:</dt> <dd>{own}</dd></div>" for term, own in new.items())
        for new in first_uses(texts)
    )
    explained = (
        part + f'<dl class="terms">{note}</dl>' * bool(note)
        for part, note in zip(parts, notes, strict=True)
    )
    return "".join([head, start, *explained, end])


def with_code(words: str) -> str:
    """As HTML. For our own sentences, which set a spec's keys in backticks."""
    return re.sub("`([^`]+)`", r"<code>\1</code>", html.escape(words))


def percent(share: float | None) -> str:
    if share is None:
        return NOTHING
    return "under 0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def figure(value: float | None) -> str:
    return NOTHING if value is None else f"{value:z.3f}"
