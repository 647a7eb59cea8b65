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
from synth.parsing.texts import is_blank, matches
from synth.sources.csv_lines import Lines, SplitError
from synth.sources.csv_records import only_records
from synth.sources.source import check_names

log = logging.getLogger(__name__)
_MAX_TITLE_ROWS = 20
_LIKE_A_CELL = re.compile(r"[\W_]*\d[\d\W_T]*Z?|\S+@\S+\.\S+")
_PERIOD = r"^(\d\d?[-/.]){0,2}(19|20)\d\d([-/]\d\d){0,2}$"
_SETTLE = (
    "say in the spec how it is read: csv.separator, and csv.skip_lines for the number of lines "
    "above the names"
)


def named_blocks(
    blocks: Iterator[Lines], label: str, is_told: bool, may_infer: bool
) -> Iterator[pa.Table]:
    """The records below the header, under its names. With `is_told`, the header is the first row.

    A title is told from a header by the rows below, so without `may_infer` none is sought.
    """
    if (first := next(blocks, None)) is None:
        return
    at = _title_rows(first.cells) if may_infer and not is_told else 0
    header = [column[at].as_py() for column in first.cells.columns]
    names = list(filter(None, header))
    below = only_records(itertools.chain([first.after(at)], blocks), header, label, may_infer)
    body = next(below)
    if not is_told:
        _check_is_no_record(header, body.cells, f"Line {first.numbers[at]} of {label}")
        _check_is_only_header(first.after(at), label)
    check_names(names, label)
    if not header[0] and body.cells.column(0).null_count < len(body.cells):
        log.warning("The first column of %s has no name. It is left out, as row numbers.", label)
    for block in itertools.chain([body], below):
        _check_all_named(header, block, label)
        yield block.cells.select([at for at, name in enumerate(header) if name]).rename_columns(
            names
        )


def _title_rows(cells: pa.Table) -> int:
    """A title does not reach the last column in use. Its own commas can make it fill more than
    half of them, as a header does, and then the row below it must prove to be the header."""
    used = _in_use(cells)
    fills = [
        [column[row].is_valid for column in used] for row in range(min(len(cells), _MAX_TITLE_ROWS))
    ]
    whole = next((row for row, filled in enumerate(fills) if filled[-1]), None)
    if whole and _starts_with_names(cells.slice(whole)):
        return whole
    return next((row for row, one in enumerate(fills) if one[-1] or 2 * sum(one) > len(one)), 0)


def _in_use(cells: pa.Table) -> list[pa.ChunkedArray]:
    return [column for column in cells.columns if column.null_count < len(cells)]


def _starts_with_names(cells: pa.Table) -> bool:
    """Whether the first row is all words that never recur, and one stands above numbers."""
    columns = [(column[0].as_py(), column[1:]) for column in _in_use(cells)]
    are_names = all(name and not _reads_like_value(name, below) for name, below in columns)
    if not are_names or is_blank(pa.array([name for name, _ in columns], pa.string())).any():
        return False
    return any(_are_numbers(below) for _, below in columns)


def _reads_like_value(name: str, below: pa.ChunkedArray) -> bool:
    return bool(_LIKE_A_CELL.fullmatch(name) or pc.index(below, name).as_py() >= 0)


def _are_numbers(cells: pa.ChunkedArray) -> bool:
    tried = cells.drop_null()[:_MAX_TITLE_ROWS].to_pylist()
    return len(tried) > 1 and all(map(_LIKE_A_CELL.fullmatch, tried))


def _check_is_only_header(body: Lines, label: str) -> None:
    if _starts_with_names(body.cells):
        raise InputError(
            f"{label} starts with two rows that read like column names: line {body.numbers[0]} "
            f"may hold units, or stand below a title. Remove the other, or {_SETTLE}."
        )


def _check_is_no_record(header: list[str | None], body: pa.Table, line: str) -> None:
    periods = _period_columns(header, body)
    for at, (name, cells) in enumerate(zip(header, body.columns, strict=True)):
        if name and at not in periods and _reads_like_value(name, cells):
            raise InputError(
                f"{line} may be no row of column names: the name of column {at + 1} reads like a "
                f"value. Add such a row; or if it is there, {_SETTLE}."
            )


def _period_columns(header: list[str | None], body: pa.Table) -> list[int]:
    """Those named for a year or a date, above cells that are none.

    An amount can look like a year, so such names must be in order, or unlike every cell.
    """
    found = [at for at, name in enumerate(header) if name and re.match(_PERIOD, name)]
    shares = [
        matches(body.column(at).combine_chunks(), _PERIOD).sum() / (len(body) or 1) for at in found
    ]
    names = [str(header[at]) for at in found]
    in_order = len(names) > 1 and sorted(names) in (names, names[::-1])
    return found if max(shares, default=0) <= (0.1 if in_order else 0) else []


def _check_all_named(header: list[str | None], block: Lines, label: str) -> None:
    for at, (name, cells) in enumerate(itertools.zip_longest(header, block.cells.columns)):
        if at and not name and cells.null_count < len(cells):
            line = block.numbers[pc.index(cells.is_valid(), True).as_py()]
            raise SplitError(
                f"{label} has a value at line {line} in column {at + 1}, which has no name. Name "
                f"it, quote the cells that hold the separator, or {_SETTLE}."
            )
