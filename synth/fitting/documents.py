"""The shapes of a source's JSON columns: first a draft, and then as enough people have them."""

from collections.abc import Mapping, Sequence

import numpy as np

from synth.dataset.documents import Document
from synth.dataset.folding import Documents, Folding, as_written, unwrapped
from synth.dataset.keys import Tables
from synth.dataset.tables import Dataset
from synth.inference.documents import ShapeSearch, judged_rows
from synth.inference.json_columns import json_columns
from synth.parsing import arrow
from synth.spec.columns import ColumnSpec
from synth.spec.database import DatabaseSpec

# A field that tells whose row it is stands in many of the documents.
MIN_DRAFTED_SHARE = 0.05

Holders = Mapping[str, Sequence[np.ndarray]]
"""By table, each row's family, and then whoever else may hold it."""


def drafted_documents(tables: Tables, spec: DatabaseSpec) -> Documents:
    """Only the commonest fields, counted by rows: enough to find the people by, and never kept."""
    drafts: dict[str, dict[str, Document]] = {}
    for table, name in json_columns(tables, spec):
        column = tables[table][name]
        least = max(round(MIN_DRAFTED_SHARE * len(judged_rows(column))), 1)
        search = ShapeSearch(name, [np.arange(len(column))], least, finds_rows=False)
        drafts.setdefault(table, {})[name] = search.document(column)
    return drafts


def counted_documents(
    folding: Folding, dataset: Dataset, holders: Holders, spec: DatabaseSpec
) -> tuple[Documents, list[str]]:
    """The shapes of the same columns as enough people have them, and notices of what is lost."""
    documents, notices = dict[str, dict[str, Document]](), []
    for table, names in folding.documents.items():
        for name in names:
            home = folding.table_of(table, name)
            is_public = spec.tables.get(table, spec).columns.get(name, ColumnSpec()).public
            search = ShapeSearch(name, holders[home], 1 if is_public else spec.protection.min_rows)
            kind = arrow.plain_type(folding.source_schema(table).field(name).type)
            column = unwrapped(dataset.tables[home][as_written(name)], kind)
            documents.setdefault(table, {})[name] = search.document(column)
            notices += [f"{table}: {one}" if spec.tables else one for one in search.notices]
    return documents, notices
