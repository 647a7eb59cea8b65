"""Which row of a CSV file holds the column names.

Names are published, so a row that may be somebody's record is never taken for them unasked.
"""

import itertools
import logging
import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from synth.errors import InputError
from synth.tables.source import check_distinct

log = logging.getLogger(__name__)
_MOST_TITLE_ROWS = 20
_LIKE_A_CELL = re.compile(r"[\W_]*\d[\d\W_T]*Z?|\S+@\S+\.\S+")
_SETTLE = (
    "say in the spec how it is read: csv.separator, and csv.skip_lines for the number of lines "
    "above the names"
)


def named_blocks(blocks: Iterator[pa.Table], label: str, is_told: bool) -> Iterator[pa.Table]:
    """The rows below the header, under its names. With `is_told`, the header is the first row."""
    if (first := next(blocks, None)) is None:
        return
    at = 0 if is_told else _title_rows(first)
    header = [column[at].as_py() for column in first.columns]
    body = first.slice(at + 1)
    if not is_told:
        _check_is_no_record(header, body, label)
    named = [index for index, name in enumerate(header) if name]
    names = [header[index] for index in named]
    check_distinct(label, names)
    if not header[0] and body.column(0).null_count < len(body):
        log.warning("The first column of %s has no name. It is left out, as row numbers.", label)
    for block in itertools.chain([body], blocks):
        _check_all_named(header, block, label)
        yield block.select(named).rename_columns(names)


def _title_rows(cells: pa.Table) -> int:
    """A title fills at most half of the columns in use, and not the last."""
    used = [column for column in cells.columns if column.null_count < len(cells)]
    for row in range(min(len(cells), _MOST_TITLE_ROWS)):
        filled = [column[row].is_valid for column in used]
        if filled[-1] or 2 * sum(filled) > len(filled):
            return row
    return 0


def _check_is_no_record(header: list[str | None], body: pa.Table, label: str) -> None:
    for number, (name, cells) in enumerate(zip(header, body.columns, strict=True), 1):
        if name and (_LIKE_A_CELL.fullmatch(name) or pc.index(cells, name).as_py() >= 0):
            raise InputError(
                f"{label} may have no row of column names: the name of column {number} reads "
                f"like a value. Add such a row, once; or if it is there, {_SETTLE}."
            )


def _check_all_named(header: list[str | None], block: pa.Table, label: str) -> None:
    for number, (name, cells) in enumerate(zip(header, block.columns, strict=True), 1):
        if number > 1 and not name and cells.null_count < len(cells):
            raise InputError(
                f"{label} has values in column {number}, which has no name. Name it, quote the "
                f"cells that hold the separator, or {_SETTLE}."
            )
