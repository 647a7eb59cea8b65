"""Copy approved files into the store, as a release or a sample."""

import datetime as dt
from dataclasses import replace

from prefect_synth.tasks.runtime.identity import release_key
from prefect_synth.tasks.runtime.outcome import Outcome, show_outcome
from prefect_synth.tasks.runtime.references import TableRef
from prefect_synth.tasks.runtime.results import Sampled
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.export import keep_origin
from prefect_synth.tasks.stages.gate import Evidence
from prefect_synth.tasks.stages.run import Run
from prefect_synth.tasks.stages.waiting import withdraw
from synth.dataset.folding import ROWS
from synth.errors import SynthError
from synth.gate import Approved, Unsigned, Verdict
from synth.release.candidate import Candidate
from synth.release.continuity import issued_keys
from synth.release.manifest import PROTECTION_VERSION, Column, Manifest, Table
from synth.release.reports.card import render_card
from synth.release.series.stand_ins import stand_ins_of
from synth.release.series.state import Findings, State
from synth.release.withholding import learned_texts
from synth.spec.reading import dump_spec
from synth.storage.location import Location


@stage("publish the release")
def publish(approved: Approved, evidence: Evidence, release_id: str) -> Manifest:
    run, folder = evidence.run, evidence.run.store
    withdraw(run.spec, run.workspace, f"{release_id} needed no approval, and replaced it")
    with folder.changing():
        for release in folder.releases():
            if release.mlflow_run_id == run.record.run_id:  # A first try got this far.
                return release
        release, card = _prepared(evidence, approved.verdict, release_id)
        folder.add(approved, release, Location(evidence.draft.rows.location), card)
    return release


@stage("hold the release for approval")
def hold(passed: Unsigned, evidence: Evidence, release_id: str) -> Candidate:
    run, folder = evidence.run, evidence.run.workspace.candidate
    if (first_try := folder.read()) and first_try.release.release_id == release_id:
        return first_try
    release, card = _prepared(evidence, passed.verdict, release_id)
    candidate = Candidate(
        release=release,
        card=card,
        passed=passed,
        scores=evidence.scores,
        spec=dump_spec(run.spec),
        release_key=release_key(run.spec, run.source.content),
        as_of=run.as_of,
    )
    withdraw(run.spec, run.workspace, f"{release_id} replaced it")
    folder.hold(candidate, Location(evidence.draft.rows.location))
    return candidate


def _prepared(evidence: Evidence, verdict: Verdict, release_id: str) -> tuple[Manifest, str]:
    """Its manifest and its card. What later runs need of it is put with the private artifacts."""
    model, release = evidence.model, _manifest(evidence, release_id)
    carried = evidence.draft.carried
    if carried and evidence.run.store.live() != carried.previous.release:
        raise SynthError(
            f"{release.previous}, which these rows continue, was rolled back. Run again."
        )
    keep_origin(evidence.run, release_id)
    found = _findings(evidence, verdict, release_id)
    _keep_state(evidence, release_id, found)
    shown = found.verdict.model_copy(update={"loosened": verdict.loosened})
    card = render_card(
        release,
        model.as_fitted,
        found.scores,
        shown,
        found.relations,
        model.charges,
        found.release_id,
        evidence.left(),
    )
    return release, card


def _findings(evidence: Evidence, verdict: Verdict, release_id: str) -> Findings:
    if (carried := evidence.draft.carried) and carried.is_waiting:
        return carried.previous.state.findings
    scores, relations = evidence.scores, evidence.model.engine.relations
    return Findings(release_id=release_id, scores=scores, verdict=verdict, relations=relations)


def _keep_state(evidence: Evidence, release_id: str, findings: Findings) -> None:
    """Before the release exists, so that no kill leaves one without it. While growth waits, the
    state stays as it was, and those who join and leave add up."""
    run, series, carried = evidence.run, evidence.series, evidence.draft.carried
    if not series.basis or not series.census:
        return
    decisions, remade = evidence.model.decisions, series.remade
    if carried and carried.is_waiting:
        state, census = carried.previous.state, carried.previous.census
        if not decisions.tables:  # Only then do the small tables wait too.
            remade = remade | {name: state.remade[name] for name in decisions.graph.small}
    else:
        census = series.census
        state = State(
            basis=series.basis,
            rows=run.spec.rows,
            source_rows={name: table.rows for name, table in run.source.tables().items()},
            cells=census.cells,
            sketch=census.sketch,
            findings=findings,
        )
    of_rows = {"stand_ins": stand_ins_of(decisions), "remade": remade}
    run.series.keep_state(release_id, state.model_copy(update=of_rows), census)
    # The next run retires rows with a word that this model knew, if too few use it by then.
    pool = run.series.pool()
    run.series.keep_pool(replace(pool, keys=issued_keys(evidence.model.engine, {}, pool.keys)))


@stage("publish the sample")
def publish_sample(approved: Approved, output: TableRef, run: Run) -> Sampled:
    folder, name = run.store, run.workspace.run_id
    with folder.changing():
        target = folder.add_sample(approved, name, output.files, Location(output.location))
    show_outcome(Outcome.SAMPLED, f"{output.rows:,} rows passed the gate.", {"Data": target})
    return Sampled(
        location=str(target),
        rows=output.rows,
        mlflow_run_id=run.record.run_id,
        verdict=approved.verdict,
    )


def _manifest(evidence: Evidence, release_id: str) -> Manifest:
    run, spec = evidence.run, evidence.run.spec
    output, carried = evidence.draft.rows, evidence.draft.carried
    tables = {name: _described(own, name in spec.public) for name, own in output.tables().items()}
    return Manifest(
        name=spec.name,
        release_id=release_id,
        created_at=dt.datetime.now(dt.UTC),
        as_of=run.as_of,
        model=spec.model,
        rows=output.rows,
        columns=tables[spec.root or ROWS].columns,
        files=[file.model_copy(update={"path": f"data/{file.path}"}) for file in output.files],
        mlflow_run_id=run.record.run_id,
        prefect_run_id=run.workspace.run_id,
        protection_version=PROTECTION_VERSION,
        root=spec.root,
        tables=tables if spec.tables else None,
        source_version=run.source.version,
        privacy=evidence.model.claim,
        learned_texts=learned_texts(evidence.model.decisions) or None,
        shares=spec.shares or None,
        previous=carried.previous.release.release_id if carried else None,
        changes=carried.files if carried else None,
    )


def _described(table: TableRef, is_public: bool) -> Table:
    fields = table.arrow_schema()
    columns = [Column(name=one.name, type=str(one.type), nullable=one.nullable) for one in fields]
    return Table(rows=table.rows, is_public=is_public, columns=columns)
