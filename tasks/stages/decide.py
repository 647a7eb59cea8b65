"""Decide each column's role and whose rows are whose, once for the whole run, and split by it."""

from prefect_synth.tasks.runtime.references import TableRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.run import Run, Split
from synth.dataset.folding import ROWS
from synth.dataset.keys import Tables
from synth.errors import InputError
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.declared.deciding import with_declared
from synth.fitting.noisy.checks import check_cap
from synth.fitting.noisy.people import check_size, split_by_person
from synth.release.audit import check_auditable
from synth.release.series.stand_ins import with_earlier_stand_ins
from synth.release.withholding import decide_after

_SIDES = "holdout_sides"


@stage("decide the roles")
def decide(run: Run) -> DatasetDecisions:
    """Under epsilon, only enough to validate and split by. The fit decides anew, and pays."""
    spec, source, protection = run.spec, run.source, run.spec.protection
    if spec.audit:
        check_auditable(spec)
    if protection.epsilon:
        check_size(source.rows, len(source.arrow_schema()))
    tables = source.subset.read_all()
    live = run.store.live()
    decisions = with_declared(decide_after(live, tables, spec), source.declared_schema(), tables)
    if live and not protection.epsilon and (stored := run.series.state(live.release_id)):
        decisions = with_earlier_stand_ins(decisions, tables, stored[0].stand_ins)
    if protection.epsilon and (names := protection.person_columns):
        check_cap(source.open().read(list(dict.fromkeys(names))), protection)
    return decisions


@stage("split off the holdout")
def split(run: Run, decisions: DatasetDecisions) -> Split:
    """Nothing is fitted on the holdout, in this run or in any other."""
    spec = run.spec
    if spec.protection.epsilon:  # No subset, as its size would follow from the number of rows.
        sides = split_by_person(run.source.read(), spec.holdout, spec.seed, spec.protection)
        return _written(run, *({ROWS: rows} for rows in sides))
    key, train, holdout = run.key.split(run.source.subset.read_all(), decisions, spec.holdout)
    if key != run.series.key():
        run.series.keep_key(key)
    run.record.log_params({_SIDES: key.sides(decisions)})
    return _written(run, train, holdout)


@stage("split off the release's holdout")
def split_again(run: Run, decisions: DatasetDecisions) -> Split:
    """A sample's leak checks are void if its model learned from their holdout."""
    key, train, holdout = run.key.split(run.source.subset.read_all(), decisions, run.spec.holdout)
    if key.sides(decisions) != run.record.param(_SIDES):
        raise InputError(
            "The private artifacts do not have the key of the live release's holdout. Set the "
            "SYNTH_ARTIFACTS that it was released with, or release with --fresh and then sample."
        )
    return _written(run, train, holdout)


def _written(run: Run, *sides: Tables) -> Split:
    train, holdout = (
        run.bounded(TableRef.write(dict(tables), run.workspace.rows / name, bool(run.spec.tables)))
        for name, tables in zip(Split._fields, sides, strict=True)
    )
    return Split(train, holdout)
