"""The live release's model, if more rows may still be drawn from it."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from prefect_synth.tasks.runtime.job import device_here
from prefect_synth.tasks.runtime.references import ModelRef, Snapshot
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.runtime.workspace import Workspace
from prefect_synth.tasks.stages.decide import decide
from prefect_synth.tasks.stages.run import Model, Run
from prefect_synth.tasks.tracking.record import SPEC, Record
from prefect_synth.tasks.tracking.registry import download_model
from synth.errors import InputError, SourceInvalidError
from synth.release.ledger import Ledger
from synth.release.manifest import Manifest
from synth.release.store import ReleaseFolder
from synth.sources.source import check_limits
from synth.spec.database import DatabaseSpec
from synth.spec.reading import parse_spec
from synth.spec.whole import Spec
from synth.synthesizer.engine import Engine

_RELEASE_FIRST = "Make a new release, and then sample."
_PROTECTING = {"columns", "rules", "history", "root", "tables", "public", "max_children"}
"""Beside `protection`, the keys that say what a model may keep."""
_FITTING = {*DatabaseSpec.model_fields, "holdout"} - {"device"}


class Request(NamedTuple):
    rows: int
    where: Sequence[str]
    seed: int | None


class Champion(NamedTuple):
    spec: Spec
    """Today's source, gate and expectations, with the keys that the model was fitted under."""
    as_of: dt.date
    release: Manifest
    model: Model


@stage("fetch the live model")
def fetch_champion(spec: Spec, request: Request, workspace: Workspace) -> Champion:
    releases = ReleaseFolder.of(spec)
    releases.check_takes_samples()
    if not (pointer := releases.pointer()) or not (live := releases.live()):
        raise InputError(f"{releases.location} has no live release. Publish one first.")
    record = Record(run_id=live.mlflow_run_id)
    fitted = _fitted_under(live, record)
    if changed := list(_changes(spec, fitted)):
        raise InputError(
            f"The live model was not fitted with the spec's {', '.join(changed)}. {_RELEASE_FIRST}"
        )
    if not live.privacy:
        Ledger(releases).check(spec.protection)
    folder = ModelRef.seal(download_model(record, workspace.rows / "model"))
    engine = Engine.load(folder.location, device=device_here(spec))
    _check_request(request, engine)
    keys = {key: getattr(fitted, key) for key in _FITTING} | {"rows": request.rows}
    model = Model(folder, engine, engine.decisions, live.privacy)
    return Champion(spec.model_copy(update=keys), pointer.as_of, live, model)


@stage("compare with the model's source")
def recall_run(champion: Champion, source: Snapshot, workspace: Workspace) -> tuple[Run, Model]:
    """The release's run and its decisions. A changed source may have had a person erased."""
    spec, as_of, release, model = champion
    run = Run(spec, as_of, source, workspace, Record(run_id=release.mlflow_run_id))
    if source.content != run.record.source_digest():
        raise SourceInvalidError(
            f"The source has changed since release {release.release_id}, so its model may "
            f"hold what was since corrected or erased. {_RELEASE_FIRST}"
        )
    return run, model if model.claim else replace(model, decisions=decide.fn(run))


def _fitted_under(release: Manifest, record: Record) -> Spec:
    if release.has_older_protection:
        raise InputError(
            f"Release {release.release_id} was made under weaker protection than this version "
            f"gives. {_RELEASE_FIRST}"
        )
    if not (text := record.read_text(SPEC)):
        raise InputError(
            f"This MLflow has no record of {release.release_id}. "
            "Set the SYNTH_HOME or MLFLOW_TRACKING_URI that it was released with."
        )
    return parse_spec(text)


def _changes(spec: Spec, fitted: Spec) -> Iterator[str]:
    """An epsilon or a person that only the release had, as a flag gives them, does no harm."""
    for key, asked in spec.protection:
        had = getattr(fitted.protection, key)
        is_lifetime = key in ("lifetime_epsilon", "lifetime_delta")
        if asked != had and not is_lifetime and not (asked is None and had):
            yield f"protection.{key}"
    # As JSON, in which the record has them: a rule's date comes back as text.
    now, then = (one.model_dump(mode="json", include=_PROTECTING) for one in (spec, fitted))
    yield from (key for key in now if now[key] != then[key])


def _check_request(request: Request, engine: Engine) -> None:
    engine.sample_blocks(0, where=request.where)  # It reads the conditions before it draws a row.
    rows, width = round(request.rows * engine.rows_per_root), min(map(len, engine.schemas.values()))
    check_limits("The sample", rows, width, "Ask for fewer rows.")
