"""The Prefect events of a release, on which a user's automations can act."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

from prefect.events import emit_event

from synth.errors import GateRefusedError, SourceInvalidError

Outcome = Literal["published", "refused", "unchanged"]


def emit(outcome: Outcome, table: str, payload: Mapping[str, Any], is_live: bool = False) -> None:
    """Triggers match on a resource's labels only, so `synth.live` is one."""
    resource = {
        "prefect.resource.id": f"synth.table.{table}",
        "prefect.resource.name": table,
        "synth.live": str(is_live).lower(),
    }
    emit_event(f"synth.release.{outcome}", resource, payload=dict(payload))


@contextmanager
def refusals_emitted(table: str) -> Iterator[None]:
    try:
        yield
    except (GateRefusedError, SourceInvalidError) as error:
        what = "source" if isinstance(error, SourceInvalidError) else "output"
        emit("refused", table, {"refused": what, "reason": str(error)})
        raise
