"""The scores of JSON cells as they are written, in whichever private columns they stand."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from synth.dataset.keys import Tables
from synth.fitting.decisions import DatasetDecisions
from synth.inference.forms.finding import is_json
from synth.metrics.figures import ContentScore, Figure
from synth.metrics.leaks.payloads import Side, copied_contents
from synth.metrics.noise import share_beside
from synth.metrics.scores import Scorecard
from synth.parsing import arrow
from synth.parsing.documents import CONTAINER, NoValue, parsed
from synth.parsing.texts import matches
from synth.spec.columns import ColumnSpec


def with_contents(
    card: Scorecard, train: Tables, holdout: Tables, synthetic: Tables, decisions: DatasetDecisions
) -> Scorecard:
    columns = [
        (table, name)
        for table in decisions.private
        for name in synthetic[table].column_names
        if all(_is_text(side[table], name) for side in (train, holdout, synthetic))
        and matches(arrow.plain(train[table][name]), CONTAINER).any()
    ]
    if not columns:
        return card
    scores = _scores(columns, train, holdout, synthetic, decisions)
    return card.model_copy(update={"contents": list(scores)})


def _is_text(table: pa.Table, name: str) -> bool:
    return table.column_names.count(name) == 1 and arrow.is_text(table[name].type)


def _scores(
    columns: list[tuple[str, str]],
    train: Tables,
    holdout: Tables,
    synthetic: Tables,
    decisions: DatasetDecisions,
) -> Iterator[ContentScore]:
    spec, min_rows = decisions.spec, decisions.spec.protection.min_rows
    people = [decisions.families(decisions.dataset(side)) for side in (train, holdout)]
    for table, name in columns:
        specs = spec.tables.get(table, spec).columns
        public = {one for one, own in specs.items() if own.public}
        real, held, made = (side[table][name] for side in (train, holdout, synthetic))
        sides = Side(real, people[0][table]), Side(held, people[1][table])
        must_parse = is_json(train[table].field(name), real, specs.get(name, ColumnSpec()))
        yield ContentScore(
            table=None if decisions.is_flat else table,
            name=name,
            copied=copied_contents(name, *sides, made, min_rows, public) if min_rows > 1 else None,
            invalid=_invalid(real, made) if len(made) and must_parse else None,
        )


def _invalid(real: pa.ChunkedArray, made: pa.ChunkedArray) -> Figure:
    """Where every real cell is JSON, every synthetic one must be."""
    are_real, are_made = map(_are_invalid, (real, made))
    if are_real.any():
        return share_beside(are_made, are_real)
    return Figure(value=are_made.mean(), real=0.0, chance=0.0)


def _are_invalid(column: pa.ChunkedArray) -> np.ndarray:
    cells = arrow.plain(column).to_pylist()
    return np.array([cell is not None and isinstance(parsed(cell), NoValue) for cell in cells])
