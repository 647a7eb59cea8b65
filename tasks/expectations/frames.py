"""The pandas frames in which a table of any size is put to its expectations."""

import datetime as dt
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from prefect_synth.tasks.expectations.planned import Planned
from synth.parsing import arrow
from synth.sources.source import Source

EXACT_IN_FLOAT = 2**53
PIECE_CELLS = 20_000_000


def as_series(column: pa.ChunkedArray) -> pd.Series:
    """A column as Great Expectations sees it. NaN counts as null; of a nested column only the
    nulls are kept."""
    if not arrow.is_supported(column.type):
        return column.is_valid().to_pandas().where(lambda valid: valid)
    values = arrow.plain(column)
    if pa.types.is_decimal(values.type):  # By way of text, 19.99 becomes the float 19.99.
        return values.cast(pa.large_string()).cast(pa.float64()).to_pandas()
    if pa.types.is_floating(values.type):
        return values.cast(pa.float64()).to_pandas()
    if isinstance(values, pa.ExtensionArray):
        return values.storage.to_pandas()
    if pa.types.is_integer(values.type) and _is_small(values):
        return values.cast(pa.int64()).to_pandas()  # as floats, if there are nulls
    if pa.types.is_integer(values.type) or pa.types.is_time(values.type):
        return values.to_pandas(types_mapper=pd.ArrowDtype)  # exact, but checked cell by cell
    return values.to_pandas(date_as_object=False)


def with_moments(one: Planned, schema: pa.Schema) -> Planned:
    """Its dates as moments in the column's zone, since pandas compares a moment with no other."""
    name = one.kwargs.get("column")
    kind = arrow.plain_type(schema.field(name).type) if name in schema.names else pa.null()
    if not (pa.types.is_date(kind) or pa.types.is_timestamp(kind)):
        return one

    def moment(value: object) -> object:
        if isinstance(value, list):
            return list(map(moment, value))
        if not isinstance(value, str | dt.date):
            return value
        with suppress(ValueError):  # Great Expectations says what is wrong with it.
            read = pd.Timestamp(dt.datetime.fromisoformat(str(value)))
            zone = getattr(kind, "tz", None)
            return (read.tz_convert(zone) if read.tz else read.tz_localize(zone)).to_pydatetime()
        return value

    keys = one.kwargs.keys() & {"min_value", "max_value", "value_set"}
    return replace(one, kwargs=one.kwargs | {key: moment(one.kwargs[key]) for key in keys})


def _is_small(values: pa.Array) -> bool:
    return all(abs(end or 0) < EXACT_IN_FLOAT for end in pc.min_max(values).as_py().values())


def pieces(source: Source, planned: Sequence[Planned]) -> Iterator[tuple[pa.Table, list[int]]]:
    """Parts of the table that fit in memory, each with the expectations that it serves."""
    names = source.schema.names
    if source.rows * len(names) <= PIECE_CELLS:
        # Columns of flags go in a frame of their own, apart from any list of names.
        table = source.read()
        for has_flags in {bool(one.broken) for one in planned}:
            yield table, [i for i, one in enumerate(planned) if bool(one.broken) == has_flags]
        return
    by_columns = defaultdict(list)
    for index, one in enumerate(planned):
        by_columns[None if one.by_row else tuple(dict.fromkeys(one.columns(names)))].append(index)
    for columns, indexes in by_columns.items():
        if columns is None:
            yield from ((piece, indexes) for piece in _joined(source.blocks()))
        else:
            yield (
                source.read(columns) if columns else pa.table({"": pa.nulls(source.rows)}),
                indexes,
            )


def _joined(blocks: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Great Expectations spends milliseconds on each expectation, however few the rows."""
    waiting: list[pa.Table] = []
    for block in blocks:
        if sum(map(len, waiting)) * block.num_columns >= PIECE_CELLS:
            yield pa.concat_tables(waiting)
            waiting = []
        waiting.append(block)
    yield pa.concat_tables(waiting)


def frame_for(
    table: pa.Table, names: Sequence[str], planned: Mapping[int, Planned], as_pandas: bool
) -> pd.DataFrame:
    """Columns that nothing looks at are there for their names alone, and take no memory."""
    needed = {name for one in planned.values() if not one.broken for name in one.columns(names)}
    unread = pd.arrays.ArrowExtensionArray(pa.nulls(len(table)))
    series = (lambda column: column.to_pandas()) if as_pandas else as_series
    columns = {
        label: series(table[name]) if name in needed else unread
        for name, label in safe_labels(names).items()
    }
    flags = {flags_label(i): one.broken(table) for i, one in planned.items() if one.broken}
    return pd.DataFrame(columns | flags, copy=False)


def flags_label(index: int) -> str:
    return f"(expectation {index + 1})"


def plain_label(name: str) -> str:
    return re.sub(r"[^\w .-]", "_", name).strip()


def safe_labels(columns: Sequence[str]) -> dict[str, str]:
    """Great Expectations writes names into pages unescaped, ignores case, and fails on ""."""
    folded = Counter(name.casefold() for name in columns)
    labels = {}
    for index, name in enumerate(columns):
        plain = plain_label(name)
        is_safe = name and plain == name and folded[name.casefold()] == 1
        labels[name] = name if is_safe else f"{plain} (column {index + 1})".strip()
    return labels
