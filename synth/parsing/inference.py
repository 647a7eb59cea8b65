"""What columns of text hold. It types CSV files, and finds the forms of any source's text."""

import json
from collections.abc import Iterable, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from synth.parsing import arrow
from synth.parsing.amounts import Amounts
from synth.parsing.dates import Dates
from synth.parsing.declared import NONE, declared_writing
from synth.parsing.flags import Flags
from synth.parsing.searches import AmountSearch, DateSearch, FixedSearch, Reader, Search
from synth.parsing.texts import is_blank, trimmed
from synth.spec.columns import ColumnSpec, Fake, Role

_WORD_FAKES = set(Fake) - {Fake.CODE, Fake.PHONE, Fake.CARD}


def infer_readers(
    blocks: Iterable[Mapping[str, pa.Array]], specs: Mapping[str, ColumnSpec], *, is_exact: bool
) -> dict[str, Sequence[Reader]]:
    """For each column in `specs`: one reader, none if it is plain text, or two if it is ambiguous.

    With `is_exact`, a reader loses nothing of any cell, for values that are never written back.
    Without, it may miss half of the distinct cells, and the caller judges those.
    """
    searches = {name: _searches(name, spec, is_exact) for name, spec in specs.items()}
    empty = {name for name, spec in specs.items() if not declared_writing(name, spec.form)}
    for block in blocks:
        for name in filter(searches.get, block):
            cells = searches[name][0].informative(arrow.plain(block[name]))
            texts = trimmed(pc.unique(cells))
            if len(texts := texts.filter(~is_blank(texts))):
                empty.discard(name)
                searches[name] = _first_that_fits(searches[name], texts)
    best = {name: left[0] for name, left in searches.items() if left and name not in empty}
    proven = {convention for search in best.values() for convention in search.proves()}
    return {name: best[name].readers(proven) if name in best else [] for name in specs}


def _searches(name: str, spec: ColumnSpec, is_exact: bool) -> list[Search]:
    declared = declared_writing(name, spec.form)
    if spec.form == NONE or spec.role == Role.DROP or spec.fake in _WORD_FAKES:
        return []
    if declared:
        return [FixedSearch(declared, is_exact)]
    return [DateSearch(is_exact), AmountSearch(is_exact), FixedSearch(Flags(), is_exact)]


def _first_that_fits(searches: list[Search], texts: pa.Array) -> list[Search]:
    """No text is of two kinds, so one search that fits rules the others out."""
    for search in searches:
        search.see(texts)
        if search.misses:
            return [search]
    return []


def may_be_quantity(spec: ColumnSpec) -> bool:
    """Whether the spec lets a column be learned as dates or amounts."""
    return not spec.fake and spec.form != NONE and spec.role in (None, Role.TIME, Role.NUMBER)


def ambiguity(name: str, readers: Sequence[Reader]) -> str:
    """What to tell the user of a column with two readers. It quotes no cell."""
    if isinstance(first := readers[0], Amounts):
        doubt = "a comma could mark thousands or decimals"
        forms = [f"1,234{first.unit}", f"1234,567{first.unit}"]
    else:
        doubt = "day and month cannot be told apart"
        forms = [one.patterns[0] for one in readers if isinstance(one, Dates)]
    key = json.dumps(name, ensure_ascii=False)
    ways = " or ".join(f'columns: {{{key}: {{form: "{form}"}}}}' for form in forms)
    return f"In column {name!r}, {doubt}. Settle it in the spec with {ways}"
