"""CSV and TSV: DuckDB splits the files into cells of text, which are typed over all rows."""

import glob
import io
import itertools
import re
from collections.abc import Iterator, Mapping

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from synth.errors import InputError
from synth.sources.csv_header import named_blocks
from synth.sources.listing import Listing
from synth.sources.source import Source
from synth.sources.spool import Spool
from synth.sources.text_types import TextTypes
from synth.spec.columns import ColumnSpec
from synth.spec.source import CsvOptions
from synth.storage.location import Location

_BLOCK_ROWS = 65_536
_PACKINGS = {"gz": "gzip", "zst": "zstd"}
_ENGINE: dict[str, str | bool | int | float | list[str]] = {
    "threads": 1,
    "autoinstall_known_extensions": False,
    "temp_directory": "",  # By default it may spill real rows into the working folder.
}
_READER: dict[str, str | int] = {
    "header": False,
    "all_varchar": True,
    # Without padding, DuckDB skips rows that are narrower than later ones, and says nothing.
    "null_padding": True,
    "parallel": False,
    "hive_partitioning": False,
    "comment": "",
    "quote": '"',
    "escape": '"',
}


def open_csv(
    files: Listing, options: CsvOptions, columns: Mapping[str, ColumnSpec], infer_types: bool
) -> Source:
    names: dict[str, list[str]] = {}
    spool = Spool(str(files.location), _text_blocks(files, options, names, infer_types))
    files.check_unchanged()
    if not names:
        raise InputError(f"{files.location} has no rows. Check the job that wrote it.")
    files.check_one_table(names)
    every_name = list(dict.fromkeys(itertools.chain(*(schema.names for schema in spool.schemas))))
    if not infer_types:
        files.check_alike(names)
        return spool.typed(pa.schema(dict.fromkeys(every_name, pa.string())))
    specs = {name: columns.get(name, ColumnSpec()) for name in every_name}
    types = TextTypes(spool.raw_blocks(every_name), specs)
    return spool.typed(types.schema, types.convert)


def _text_blocks(
    files: Listing, options: CsvOptions, names: dict[str, list[str]], may_infer: bool
) -> Iterator[pa.Table]:
    """Every file's rows, with its partition values. `names` is given each file's own columns."""
    partitions = files.partitions(infer_types=False)
    for index, path in enumerate(files.paths):
        label = files.label(path)
        try:
            file = files.file(path)
            layout = options if may_infer else _by_first_line(file, options, label)
            cells = filter(len, map(_tidied, _cells(file, layout)))
            for block in named_blocks(cells, label, options.skip_lines is not None, may_infer):
                names[path] = block.column_names
                for key in (key for key in partitions if key not in names[path]):
                    block = block.append_column(key, pa.repeat(partitions[key][index], len(block)))
                yield block
        except (duckdb.Error, pa.ArrowException, OSError, UnicodeError) as error:
            files.check_unchanged()
            if getattr(error, "errno", None):
                raise
            raise InputError(f"{label} {_why_unreadable(str(error), options)}") from None


def _by_first_line(file: Location, options: CsvOptions, label: str) -> CsvOptions:
    """The layout that the line of names shows. DuckDB would judge it by the rows below too."""
    skipped = options.skip_lines or 0
    packing = _PACKINGS.get(file.name.lower().rpartition(".")[2])
    with file.open() as raw, pa.input_stream(raw, packing) as stream:
        lines = io.TextIOWrapper(stream, options.encoding, errors="replace")
        header = next(filter(str.strip, itertools.islice(lines, skipped, None)), "")
    separator = options.separator or _separator_of(header, label)
    return options.model_copy(update={"separator": separator, "skip_lines": skipped})


def _separator_of(header: str, label: str) -> str:
    """A name may hold a comma, as in `weight, kg`, but hardly a tab."""
    unquoted = re.sub('"[^"]*"', "", header)
    found = ["\t"] if "\t" in unquoted else [one for one in ",;|" if one in unquoted]
    if len(found) > 1:
        raise InputError(
            f"{label} has both {found[0]!r} and {found[1]!r} in its line of names. With epsilon "
            "the rows may not decide which is the separator, so set csv.separator."
        )
    return found[0] if found else ","


def _cells(file: Location, options: CsvOptions) -> Iterator[pa.RecordBatch]:
    told = {"sep": options.separator, "skip": options.skip_lines, "encoding": options.encoding}
    settings = _READER | {key: value for key, value in told.items() if value is not None}
    arguments = [f"{key} = {duckdb.ConstantExpression(value)}" for key, value in settings.items()]
    path = duckdb.ConstantExpression(glob.escape(file.uri))
    with duckdb.connect(config=_ENGINE) as engine:
        if not file.is_local:
            engine.register_filesystem(file.files)
        rows = engine.sql(f"FROM read_csv({path}, {', '.join(arguments)})")
        yield from rows.to_arrow_reader(_BLOCK_ROWS)


def _tidied(batch: pa.RecordBatch) -> pa.Table:
    """Cells without the spaces around them, blank ones as null, and no empty rows."""
    trimmed = map(pc.utf8_trim_whitespace, batch.columns)
    cells = [pc.if_else(pc.equal(column, ""), None, column) for column in trimmed]
    return pa.table(cells, names=batch.schema.names).filter(pc.coalesce(*cells).is_valid())


def _why_unreadable(message: str, options: CsvOptions) -> str:
    """DuckDB's own message quotes the line, so only its number is passed on."""
    if re.search("Invalid unicode|encoded|BOM", message):
        return (
            f"is not {options.encoding} text. Save it as UTF-8, or set csv.encoding in the spec "
            "to utf-16, or to latin-1 if it has no euro sign or curly quote."
        )
    line = re.search(r"Error on Line: (\d+)", message)
    return (
        f"cannot be split into cells{f' at line {line[1]}' if line else ''}. Look for a quote that "
        "is not closed, a row with too many cells, or two kinds of line end; or set csv.separator, "
        "and csv.skip_lines for the number of lines above the names."
    )
