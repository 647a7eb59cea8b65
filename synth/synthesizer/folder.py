"""A model folder: versioned JSON beside safetensors, with no pickle and no training row."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import safetensors.torch
from pydantic import ValidationError
from torch import Tensor

from synth.errors import InputError
from synth.privacy.spending import Spending
from synth.spec.fitting import FitSpec
from synth.storage.location import Location
from synth.storage.stored import Stored
from synth.transform.decisions import Decisions
from synth.transform.transformer import Transformer

FORMAT_VERSION = 3
DESCRIPTION = "model.json"
WEIGHTS = "weights.safetensors"
BEFORE_THE_OPTION = {"target_share": 0.0}
"""How a model that was saved before an option existed behaves, where that is not the default."""

Described = TypeVar("Described", bound=Stored)


class Description(Stored):
    """`spec.options` lists every setting, so a later change of a default cannot alter the model.

    `weights_sha256` is None until the model is trained.
    """

    format_version: int
    spec: FitSpec
    transformer: Transformer
    weights_sha256: str | None
    decisions: Decisions | None = None
    spending: Spending | None = None


def save_folder(
    folder: str | Path,
    spec: FitSpec,
    transformer: Transformer,
    weights: Mapping[str, Tensor] | None,
    decisions: Decisions | None = None,
    spending: Spending | None = None,
) -> None:
    location, digest = Location(folder), None
    if weights is not None:
        data = safetensors.torch.save({k: v.cpu().contiguous().clone() for k, v in weights.items()})
        digest = hashlib.sha256(data).hexdigest()
        with (location / WEIGHTS).writer() as file:
            file.write(data)
    description = Description(
        format_version=FORMAT_VERSION,
        spec=spec.model_copy(update={"options": spec.settings.model_dump(mode="json")}),
        transformer=transformer,
        weights_sha256=digest,
        decisions=decisions,
        spending=spending,
    )
    (location / DESCRIPTION).write(description.model_dump_json())


def load_folder(folder: str | Path) -> tuple[Description, dict[str, Tensor] | None]:
    location = Location(folder)
    description = read_description(location / DESCRIPTION, Description, FORMAT_VERSION)
    weights = None
    if description.weights_sha256:
        data = read_checked(location / WEIGHTS, description.weights_sha256)
        weights = safetensors.torch.load(data)
    return description.model_copy(update={"spec": _as_fitted(description.spec)}), weights


def _as_fitted(spec: FitSpec) -> FitSpec:
    known = type(spec.settings).model_fields
    earlier = {name: value for name, value in BEFORE_THE_OPTION.items() if name in known}
    return spec.model_copy(update={"options": earlier | spec.options})


def read_description(file: Location, kind: type[Described], newest: int) -> Described:
    """`newest` is the last format version that this code can read."""
    if not file.exists():
        raise InputError(f"{file.parent} is not a model folder: it has no {file.name}.")
    try:
        fields = json.loads(file.read())
        if (version := fields["format_version"]) <= newest:
            return kind.model_validate(fields)
    except (ValidationError, ValueError, KeyError, TypeError):
        raise InputError(f"{file} is damaged. Copy the folder again, or fit again.") from None
    raise InputError(f"{file} has format version {version}. Upgrade prefect-synth to read it.")


def read_checked(file: Location, sha256: str | None) -> bytes:
    data = file.read() if file.exists() else b""
    if hashlib.sha256(data).hexdigest() != sha256:
        raise InputError(f"{file} is missing or damaged. Copy or fit it again.")
    return data
