"""Carry the live release's rows forward, and write how the new rows differ from them."""

import logging
from dataclasses import dataclass

from prefect_synth.tasks.runtime.references import BoundedRef, TableRef, Tables, write_part
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.writing import write_release
from prefect_synth.tasks.stages.recall_series import Previous, Series, say_drawn_anew
from prefect_synth.tasks.stages.run import Model, Run
from synth.parsing.schema import synthetic_schema
from synth.release.continuity import (
    MIN_PEOPLE,
    CannotContinue,
    Growth,
    Remade,
    continued,
    made_up_columns,
    without_runs_in_use,
)
from synth.release.manifest import DataFile
from synth.release.series.changes import Changes
from synth.seeds import derive_rng

log = logging.getLogger("synth.release")


@dataclass(frozen=True)
class Carried:
    previous: Previous
    added: TableRef
    removed: TableRef
    is_waiting: bool
    """Whether too few people have joined, left or changed for any row to change with them."""

    @property
    def files(self) -> list[DataFile]:
        """As a release has them."""
        files = [*self.added.files, *self.removed.files]
        return [file.model_copy(update={"path": f"changes/{file.path}"}) for file in files]


@dataclass(frozen=True)
class Draft:
    """Rows that the gate has yet to judge."""

    rows: BoundedRef
    carried: Carried | None = None

    @property
    def files(self) -> list[DataFile]:
        return [*self.rows.files, *(self.carried.files if self.carried else [])]


@stage("carry the rows forward")
def carry(run: Run, model: Model, series: Series, renewed: float) -> Draft | None:
    """None if every row must be drawn anew after all."""
    previous = series.previous
    assert previous
    live, source = previous.rows.read_all(), _source(run, model)
    keys, rng = run.series.pool().keys, derive_rng(series.seed, "remade")
    issued = without_runs_in_use(model.engine, keys, run.source.subset.read_all())
    try:
        following = continued(
            model.engine,
            live,
            _growth(run, model, previous),
            source=source,
            issued=issued,
            seed=series.seed,
            renewed=renewed,
            shares=run.spec.shares,
            remade=Remade(model.engine, live, source, previous.state.remade, series.remade, rng),
        )
    except CannotContinue as error:
        say_drawn_anew(str(error))
        return None
    for note in following.notes:
        log.info("%s", note)
    rows = write_release(following.tables, run.spec, run.workspace.rows / "output")
    added, removed = _write_changes(run, live, rows.read_all())
    log.info(
        "Carried forward from %s: %s rows kept, %s added and %s removed.",
        previous.release.release_id,
        *(f"{count:,}" for count in (rows.rows - added.rows, added.rows, removed.rows)),
    )
    return Draft(run.bounded_whole(rows), Carried(previous, added, removed, following.is_waiting))


def _growth(run: Run, model: Model, previous: Previous) -> Growth:
    state, turnover = previous.state, previous.turnover
    # Another number of rows was asked for, and so tells of nobody.
    people = turnover.people if run.spec.rows == state.rows else max(turnover.people, MIN_PEOPLE)
    roots = model.roots_to_draw(run)
    return Growth(roots, people, turnover.lost, state.source_rows, replaced=turnover.replaced)


def _source(run: Run, model: Model) -> Tables:
    """Of a flat table, which may be very large, only the columns that are made up."""
    if not model.decisions.is_flat:
        return run.source.read_all()
    names, source = made_up_columns(model.engine), run.source.open()
    root = model.decisions.graph.root
    return {root: source.read(names.get(root) or source.schema.names[:1])}


def _write_changes(run: Run, before: Tables, after: Tables) -> tuple[TableRef, TableRef]:
    """They are worked out from the written files, whatever was meant to be kept."""
    folder, is_database = run.workspace.rows / "changes", bool(run.spec.tables)
    files: dict[str, list[DataFile]] = {kind: [] for kind in Changes._fields}
    for name, table in after.items():
        for kind, rows in Changes.between(before[name], table)._asdict().items():
            path = f"{name}/" * is_database + f"{kind}.parquet"
            files[kind].append(write_part([rows], synthetic_schema(table.schema), folder, path))
    added, removed = (TableRef(location=str(folder), files=own) for own in files.values())
    return added, removed
