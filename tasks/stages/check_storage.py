"""Refuse a deployed run that does not have the storage which the table's earlier runs had.

An empty folder looks like a table that was never released, with all of its privacy budget left. So
the first release leaves a mark in each store, and Prefect, which outlives every job, remembers it.
"""

import hashlib
import os
import re
import secrets
from contextlib import suppress
from pathlib import PurePosixPath
from urllib.parse import unquote

from mlflow.entities import Experiment
from prefect import get_client
from prefect.client.schemas.actions import VariableCreate
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectAlreadyExists

from prefect_synth.tasks.runtime.failures import listed
from prefect_synth.tasks.runtime.lasting import (
    PROCESS,
    check_lasting,
    is_lasting,
    local_path,
    stores,
)
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.claim import folder_of
from prefect_synth.tasks.tracking.record import client, experiment_id
from synth.errors import InputError
from synth.release.store import ReleaseFolder
from synth.spec.whole import Spec
from synth.storage.location import Location

_LOCAL_FILES = "the folder of the table's MLflow experiment (its models and reports)"


@stage("check the storage")
def check_storage(spec: Spec, may_mark: bool) -> None:
    if pool := _pool_of_jobs():
        check_lasting(pool, stores(spec, os.environ), _is_mounted)
        _check_mlflow_files(spec)
    if may_mark and not _remembered(spec):
        _mark(spec)
    if (mark := _remembered(spec)) and (lost := _unmarked(spec, mark)):
        remedy = (
            "Give every worker the same lasting storage, or restore what was lost. To go on "
            f"without it, delete {_variable(spec)} under Variables in Prefect."
        )
        raise InputError(listed("These are not what this table's earlier runs used", lost, remedy))


def _check_mlflow_files(spec: Spec) -> None:
    if not is_lasting(where := _experiment(spec).artifact_location, _is_mounted):
        raise InputError(
            f"MLflow has each job write the models and the reports to its own disk, at {where}, "
            "where they would be lost. Start its server with --artifacts-destination, and then "
            f"rename the experiment {spec.name!r}, which keeps that folder for good."
        )


def _mark(spec: Spec) -> None:
    """The stores come first, so that a kill never leaves Prefect with a mark that they lack."""
    mark, experiment = f"_mark-{secrets.token_hex(8)}", _experiment(spec)
    for folder in _folders(spec, experiment).values():
        (folder / mark).write("Deployed runs know this folder by this file. Keep it.\n")
    client().set_experiment_tag(experiment.experiment_id, mark, "kept")
    with get_client(sync_client=True) as prefect, suppress(ObjectAlreadyExists):
        prefect.create_variable(VariableCreate(name=_variable(spec), value=mark))


def _unmarked(spec: Spec, mark: str) -> list[str]:
    experiment = _experiment(spec)
    lost = [] if mark in experiment.tags else ["MLflow, with the models and the scores"]
    for what, folder in _folders(spec, experiment).items():
        try:
            (folder / mark).read()  # `exists` may take an outage for a loss.
        except FileNotFoundError:
            lost.append(f"{what}, at {folder}")
    return lost


def _folders(spec: Spec, experiment: Experiment) -> dict[str, Location]:
    folders = {
        "the releases and the privacy ledger": ReleaseFolder(spec.out, spec.name).location,
        "the private artifacts, with the holdout's key": folder_of(spec),
    }
    if path := local_path(experiment.artifact_location):  # Clients write there themselves.
        folders[_LOCAL_FILES] = Location(unquote(str(path)))
    return folders


def _experiment(spec: Spec) -> Experiment:
    return client().get_experiment(experiment_id(spec.name))


def _remembered(spec: Spec) -> str | None:
    with get_client(sync_client=True) as prefect:
        variable = prefect.read_variable_by_name(_variable(spec))
    return str(variable.value) if variable else None


def _variable(spec: Spec) -> str:
    """Another `out` is a new start, but for a table whose budget that would fill up again."""
    store = spec.name, None if spec.protection.epsilon else spec.out
    slug = re.sub(r"[^a-z0-9]+", "-", spec.name.lower())
    return f"synth-storage-{slug}-{hashlib.sha256(repr(store).encode()).hexdigest()[:8]}"


def _pool_of_jobs() -> str | None:
    """This run's work pool, unless its runs are processes on their worker's machine."""
    run = context.flow_run if (context := FlowRunContext.get()) else None
    if not run or not (pool := run.work_pool_name):
        return None
    with get_client(sync_client=True) as prefect:
        return None if prefect.read_work_pool(pool).type == PROCESS else pool


def _is_mounted(path: PurePosixPath) -> bool:
    return any(map(os.path.ismount, [path, *path.parents][:-1]))
