"""What a benchmark compares: which models, on which data sets, with what budget."""

from typing import Any

from pydantic import Field, field_validator

from synth.errors import InputError
from synth.spec.base import Section
from synth.spec.fitting import FitSpec
from synth.spec.models import MODELS
from synth.spec.privacy import PRIVATE_MODEL

REAL = "real"
"""The training rows in a model's place: the ceiling."""
DEFAULT_MINUTES = 3.0


class BenchmarkSpec(Section):
    data: str | None = None
    """A folder with NAME.parquet for the papers' tables, and NAME.bif or networks/NAME.bif."""
    tables: tuple[str, ...] = ()
    """Names of data sets, or paths of Parquet tables, specs and BIF files."""
    models: tuple[str, ...] = ()
    """Each is MODEL[:PRESET][:OPTION=VALUE]... With none, all that can learn each table run."""
    target: str | None = None
    """The column to predict in a table of your own."""
    seeds: int = Field(default=1, ge=1, le=100)
    """Each cell runs with this many seeds, from 0 or from a spec's own."""
    max_minutes: float = Field(default=DEFAULT_MINUTES, gt=0, allow_inf_nan=False)
    """A ceiling on each cell's training time."""
    epochs: int | None = Field(default=None, ge=1)
    device: str = "auto"
    out: str | None = None
    """The folder or URI for cells, the leaderboard and plots; under SYNTH_HOME by default."""

    @field_validator("models")
    @classmethod
    def _one_spelling(cls, models: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(_spelling, models)))

    @field_validator("device")
    @classmethod
    def _known_device(cls, name: str) -> str:
        return FitSpec.parse({"model": next(iter(MODELS)), "device": name}).device

    def fitting(self, model: str, seed: int, **keys: Any) -> FitSpec:
        budget = self.model_dump(include={"max_minutes", "epochs", "device"})
        return FitSpec.parse(_model_keys(model) | budget | keys | {"seed": seed})


def _model_keys(text: str) -> dict[str, Any]:
    model, *rest = (part.strip() for part in text.split(":"))
    presets = [part for part in rest if "=" not in part] or ["default"]
    if len(presets) > 1:
        raise InputError(f"{text!r} names two presets; write MODEL:PRESET:OPTION=VALUE")
    options = dict(sorted(part.partition("=")[::2] for part in rest if "=" in part))
    return {"model": model, "preset": presets[0], "options": options}


def _spelling(text: str) -> str:
    if text.strip().lower() == REAL:
        return REAL
    keys = _model_keys(text)
    if keys["model"].lower() == PRIVATE_MODEL:  # The epsilon that counts is each table's own.
        keys["protection"] = {"epsilon": 1}
    spec = FitSpec.parse(keys)
    options = (f"{key}={value}" for key, value in spec.options.items())
    return ":".join([spec.model, *({spec.preset} - {"default"}), *options])
