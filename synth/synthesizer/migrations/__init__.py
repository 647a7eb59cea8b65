"""Model folders of earlier releases, converted to today's format as they load."""

from collections.abc import Callable, Mapping
from typing import Any

from torch import Tensor

from synth.dataset.folding import ROWS
from synth.spec.models import MODELS
from synth.synthesizer.migrations.constraints import with_one_list_of_constraints
from synth.synthesizer.migrations.names import with_varied_names
from synth.synthesizer.migrations.networks import network_of_database_1

Json = dict[str, Any]

DATABASE_DESCRIPTION = "database.json"
"""Where version 1 of a database kept what model.json holds today."""
TABLE_STEPS: list[Callable[[Json], Json]] = [with_varied_names, with_one_list_of_constraints]
"""Each converts one table's entry, which has its `decisions` and its `encoding`."""
BEFORE_THE_OPTION = {"target_share": 0.0}
"""How a model that was saved before an option existed behaves, where that is not the default."""


def converted_description(old: Json) -> Json:
    new = _of_database(old) if "fitted_tables" in old else _of_table(old)
    for step in TABLE_STEPS:
        new["tables"] = {name: step(entry) for name, entry in new["tables"].items()}
    return new | {"format_version": old["format_version"], "spec": _as_fitted(new["spec"])}


def converted_weights(tensors: Mapping[str, Tensor], *, is_flat: bool) -> dict[str, Tensor]:
    """Each under the name TABLE/TENSOR."""
    if is_flat:
        return {f"{ROWS}/{name}": tensor for name, tensor in tensors.items()}
    converted: dict[str, Tensor] = {}
    for table in {key.rpartition("/")[0] for key in tensors}:
        own = {k.rpartition("/")[2]: t for k, t in tensors.items() if k.rpartition("/")[0] == table}
        network = network_of_database_1(own)
        converted |= {f"{table}/{name}": tensor for name, tensor in network.tensors().items()}
    return converted


def _of_table(old: Json) -> Json:
    """Versions 1 and 2 of a table. Version 1 has no decisions but its columns' treatments."""
    treatments, digest = old["transformer"]["columns"]["treatments"], old["weights_sha256"]
    decisions = old.get("decisions") or {
        "treatments": treatments,
        "protection": old["spec"]["protection"],
    }
    return {
        "spec": old["spec"],
        "tables": {ROWS: {"decisions": decisions, "encoding": {"transformer": old["transformer"]}}},
        "spending": old.get("spending"),
        "files": {"weights.safetensors": digest} if digest else {},
    }


def _of_database(old: Json) -> Json:
    decided = old["decisions"]
    return {
        "spec": decided["spec"],
        "layout": {key: decided[key] for key in ("folding", "graph", "roots", "notices")},
        "tables": {
            name: {"decisions": decisions, "encoding": old["fitted_tables"][name]}
            for name, decisions in decided["tables"].items()
        },
        "files": old["digests"],
    }


def _as_fitted(spec: Json) -> Json:
    known = MODELS[spec["model"]].model_fields
    earlier = {name: value for name, value in BEFORE_THE_OPTION.items() if name in known}
    return spec | {"options": earlier | spec["options"]}
