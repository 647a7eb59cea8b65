"""What a work pool's base job template makes of a spec's job variables."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, TypeVar

from prefect.utilities.schema_tools import validate
from prefect.utilities.templating import apply_values, find_placeholders

from synth.errors import InputError
from synth.spec.base import suggestion

T = TypeVar("T")


@dataclass(frozen=True)
class Job:
    """A job as the pool's worker would render it, whatever the pool's type."""

    template: dict[str, Any]
    variables: dict[str, Any]

    def check(self, key: str) -> None:
        """Prefect drops a variable that its template lacks, such as the one that asks for a GPU."""
        used = {one.name for one in find_placeholders(self.template.get("job_configuration", {}))}
        known = {name.partition(".")[0] for name in used} | set(self._schema.get("properties", {}))
        for name in sorted(self.variables.keys() - {"env"}):  # A template may fix its own `env`.
            if known and name not in known:
                hint = suggestion(name, sorted(known))
                raise InputError(f"{key}: the pool's base job template has no {name!r}; {hint}")
        for error in validate(self.variables, self._schema, ignore_required=True):
            raise InputError(f"{key}{error.json_path[1:]}: {[*error.context, error][0].message}")
        if isinstance(self._defaults.get("env"), list):
            raise InputError(f"{key}: Prefect would ignore `env`, as the pool's default is a list.")

    def environment(self) -> dict[str, str]:
        """As far as Prefect knows it. An image or a Kubernetes Secret can set more."""
        listed = [one for part in self._parts() for one in _as(list, part.get("env"))]
        fixed = self.template.get("job_configuration", {}).get("env")
        layers = (fixed, self._defaults.get("env"), self.variables.get("env"))
        named = {one["name"]: one["value"] for one in listed if "value" in _as(dict, one)}
        return named | {key: value for layer in layers for key, value in _as(dict, layer).items()}

    def is_mounted(self, path: PurePosixPath) -> bool:
        """Whether it lies on a volume that outlives the job."""
        return any(path.is_relative_to(mount) for mount in self._mounts())

    def _mounts(self) -> Iterator[str]:
        parts = list(self._parts())
        scratch = {part.get("name") for part in parts if part.keys() & {"emptyDir", "ephemeral"}}
        for part in parts:
            mount = part.get("mountPath") or part.get("containerPath")  # Kubernetes, ECS
            if mount and part.get("name") not in scratch:
                yield mount
            for volume in _as(list, part.get("volumes")):  # Docker's are SOURCE:TARGET[:MODE].
                yield from _as(str, volume).split(":")[1:2]

    def _parts(self) -> Iterator[dict[str, Any]]:
        values = self._defaults | self.variables
        return _mappings(apply_values(self.template.get("job_configuration", {}), values))

    @property
    def _schema(self) -> dict[str, Any]:
        return _as(dict, self.template.get("variables"))

    @property
    def _defaults(self) -> dict[str, Any]:
        fields = self._schema.get("properties", {}).items()
        return {name: field["default"] for name, field in fields if "default" in field}


def _as(kind: type[T], value: object) -> T:
    """A template is free-form, so any part may be missing or still a placeholder."""
    return value if isinstance(value, kind) else kind()


def _mappings(value: object) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else _as(list, value):
        yield from _mappings(inner)
