"""Which columns of text or whole numbers hold dates or amounts."""

from collections.abc import Iterator, Sequence

from synth.errors import InputError
from synth.inference.forms.amounts import are_amounts, styled_amounts
from synth.inference.forms.cells import Cells, Reading
from synth.inference.forms.dates import styled_dates
from synth.inference.forms.integers import dated_numbers
from synth.parsing import arrow
from synth.parsing.amounts import Amounts
from synth.parsing.dates import Dates
from synth.parsing.inference import ambiguity, infer_readers
from synth.parsing.searches import Reader
from synth.spec.columns import Role


def find_readings(columns: Sequence[Cells]) -> tuple[list[Reading], list[str]]:
    """Of columns with no declared form; and a notice for each whose dates read in two ways."""
    texts = [cells for cells in columns if arrow.is_text(cells.field.type) and len(cells.sample)]
    specs = {cells.name: cells.spec for cells in columns}
    # Most columns are ruled out on a sample, which is why a plain table costs next to nothing.
    likely = infer_readers([{one.name: one.sample for one in texts}], specs, is_exact=False)
    block = {one.name: one.filled for one in texts if likely[one.name]}
    readers = infer_readers([block], specs, is_exact=False)
    readings, notices = [], []
    for cells in columns:
        own, may_be_dates = readers[cells.name], cells.spec.role != Role.NUMBER
        dates = [styled_dates(cells, one) for one in own if may_be_dates and isinstance(one, Dates)]
        tried = [Reading(cells, dates[0])] if dates else _as_numbers(cells, own)
        if not (reading := next((one for one in tried if one.fits), None)):
            continue
        if len(dates) < 2:
            readings.append(reading)
        elif cells.spec.role:
            raise InputError(ambiguity(cells.name, dates))
        else:
            doubt = ambiguity(cells.name, dates)
            notices.append(f"{doubt}. Until then it is treated as text, not as dates.")
    return readings, notices


def _as_numbers(cells: Cells, readers: Sequence[Reader]) -> Iterator[Reading]:
    yield from dated_numbers(cells)
    # Written back as it was read, 1,234 is right whichever mark its comma is.
    if readers and isinstance(form := readers[0], Amounts):
        plain = Reading(cells, form)
        if are_amounts(plain, form):
            yield Reading(cells, styled_amounts(plain, form))
