"""The values that a rebuilt column may take, so that no constraint brings back a protected one."""

from synth.constraints.base import Split
from synth.constraints.products import Product
from synth.constraints.search import Search
from synth.constraints.sums import Sum
from synth.context.keys import is_part
from synth.encoding.histogram import Histogram
from synth.fitting.counted.histograms import histogram_of_rows


def fit_supports(search: Search) -> dict[str, Histogram]:
    return {key: _support(search, key).outline() for key in search.rewrites if not is_part(key)}


def _support(search: Search, column: str) -> Histogram:
    support, own = search.histograms[column], search.frame[column]
    if search.min_rows == 1 and isinstance(search.rewrites[column], Product | Sum | Split):
        # With protection off every real value is a cell, and a computed one would hit none.
        spread = histogram_of_rows(own, 2, is_continuous=True, nullable=False)
        support = spread if spread.ranges else support
    if not support.ranges:
        return support
    # What the column is rebuilt from may lie on a finer grid than most of its own values.
    ranges = support.ranges.refined(own.numbers[own.present])
    return support.model_copy(update={"ranges": ranges})
