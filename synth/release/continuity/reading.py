"""Written tables, read back as today's model reads real ones."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from synth.columns.values import Values
from synth.constraints.declared.drawing import DeclaredRows
from synth.context.joined import Rows
from synth.dataset.graph import Graph
from synth.dataset.keys import NULL, Tables
from synth.dataset.tables import Dataset, reordered, taken_rows
from synth.encoding.columns import Columns
from synth.fitted.table import FittedTable
from synth.fitting.context.parts import extra_parts, repeat_parts
from synth.fitting.context.real_rows import RealRows
from synth.fitting.context.tables import real_rows
from synth.fitting.table_inputs import own_columns
from synth.parsing import arrow
from synth.release.continuity.stack import Stack
from synth.synthesizer.engine import Engine

Read = dict[str, RealRows]


def unfolded(engine: Engine, tables: Tables) -> Dataset:
    """Beside today's public tables, with each owner's rows together and otherwise as written."""
    if engine.decisions.is_flat:
        return Dataset(engine.decisions.graph, tables)
    dataset = engine.decisions.dataset({**tables, **engine.fitted.public})
    for name in dataset.graph.drawing_order:
        if (np.diff(owners := dataset.owners[name]) < 0).any():
            table = reordered(dataset.tables[name], np.argsort(owners, kind="stable"))
            dataset = Dataset(dataset.graph, {**dataset.tables, name: table})
    return dataset


def read(engine: Engine, dataset: Dataset) -> Read:
    return real_rows(dataset, engine.decisions, engine.fitted.tables, dataset.families())


def as_stack(engine: Engine, tables: Read, rng: np.random.Generator, *, is_carried: bool) -> Stack:
    """Its frames hold all that a network draws."""
    graph, rows, written = engine.decisions.graph, {}, {}
    for name in graph.drawing_order:
        own = tables[name]
        keys = list(own.fitted.transformer.columns.formats)
        if not engine.decisions.is_flat:
            own.frame.update(extra_parts(own, own.fitted))
            own.frame.update(repeat_parts(own, own.fitted, rng))
            keys += own.fitted.encoders
        rows[name] = Rows(np.maximum(own.owners, NULL), {key: own.frame[key] for key in keys})
        written[name] = _written(own)
    parents = {link: tables[n].parents[link] for n in rows for link in graph.side_links(n)}
    marks = {name: np.full(len(own.owners), is_carried) for name, own in rows.items()}
    return Stack(graph, written, rows, parents, marks)


def _written(own: RealRows) -> pa.Table:
    """A dictionary that `pruned` cannot mend gets today's levels, in today's order."""
    columns = own.fitted.transformer.columns
    schema = columns.written_schema
    table = own_columns(own.dataset, own.name, None).select(schema.names)
    levelled = {
        field.name: columns.formats[field.name].write(own.frame[field.name], field.type)
        for field in columns.output_schema
        if pa.types.is_dictionary(field.type) and field.name not in columns.fakers
        if not (field.name in schema.names and _can_be_pruned(schema.field(field.name).type))
    }
    pairs = zip(with_typed(columns, table, levelled).columns, schema.types, strict=True)
    table = pa.table([one if one.type == kind else one.cast(kind) for one, kind in pairs], schema)
    whole = own.tables[own.name]
    for column in late_columns(own.graph, own.name):
        table = table.append_column(whole.field(column), whole[column])
    return table


def late_columns(graph: Graph, name: str) -> list[str]:
    """The foreign keys that are chosen on written tables. They travel with their rows."""
    learned = {column for link in graph.links if link.child == name for column in link.columns}
    return [column for column in graph.foreign_columns(name) if column not in learned]


def judged(fitted: FittedTable, rows: Rows) -> tuple[np.ndarray, dict[str, Values]]:
    """Which rows keep what the schema declares, and what each takes of its unique sets."""
    declared = DeclaredRows(fitted.transformer.plan.declared, fitted.transformer.columns)
    return declared.judged(rows.frame, np.ones(len(rows.owners), bool), rows.owners)


def pruned(table: pa.Table) -> pa.Table:
    """Without the levels that no row has, which would still name a category that was erased."""
    for at, field in enumerate(table.schema):
        if _can_be_pruned(field.type):
            table = table.set_column(at, field, arrow.dressed(arrow.plain(table[at]), field.type))
    return table


def _can_be_pruned(kind: pa.DataType) -> bool:
    return pa.types.is_dictionary(kind) and arrow.is_text(kind) and not kind.ordered


def with_typed(
    columns: Columns, table: pa.Table, typed: Mapping[str, pa.Array], rows: np.ndarray | None = None
) -> pa.Table:
    """The written table with other values in some typed columns, in all or in the masked `rows`.
    Every other cell stays as it was spelt."""
    if not typed:
        return table
    whole = columns.forms.read(table)
    for name, values in typed.items():
        at = whole.column_names.index(name)
        whole = whole.set_column(at, whole.field(at).with_type(values.type), values)
    written = columns.forms.write(whole, np.random.default_rng(0))
    for name in dict.fromkeys(map(columns.forms.source_name, typed)):
        values = written[name]
        if rows is not None and not pa.types.is_dictionary(values.type):
            both = pa.chunked_array([*table[name].chunks, *values.chunks], values.type)
            values = taken_rows(both, np.arange(len(rows)) + rows * len(rows))
        table = table.set_column(table.column_names.index(name), written.field(name), values)
    return table
