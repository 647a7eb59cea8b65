"""Made-up keys and ids that neither the source nor any release has had."""

import contextlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.dataset.folding import PEOPLE, ROWS
from synth.dataset.keys import Tables
from synth.encoding.columns import Columns
from synth.errors import InputError
from synth.fakers.kinds import Faker, Grouped
from synth.fakers.pool import Slot
from synth.fakers.prose.writer import Prose
from synth.parsing import arrow
from synth.release.continuity.prose import known_runs, runs_column, runs_in_use
from synth.spec.columns import Role
from synth.synthesizer.engine import Engine

MAX_TRIED_KEYS = 4_000_000


def source_table(engine: Engine, name: str) -> str:
    """The source's table that holds a learned one's columns."""
    return ROWS if name == PEOPLE and engine.decisions.folding.history else name


def made_up_columns(engine: Engine) -> dict[str, list[str]]:
    """By table of the source."""
    found: dict[str, list[str]] = {name: [] for name in engine.decisions.private}
    for name, fitted in engine.fitted.tables.items():
        if (table := source_table(engine, name)) in found:
            columns, known = fitted.transformer.columns, engine.schemas[table].names
            found[table] += [
                c for c in map(columns.forms.source_name, columns.fakers) if c in known
            ]
    return {name: list(dict.fromkeys(own)) for name, own in found.items()}


def id_columns(columns: Columns) -> list[str]:
    """The keys, and the ids that group rows."""
    keys = [one.name for one in columns.treatments if one.role == Role.KEY]
    return [n for n, faker in columns.fakers.items() if n in keys or isinstance(faker, Grouped)]


def issued_keys(engine: Engine, tables: Tables, issued: Tables) -> dict[str, pa.Table]:
    """`issued`, the keys and ids of `tables`, and the runs of free text that today's model
    knows. Each column is a set, filled up with nulls."""
    found = {name: dict(zip(t.column_names, t.columns, strict=True)) for name, t in issued.items()}
    for name, fitted in engine.fitted.tables.items():
        table, columns = source_table(engine, name), fitted.transformer.columns
        typed = columns.forms.read(tables.get(table, pa.table({})), only=id_columns(columns))
        own = {
            column: typed[column] for column in id_columns(columns) if column in typed.column_names
        }
        for column, faker in columns.fakers.items():
            own |= {runs_column(column): known_runs(faker)} if isinstance(faker, Prose) else {}
        for column, values in own.items():
            found.setdefault(table, {})[column] = taken_keys(values, issued.get(table), column)
    return {name: _padded(own) for name, own in found.items()}


def without_runs_in_use(engine: Engine, issued: Tables, source: Tables) -> dict[str, pa.Table]:
    """Two fits of one source know other runs at the margin. Only a run that too few people use
    by now has been erased."""
    found = dict(issued)
    for name, fitted in engine.fitted.tables.items():
        home = source_table(engine, name)
        for column, faker in fitted.transformer.columns.fakers.items():
            label = runs_column(column)
            if isinstance(faker, Prose) and home in found and label in found[home].column_names:
                own = found[home][label].combine_chunks()
                used = runs_in_use(own, engine.decisions, source, name, column)
                lost = pc.if_else(pc.is_in(own, pa.array(used)), None, own)
                found[home] = found[home].drop_columns(label).append_column(label, lost)
    return found


def taken_keys(own: pa.ChunkedArray, issued: pa.Table | None, column: str) -> pa.Array:
    """Keys that were issued in another kind of type cannot be met again."""
    keys = [arrow.storage(own)]
    if issued is not None and column in issued.column_names:
        with contextlib.suppress(pa.ArrowException):
            keys.append(arrow.storage(issued[column]).cast(keys[0].type))
    return pc.unique(pa.concat_arrays(keys)).drop_null()


def unused_keys(
    faker: Faker,
    field: pa.Field,
    count: int,
    taken: pa.Array,
    rng: np.random.Generator,
    above: pa.Scalar | None = None,
) -> pa.Array:
    """Up to `count`, as short as there is room for. With `above`, the lowest found that are."""
    enough = count + len(taken)
    sizes = [size for power in range(1, 16, 2) if (size := (count + 8) << power) < enough] + [
        enough
    ]
    if above is not None:  # The more are tried, the less of the room above is spent.
        sizes = [min(enough << power, max(enough, MAX_TRIED_KEYS)) for power in (0, 4, 8, 12)]
    found = taken[:0]
    for size in sizes:
        try:
            made = faker.make(Slot(0, size, size, int(rng.integers(2**63))), rng)
        except InputError:
            break
        made = arrow.storage(pa.chunked_array([arrow.dressed(made, arrow.plain_type(field.type))]))
        made = made.filter(pc.invert(pc.is_in(made, taken)))
        made = made if above is None else made.filter(pc.greater(made, above))
        found = pc.unique(pa.concat_arrays([found, made]))
        if len(found) >= count * (1 if above is None else 16):
            break
    return (found if above is None else found.sort())[:count]


def _padded(columns: dict[str, pa.Array | pa.ChunkedArray]) -> pa.Table:
    rows = np.arange(max(map(len, columns.values()), default=0))
    return pa.table({n: c.take(pa.array(rows, mask=rows >= len(c))) for n, c in columns.items()})
