"""A CSV file's bytes as blocks of cells, with the number of the line on which each row starts."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.errors import InputError
from synth.sources.source import check_limits
from synth.spec.source import CsvOptions
from synth.storage.location import Location

MAX_CELL_CHARACTERS = 10_000_000
BLOCK_CELLS = 500_000
_HEAD_BYTES, _HEAD_LINES = 1 << 24, 200
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # Among more, Windows text is mistaken for others.
_PACKINGS = {"gz": "gzip", "zst": "zstd"}
_SEPARATORS = "\t;|,"  # In a tie the first wins, since a cell most often holds the last.
_PADDING = " \t\r\n\f\v\xa0\u202f\u3000\ufeff\x1a"


class SplitError(InputError):
    """A line cannot be split into its file's columns."""


class Lines(NamedTuple):
    """Rows that are not empty. A cell has no spaces around it, and a blank one is null."""

    cells: pa.Table
    numbers: np.ndarray
    widths: np.ndarray
    """How many cells each row was written with."""

    def at(self, rows: np.ndarray) -> "Lines":
        return Lines(self.cells.take(rows), self.numbers[rows], self.widths[rows])

    def after(self, row: int) -> "Lines":
        return Lines(self.cells[row + 1 :], self.numbers[row + 1 :], self.widths[row + 1 :])


def read_lines(
    file: Location, label: str, options: CsvOptions, may_infer: bool, is_escaped: bool
) -> Iterator[Lines]:
    """Without `may_infer`, no row below the names has a say in how the others are read.

    With `is_escaped`, a backslash may stand before a quote, as some databases write it.
    """
    encoding = options.encoding or (_encoding_of(file, label) if may_infer else "utf-8")
    above = options.skip_lines or 0
    with _opened(file) as stream:
        try:
            text = io.TextIOWrapper(stream, encoding, newline="")
            first = text.readline().removeprefix("\ufeff")
            lines: Iterator[str] = itertools.islice(itertools.chain([first], text), above, None)
            head = list(itertools.islice(lines, _HEAD_LINES))
            separator = options.separator or (
                _by_agreement(head) if may_infer else _by_first_line(head, label)
            )
            yield from _split(itertools.chain(head, lines), separator, is_escaped, above, label)
        except UnicodeError:
            raise _not_text(label, encoding) from None


@contextmanager
def _opened(file: Location) -> Iterator[io.BufferedReader]:
    packing = _PACKINGS.get(file.name.lower().rpartition(".")[2])
    with file.open() as raw, pa.input_stream(raw, packing) as stream:
        yield io.BufferedReader(stream)


def _encoding_of(file: Location, label: str) -> str:
    with _opened(file) as stream:
        head = stream.read(_HEAD_BYTES) + stream.readline()[:-1]  # Ends with a whole character.
    found = charset_normalizer.from_bytes(head, cp_isolation=_ENCODINGS).best()
    if found is None:
        raise _not_text(label, "UTF-8, UTF-16 or Windows-1252")
    return found.encoding


def _not_text(label: str, encoding: str) -> InputError:
    return InputError(
        f"{label} is not {encoding} text. Save it as UTF-8, or name its encoding in the spec, as "
        "in csv.encoding: cp1251."
    )


def _by_agreement(head: list[str]) -> str:
    """The separator that splits the most lines, and into the same number of cells."""

    def agreement(separator: str) -> int:
        counts = Counter(line.count(separator) for line in unquoted if line.strip())
        usual, lines = max(counts.items(), key=lambda item: item[::-1], default=(0, 0))
        return lines + counts.total() - counts[0] if usual else 0

    unquoted = re.sub(r'(?<![^\s,;|])"(?:[^"]|"")*"', "x", "".join(head)).splitlines()
    best = max(_SEPARATORS, key=agreement)
    return best if agreement(best) else ","


def _by_first_line(head: list[str], label: str) -> str:
    """A name may hold a comma, as in `weight, kg`, but hardly a tab."""
    unquoted = re.sub('"[^"]*"', "", next(filter(str.strip, head), ""))
    found = ["\t"] if "\t" in unquoted else [one for one in ",;|" if one in unquoted]
    if len(found) > 1:
        raise InputError(
            f"{label} has both {found[0]!r} and {found[1]!r} in its line of names. With epsilon "
            "the rows may not decide which is the separator, so set csv.separator."
        )
    return found[0] if found else ","


def _escaped(line: str) -> str:
    """As the reader takes it. A backslash before anything but a quote or another stays."""
    return re.sub(r'\\([\\"])?', lambda found: found[0] if found[1] else r"\\", line)


def _split(
    lines: Iterable[str], separator: str, is_escaped: bool, above: int, label: str
) -> Iterator[Lines]:
    csv.field_size_limit(max(MAX_CELL_CHARACTERS, csv.field_size_limit()))
    reader = csv.reader(
        map(_escaped, lines) if is_escaped else lines,
        delimiter=separator,
        escapechar="\\" if is_escaped else None,
        skipinitialspace=True,
        strict=True,
    )
    while True:
        cells: list[str] = []
        widths, ends = [], [reader.line_num]
        try:
            for row in reader:
                cells += row
                widths.append(len(row))
                ends.append(reader.line_num)
                if len(cells) >= BLOCK_CELLS:
                    break
        except csv.Error:
            raise SplitError(
                f"{label} cannot be split into cells at line {above + ends[-1] + 1}. Look for a "
                f"quote that is not closed or not doubled, or a cell of over "
                f"{MAX_CELL_CHARACTERS:,} characters."
            ) from None
        if not widths:
            return
        if block := _tidied(cells, np.array(widths), above + np.array(ends[:-1]) + 1, label):
            yield block


def _tidied(cells: list[str], widths: np.ndarray, numbers: np.ndarray, label: str) -> Lines | None:
    texts = pc.utf8_trim(pa.array(cells, pa.string()), _PADDING)
    filled = np.flatnonzero(pc.binary_length(texts))
    if not len(filled):
        return None
    rows = np.repeat(np.arange(len(widths)), widths)[filled]
    columns = filled - (np.cumsum(widths) - widths)[rows]
    check_limits(f"{label}, as far as it was read,", len(widths), columns.max() + 1, "Drop some.")
    places = np.full((columns.max() + 1, len(widths)), -1, np.int32)
    places[columns, rows] = filled
    used = np.flatnonzero(np.bincount(rows))
    taken = [texts.take(pa.array(own, mask=own < 0)) for own in places[:, used]]
    return Lines(pa.table(taken, list(map(str, range(len(taken))))), numbers[used], widths[used])
