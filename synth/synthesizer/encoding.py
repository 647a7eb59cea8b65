"""The first half of a fit: the decisions, the rows to learn from, and each table's encoders."""

from collections.abc import Mapping

import pyarrow as pa

from synth.dataset.folding import ROWS
from synth.dataset.keys import Tables
from synth.dataset.opening import check_size, is_related
from synth.dataset.subset import bounded_subset
from synth.dataset.tables import Dataset
from synth.errors import InputError
from synth.fitted.table import FittedTable
from synth.fitting.context.tables import fit_tables
from synth.fitting.deciding import decide_dataset
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.preparing import prepared
from synth.fitting.remaking import fixed_tables
from synth.fitting.rules import obedient_rows
from synth.fitting.transformer import fit_transformer
from synth.fitting.unique_sets import with_unique_sets
from synth.sources.intake import check_table
from synth.sources.source import Source
from synth.spec.columns import Role
from synth.spec.database import DatabaseSpec
from synth.synthesizer.folder import FittedModel

Whole = Mapping[str, pa.Table | Source]
"""A source of which the training rows are a part. Of a flat table, only the ids are read."""


def fit_encoders(
    tables: Tables, spec: DatabaseSpec, decisions: DatasetDecisions | None, whole: Whole | None
) -> tuple[FittedModel, Dataset]:
    """An untrained model, and the rows to train it on."""
    decisions = (decisions or _decided(tables, spec)).model_copy(update={"spec": spec})
    real = learned_rows(tables, decisions, warn=True)
    if decisions.is_flat:
        rows, source = real.tables[ROWS], (whole or tables)[ROWS]
        ids = source if whole or len(rows) < len(tables[ROWS]) else None
        transformer = fit_transformer(rows, spec, decisions.tables[ROWS], ids)
        if spec.relations:
            transformer = with_unique_sets(transformer, rows, decisions.tables[ROWS])
        return FittedModel(decisions, {ROWS: FittedTable(transformer=transformer)}), real
    read = {n: t.read() if isinstance(t, Source) else t for n, t in (whole or tables).items()}
    public = fixed_tables(read, decisions)
    fitted = fit_tables(real, decisions, decisions.dataset(read))
    return FittedModel(decisions, fitted, public), real


def learned_rows(tables: Tables, decisions: DatasetDecisions, *, warn: bool = False) -> Dataset:
    """Those that keep the rules, and no more than the limits allow."""
    if not decisions.is_flat:
        return prepared(tables, decisions, warn=warn)
    table, spec, own = tables[ROWS], decisions.spec, decisions.tables[ROWS]
    check_table(table)
    if spec.rules:
        table = obedient_rows(spec.rules, own.typed(table), warn=warn)
    rows = own.typed(bounded_subset(table, spec.seed, spec.protection.min_rows))
    return Dataset(decisions.graph, {ROWS: rows})


def check_same_shape(tables: Tables, decisions: DatasetDecisions) -> None:
    """Related tables are unfolded and joined before any encoder can miss a column."""
    if decisions.is_flat:
        return
    for name in decisions.folding.schemas:
        if name not in tables:
            raise InputError(f"The source lacks the table {name!r} that the model was fitted on.")
        treatments = decisions.of_source(name).treatments if name in decisions.private else []
        known = {*tables[name].column_names, *(t.name for t in treatments if t.role == Role.DROP)}
        if lacking := [c for c in decisions.folding.source_schema(name).names if c not in known]:
            whose = name if decisions.spec.tables else "The table"
            raise InputError(
                f"{whose} lacks the column {lacking[0]!r} that the model was fitted on."
            )


def _decided(tables: Tables, spec: DatabaseSpec) -> DatasetDecisions:
    if is_related(spec, {name: table.schema for name, table in tables.items()}):
        check_size({name: table.shape for name, table in tables.items()})
        return decide_dataset(tables, spec)
    check_table(table := tables[ROWS])
    return decide_dataset({ROWS: bounded_subset(table, spec.seed, spec.protection.min_rows)}, spec)
