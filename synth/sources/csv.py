"""CSV and TSV: the files are split into cells of text, which are typed over all rows."""

import itertools
from collections.abc import Iterator, Mapping
from contextlib import suppress

import pyarrow as pa

from synth.errors import InputError
from synth.sources.csv_header import named_blocks
from synth.sources.csv_lines import SplitError, read_lines
from synth.sources.listing import Listing
from synth.sources.source import Source
from synth.sources.spool import Spool
from synth.sources.text_types import TextTypes
from synth.spec.columns import ColumnSpec
from synth.spec.source import CsvOptions


def open_csv(
    files: Listing,
    options: CsvOptions,
    columns: Mapping[str, ColumnSpec],
    infer_types: bool,
    may_be_empty: bool = False,
) -> Source:
    names: dict[str, list[str]] = {}
    spool = _spooled(files, options, names, infer_types)
    files.check_unchanged()
    if not names:
        raise InputError(f"{files.location} has no rows. Check the job that wrote it.")
    files.check_one_table(names)
    every_name = list(dict.fromkeys(itertools.chain(*(schema.names for schema in spool.schemas))))
    if not (infer_types and spool.rows):
        files.check_alike(names)
        texts = pa.schema(dict.fromkeys(every_name, pa.string()))
        return spool.typed(texts, may_be_empty=may_be_empty)
    specs = {name: columns.get(name, ColumnSpec()) for name in every_name}
    types = TextTypes(spool.raw_blocks(every_name), specs)
    return spool.typed(types.schema, types.convert)


def first_width(files: Listing, options: CsvOptions) -> int | None:
    """How many columns the first lines fill. If they cannot be split, opening will say why."""
    with suppress(InputError, pa.ArrowException, OSError):
        path = files.paths[0]
        for lines in read_lines(files.file(path), files.label(path), options, True, False):
            return sum(column.null_count < len(column) for column in lines.cells.columns)
    return None


def _spooled(
    files: Listing, options: CsvOptions, names: dict[str, list[str]], may_infer: bool
) -> Spool:
    """Quotes are taken to be doubled. Only where that fails may a backslash escape them."""
    failures = []
    for is_escaped in (False, True) if may_infer else (False,):
        try:
            blocks = _text_blocks(files, options, names, may_infer, is_escaped)
            return Spool(str(files.location), blocks)
        except SplitError as error:
            files.check_unchanged()
            failures.append(error)
    raise failures[-1]


def _text_blocks(
    files: Listing,
    options: CsvOptions,
    names: dict[str, list[str]],
    may_infer: bool,
    is_escaped: bool,
) -> Iterator[pa.Table]:
    """Every file's rows, with its partition values. `names` is given each file's own columns."""
    partitions = files.partitions(infer_types=False)
    for index, path in enumerate(files.paths):
        label = files.label(path)
        try:
            lines = read_lines(files.file(path), label, options, may_infer, is_escaped)
            for block in named_blocks(lines, label, options.skip_lines is not None, may_infer):
                names[path] = block.column_names
                for key in (key for key in partitions if key not in names[path]):
                    block = block.append_column(key, pa.repeat(partitions[key][index], len(block)))
                yield block
        except (pa.ArrowException, OSError) as error:
            files.check_unchanged()
            if getattr(error, "errno", None):
                raise
            raise InputError(f"{label} cannot be unpacked. It may be cut short.") from None
