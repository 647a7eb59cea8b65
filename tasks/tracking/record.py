"""A run's record in MLflow. It is sent no real row, and no value that few people hold."""

import json
import os
import re
import tempfile
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote, urlsplit

import mlflow
from filelock import FileLock
from mlflow import MlflowClient, MlflowException
from mlflow.entities import Dataset, DatasetInput, Metric, Param, Run, RunTag
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from pydantic import BaseModel, ConfigDict

from prefect_synth.tasks.runtime.home import embedded_mlflow, home
from prefect_synth.tasks.tracking.versions import PUBLISHED, STATE, tag_version
from synth.errors import InputError
from synth.gate import Verdict
from synth.metrics.scores import Scorecard, read_scorecard

REPORT, SCORECARD, VERDICT = "report.html", "scorecard.json", "verdict.json"
MODEL_REPORT, SPEC = "model_report.json", "spec.yaml"
_NOT_GENAI = {"mlflow.experimentKind": "custom_model_development"}
_VIEW = "workflowType=machine_learning"
"""Without this in its address, MLflow's UI opens on its pages for language models."""
_ON_VERSIONS = ("Column shape", "Detection", "Efficacy", "Membership", "Near copies")
"""How the headline scores start that a model version is tagged with."""


def profile_path(table: str, is_database: bool) -> str:
    return f"source_profile.{table}.json" if is_database else "source_profile.json"


def client() -> MlflowClient:
    """The MLflow that the user has configured, or else the store under SYNTH_HOME."""
    if mlflow.is_tracking_uri_set():
        if mlflow.get_registry_uri().startswith(("databricks-uc", "uc:")):
            raise InputError(
                "Unity Catalog is not supported as the model registry. Set MLFLOW_REGISTRY_URI "
                "or MLFLOW_TRACKING_URI to an MLflow server."
            )
        return MlflowClient()
    uri = embedded_mlflow().store
    with FileLock(home() / "mlflow.lock"):  # Processes that create the store at once break it.
        return MlflowClient(uri, uri)


def open_embedded_store() -> None:
    """A new one takes seconds to create. The user's own is left to the stages, which retry."""
    if not mlflow.is_tracking_uri_set():
        client()


def experiment_id(name: str) -> str:
    """The experiment of that name, made or taken out of the bin if need be."""
    store = client()
    if not (experiment := store.get_experiment_by_name(name)):
        folder = None if mlflow.is_tracking_uri_set() else embedded_mlflow().artifacts
        try:
            return store.create_experiment(name, folder, _NOT_GENAI)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        experiment = store.get_experiment_by_name(name)
    assert experiment
    if experiment.lifecycle_stage == "deleted":
        store.restore_experiment(experiment.experiment_id)
    return str(experiment.experiment_id)


def _allowed(name: str) -> str:
    """One name that MLflow refuses would lose its whole batch."""
    return re.sub(r"[^\w\-. :/]", "", name)


