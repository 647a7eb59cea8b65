"""What the flows return. None of it holds a row."""

from pydantic import BaseModel, ConfigDict

from synth.gate import Verdict
from synth.metrics.figures import Score
from synth.release.manifest import Manifest


class Result(BaseModel):
    model_config = ConfigDict(frozen=True)

    location: str
    """A path or a URI."""
    rows: int
    mlflow_run_id: str


class Published(Result):
    """`location` is the release's folder of Parquet files."""

    verdict: Verdict
    release: Manifest
    scores: list[Score]
    """The headline scores, if this run made the release."""
    is_new: bool
    """False if an earlier run made it from the same source, spec and seed."""
    is_live: bool
    """False if it was rolled back, or a later date's release is live."""


class Waiting(BaseModel, frozen=True):
    """A release that waits for approval. It has no `location`: its rows are not for readers."""

    release: Manifest
    verdict: Verdict
    scores: list[Score]
    is_new: bool
    """False if an earlier run made it from the same source, spec and seed."""
    report: str
    preview: str
    """The private folder of its rows, for whoever decides."""
    command: str
    """The `synth approve` that publishes it."""


class Trained(Result):
    """`location` is a model folder, which is private. `rows` is how many it learned from."""

    verdict: None = None
    """No gate has judged its rows."""


class Sampled(Result):
    """`location` is what was written. The run is the live release's, and the verdict its own."""

    verdict: Verdict
