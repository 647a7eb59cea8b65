"""Load the live release into the spec's database."""

import logging
from typing import TYPE_CHECKING

from prefect_synth.tasks.runtime.origins import origin_file, origins_of
from prefect_synth.tasks.runtime.passwords import block_password
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.tracking.exports import note_export
from synth.errors import OutageError, SynthError
from synth.release.export.database import ExportError
from synth.release.export.origin import Origin, declared_by_spec
from synth.release.store import ReleaseFolder
from synth.spec.whole import Spec

if TYPE_CHECKING:
    from prefect_synth.tasks.stages.run import Run

log = logging.getLogger("synth.release")


def keep_origin(run: "Run", release_id: str) -> None:
    """Any release may be exported later, when its source is out of reach or has changed."""
    declared = run.source.declared_schema() or declared_by_spec(run.spec.tables)
    origins_of(run.spec.name).remove_unfinished()
    origin = Origin(identifiers=run.source.identifiers, declared=declared)
    origin.save(origin_file(run.spec.name, release_id))


def export_meanwhile(spec: Spec) -> None:
    """A fault must not keep a person from deciding on the release that waits, which may mend it."""
    try:
        export_live(spec)
    except SynthError as error:
        log.warning("The live release was not exported. %s", error)


@stage("export the release")
def export_live(spec: Spec, again: str = "Run again") -> None:
    """Safe to repeat: a database that has the live release is left as it is."""
    folder = ReleaseFolder.of(spec)
    if not folder.pointer():
        return
    with folder.changing():  # Or a rollback's export could be overtaken by this one.
        if not (live := folder.live()):
            return
        note_export(live, spec.export)
        if not (asked := spec.export):
            return
        if not live.approval and folder.needs_approval():
            log.warning("Nobody approved the live release, so it is not exported.")
            return
        from synth.release.export.loading import Target, export  # sqlglot is slow to import.

        try:
            target = Target(asked.url, asked.namespace, block_password(asked.password_block))
            origin = Origin.load(origin_file(spec.name, live.release_id))
            if export(folder, live, origin, target, again=False):
                log.info("Exported %s to %s.", live.release_id, target)
        except SynthError as error:  # Whatever it is, the run's status is 1.
            kind = OutageError if isinstance(error, OutageError) else ExportError
            raise kind(f"{error}\nThe release is live. {again} to export it.") from None