class Record(BaseModel):
    """One MLflow run. It is named by id, since MLflow's active run belongs to a single thread."""

    model_config = ConfigDict(frozen=True)

    run_id: str
    experiment_id: str | None = None
    artifact_uri: str | None = None
    """Both are kept where they are known, since MLflow tells them only with all of its metrics."""

    @classmethod
    def of(cls, run: Run) -> Self:
        info = run.info
        return cls(
            run_id=info.run_id, experiment_id=info.experiment_id, artifact_uri=info.artifact_uri
        )

    @classmethod
    def start(cls, experiment: str, name: str | None, tags: Mapping[str, str]) -> Self:
        run = client().create_run(experiment_id(experiment), run_name=name, tags=dict(tags))
        return cls.of(run)

    def located(self) -> Self:
        return self if self.artifact_uri else self.of(client().get_run(self.run_id))

    def end(self, status: str, **tags: str) -> None:
        """Its `outcome` goes into its name, and becomes the state of its model version. A run
        can be given another outcome later, and keeps the time at which it first ended."""
        store = client()
        run = store.get_run(self.run_id)
        known = run.data.tags | tags
        if known != run.data.tags:
            if outcome := tags.get("outcome"):
                release = {"release_id": known["release_id"]} if "release_id" in known else {}
                self._tag_versions({STATE: outcome} | release)
                table = store.get_experiment(run.info.experiment_id).name
                which = known.get("release_id", run.data.params.get("as_of"))
                words = filter(None, [table, run.data.params.get("model"), which])
                tags["mlflow.runName"] = " ".join(words) + f" ({outcome})" * (outcome != PUBLISHED)
            store.log_batch(self.run_id, tags=[RunTag(key, value) for key, value in tags.items()])
        if run.info.status != status:
            store.set_terminated(self.run_id, status, run.info.end_time)

    def _tag_versions(self, tags: Mapping[str, str]) -> None:
        store = client()
        for version in store.search_model_versions(f"run_id = '{self.run_id}'"):
            tag_version(store, version, tags)

    def log_params(self, params: Mapping[str, Any]) -> None:
        batch = [Param(key, str(value)[:5000]) for key, value in params.items()]
        client().log_batch(self.run_id, params=batch)

    def log_input(self, name: str, digest: str, location: str) -> None:
        source = json.dumps({"uri": location})
        client().log_inputs(
            self.run_id, [DatasetInput(Dataset(name, digest[:32], "local", source))]
        )

    def log_metrics(self, metrics: Mapping[str, float]) -> None:
        self.log_curves([(0, time.time(), metrics)])

    def log_curves(self, points: Iterable[tuple[int, float, Mapping[str, float]]]) -> None:
        """Each point is a step, its time in seconds since 1970, and its values."""
        batch = [
            Metric(_allowed(name), value, int(1000 * at), step)
            for step, at, values in points
            for name, value in values.items()
        ]
        client().log_batch(self.run_id, metrics=batch)

    def log_scores(self, scores: Scorecard) -> None:
        """The headline's lead the hundreds of others, whether MLflow lists them as they were
        logged or by name, capitals first."""
        headline = {one.name: one.value for one in scores.headline() if one.value is not None}
        self.log_metrics({f"Headline/{k}": v for k, v in headline.items()} | scores.metrics())
        self.log_text(SCORECARD, scores.model_dump_json(indent=2))
        self._tag_versions(
            {_allowed(k): f"{v:.3f}" for k, v in headline.items() if k.startswith(_ON_VERSIONS)}
        )

    def log_text(self, path: str, text: str) -> None:
        client().log_text(self.run_id, text, path)

    def read_text(self, path: str) -> str | None:
        """None if this MLflow has no such run, or the run no such file."""
        try:
            root, folder = str(self.located().artifact_uri), path.rpartition("/")[0]
            store = get_artifact_repository(root, tracking_uri=client().tracking_uri)
            files = {file.path for file in store.list_artifacts(folder or None)}
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return None
        if path not in files:
            return None
        with tempfile.TemporaryDirectory() as scratch:
            return Path(store.download_artifacts(path, scratch)).read_text("utf-8")

    def source_digest(self) -> str:
        return str(client().get_run(self.run_id).data.tags["source_digest"])

    def param(self, name: str) -> str | None:
        return client().get_run(self.run_id).data.params.get(name)

    def published_before(self, most: int) -> list[tuple[str, Scorecard]]:
        """The date and the scores of the last releases in this run's store, the oldest first."""
        store = client()
        own = store.get_run(self.run_id)
        alike = f"tags.workspace = '{own.data.tags['workspace']}' AND tags.outcome = 'published'"
        runs = store.search_runs([own.info.experiment_id], alike, max_results=most)
        texts = [(run, Record.of(run).read_text(SCORECARD)) for run in runs[::-1]]
        cards = [(run.data.params["as_of"], read_scorecard(text or "")) for run, text in texts]
        return [(as_of, card) for as_of, card in cards if card]

    def verdict(self) -> Verdict:
        """A published release passed, even if someone has since deleted the details."""
        text = self.read_text(VERDICT)
        return Verdict.model_validate_json(text) if text else Verdict()

    def address(self, path: str) -> str:
        """Where a person can open one of the run's files."""
        if page := self.url(f"/artifacts/{path}"):
            return page
        folder = str(self.located().artifact_uri)
        return f"{unquote(folder.removeprefix('file://'))}/{path}"

    def url(self, part: str = "") -> str | None:
        """The run's page, if MLflow is a server."""
        return self.runs_url(f"/{self.run_id}{part}")

    def runs_url(self, part: str = "") -> str | None:
        """The page of all the runs in its experiment."""
        address = urlsplit(os.environ.get("SYNTH_MLFLOW_UI_URL") or client().tracking_uri)
        if address.scheme not in ("http", "https"):
            return None
        base = address._replace(netloc=address.netloc.rpartition("@")[2]).geturl().rstrip("/")
        return f"{base}/#/experiments/{self.located().experiment_id}/runs{part}?{_VIEW}"
