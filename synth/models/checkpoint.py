"""A training loop's whole state in one safetensors file, so that a killed run resumes."""

import time
from collections.abc import Mapping

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from synth.storage.location import Location

Stateful = nn.Module | Optimizer | torch.Generator | Tensor


class Checkpoint:
    """The file at `location`, a path or a URI, rewritten at most once in `every_seconds`."""

    def __init__(self, location: str, every_seconds: float = 30.0) -> None:
        self._file = Location(location)
        self._every_seconds = every_seconds
        self._saved_at = time.monotonic()
        self._constants: dict[str, Tensor] = {}

    def first_value(self, name: str, number: int) -> int:
        """The number saved under `name`; `number` if there is none yet, which is then saved."""
        self._constants[name] = self._saved().get(name, torch.tensor(number))
        return int(self._constants[name])

    def save_if_due(self, state: Mapping[str, Stateful], step: int, seconds: float) -> None:
        if time.monotonic() - self._saved_at < self._every_seconds:
            return
        tensors = {"step": torch.tensor(step), "seconds": torch.tensor(seconds)} | self._constants
        for name, part in state.items():
            for key, tensor in _tensors_of(part).items():
                tensors[f"{name}/{key}"] = tensor.detach().cpu().contiguous().clone()
        with self._file.writer() as file:
            file.write(safetensors.torch.save(tensors))
        self._saved_at = time.monotonic()

    def restore(self, state: Mapping[str, Stateful]) -> tuple[int, float]:
        """Load `state` in place, and return the steps and the seconds already spent."""
        if not (tensors := self._saved()):
            return 0, 0.0
        for name, part in state.items():
            own = {k.split("/", 1)[1]: v for k, v in tensors.items() if k.startswith(f"{name}/")}
            _load_into(part, own)
        return int(tensors["step"]), float(tensors["seconds"])

    def _saved(self) -> dict[str, Tensor]:
        return safetensors.torch.load(self._file.read()) if self._file.exists() else {}


def _tensors_of(part: Stateful) -> Mapping[str, Tensor]:
    if isinstance(part, nn.Module):
        return part.state_dict()
    if isinstance(part, Optimizer):
        slots = part.state_dict()["state"]
        return {f"{i}/{key}": value for i, slot in slots.items() for key, value in slot.items()}
    if isinstance(part, torch.Generator):
        return {part.device.type: part.get_state()}
    return {"value": part}


def _load_into(part: Stateful, tensors: Mapping[str, Tensor]) -> None:
    if isinstance(part, nn.Module):
        part.load_state_dict(tensors)
    elif isinstance(part, Optimizer):
        slots: dict[int, dict[str, Tensor]] = {}
        for name, value in tensors.items():
            index, key = name.split("/")
            slots.setdefault(int(index), {})[key] = value
        part.load_state_dict(part.state_dict() | {"state": slots})
    elif isinstance(part, torch.Generator):
        # A stream does not carry over between kinds of device; the run then goes on with a new one.
        if part.device.type in tensors:
            part.set_state(tensors[part.device.type])
    else:
        part.detach().copy_(tensors["value"])
