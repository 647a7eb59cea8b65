"""What must outlive a run, and whether a job with a disk of its own would lose it."""

import re
from collections.abc import Callable, Mapping
from pathlib import PurePosixPath

from prefect_synth.tasks.runtime.failures import listed
from synth.errors import InputError
from synth.spec.whole import Spec

ARTIFACTS, MLFLOW, HOME = "SYNTH_ARTIFACTS", "MLFLOW_TRACKING_URI", "SYNTH_HOME"
PROCESS = "process"
"""The one type of work pool whose runs are known to use their worker's disk."""
_FILE = re.compile(r"file://|(sqlite|duckdb)[+\w]*:///")
_REMOTE = re.compile(r"[\w+-]+:/|databricks$")  # MLflow writes some schemes with one slash.

IsMounted = Callable[[PurePosixPath], bool]


def stores(spec: Spec, environment: Mapping[str, str]) -> dict[str, str | None]:
    """By what each holds. None stands for a default, which is in the job's working folder."""
    home = environment.get(HOME)
    export = {"export (the exported tables)": spec.export.url} if spec.export else {}
    return {
        "out (the releases and the privacy ledger)": spec.out,
        f"{ARTIFACTS} (the keys and the training rows)": environment.get(ARTIFACTS) or home,
        f"{MLFLOW} (the models and the scores)": environment.get(MLFLOW) or home,
        **export,
    }


def local_path(where: str) -> PurePosixPath | None:
    """None for what is reached over a network."""
    if file := _FILE.match(where):
        return PurePosixPath(where[file.end() :])
    return None if _REMOTE.match(where) else PurePosixPath(where)


def is_lasting(where: str | None, is_mounted: IsMounted) -> bool:
    if not where:
        return False
    return (path := local_path(where)) is None or (path.is_absolute() and is_mounted(path))


def check_lasting(pool: str, places: Mapping[str, str | None], is_mounted: IsMounted) -> None:
    lost = [
        f"{what} is {where or 'not set'}"
        for what, where in places.items()
        if not is_lasting(where, is_mounted)
    ]
    if lost:
        heading = f"Each job of the work pool {pool!r} has a disk of its own, and would lose these"
        remedy = "Give each a URI, such as s3://... or a server's, or a path on a mounted volume."
        raise InputError(listed(heading, lost, remedy))
