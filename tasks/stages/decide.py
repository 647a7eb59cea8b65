"""Decide each column's role and whose rows are whose, once for the whole run, and split by it."""

from prefect_synth.tasks.runtime.references import TableRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.run import Run, Split
from synth.fitting.decisions import DatasetDecisions, decide_dataset
from synth.fitting.declared.deciding import with_declared
from synth.fitting.noisy.checks import check_cap
from synth.fitting.noisy.people import check_size
from synth.fitting.preparing import split_families
from synth.release.audit import check_auditable


@stage("decide the roles")
def decide(run: Run) -> DatasetDecisions:
    """Under epsilon, only enough to validate and split by. The fit decides anew, and pays."""
    spec, source, protection = run.spec, run.source, run.spec.protection
    if spec.audit:
        check_auditable(spec)
    if protection.epsilon:
        check_size(source.rows, len(source.arrow_schema()))
    tables = source.subset.read_all()
    decisions = with_declared(decide_dataset(tables, spec), source.declared_schema(), tables)
    if protection.epsilon and (names := protection.person_columns):
        check_cap(source.open().read(list(dict.fromkeys(names))), protection)
    return decisions


@stage("split off the holdout")
def split(run: Run, decisions: DatasetDecisions) -> Split:
    """Nothing is fitted on the holdout."""
    spec = run.spec
    # Under epsilon, a subset's size would follow from the private number of rows.
    source = run.source if spec.protection.epsilon else run.source.subset
    sides = split_families(source.read_all(), decisions, spec.holdout, run.private_seed)
    train, holdout = (
        run.bounded(TableRef.write(tables, run.workspace.rows / name, bool(spec.tables)))
        for name, tables in zip(Split._fields, sides, strict=True)
    )
    return Split(train, holdout)
