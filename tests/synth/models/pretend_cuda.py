"""A CUDA device in name only: all runs on the CPU, and a mix that CUDA would refuse raises.

Where a tensor would be is noted on its storage, so that its views share the note. Work inside a
backward pass is not seen, and no step is captured as a graph.
"""

import math
from contextlib import contextmanager, nullcontext
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from synth.models import device

CUDA = torch.device("cuda", 0)
PROPERTIES = {
    Tensor.device: CUDA,
    Tensor.is_cuda: True,
    Tensor.is_cpu: False,
}
MAY_MIX = {"copy_", "view_as", "expand_as", "new_tensor", "_has_compatible_shallow_copy_type"}


class MixedDevicesError(Exception):
    """Not a RuntimeError, which the code under test might handle."""


class Generator(torch.Generator):
    def __new__(cls, device="cpu"):
        return super().__new__(cls)

    def __init__(self, device="cpu"):
        self._device = CUDA if torch.device(device).type == "cuda" else torch.device("cpu")

    @property
    def device(self):
        return self._device


def is_there(tensor):
    return getattr(tensor.untyped_storage(), "is_there", False)


def tensors_in(*values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, Tensor)]


def place(tensor, there):
    tensor.untyped_storage().is_there = there
    return tensor


class PretendCuda(TorchFunctionMode):
    """`operations` counts those that would have run on the device."""

    operations = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, dict(kwargs or {})
        if name == "__get__":
            return self._property(function, *args)
        if name in ("to", "cpu", "cuda"):
            return self._moved(name, *args, **kwargs)
        if name in ("__set__", "_parse_to", "device"):
            return function(*args, **kwargs)
        inputs = tensors_in(args, kwargs)
        there = any(map(is_there, inputs[:1] if name in MAY_MIX else inputs))
        if (asked := kwargs.get("device")) is not None:
            there, kwargs["device"] = torch.device(asked).type == "cuda", "cpu"
        elif there and name not in MAY_MIX:
            self._check(name, args, inputs)
        generator = kwargs.get("generator")
        if generator is not None and (generator.device == CUDA) != there:
            raise MixedDevicesError(f"{name} has a generator of another device")
        self.operations += there
        result = function(*args, **kwargs)
        if asked is not None and inputs and result is inputs[0] and is_there(result) != there:
            result = result.clone()
        known = {id(tensor.untyped_storage()) for tensor in inputs}
        for tensor in tensors_in(result):
            if id(tensor.untyped_storage()) not in known:
                place(tensor, there)
        return result

    def _check(self, name, args, inputs):
        """For an operation of which some input is on the device."""
        if name in ("numpy", "__array__"):
            raise MixedDevicesError("NumPy cannot read a tensor on the device")
        if name in ("__getitem__", "__setitem__"):
            indices = [index for index in tensors_in(args[1]) if index.dim()]
            if not is_there(args[0]) and any(map(is_there, indices)):
                raise MixedDevicesError("a CPU tensor has an index on the device")
            # Without an index tensor, an assignment is a copy.
            inputs = [args[0], *tensors_in(args[2:])] if indices else []
        is_in_place = name.endswith("_") and not name.endswith("__")
        if is_in_place and isinstance(args[0], Tensor) and not is_there(args[0]):
            raise MixedDevicesError(f"{name} writes from the device into a CPU tensor")
        if any(tensor.dim() and not is_there(tensor) for tensor in inputs):
            raise MixedDevicesError(f"{name} mixes a CPU tensor with one on the device")

    def _property(self, getter, tensor):
        if is_there(tensor) and getter.__self__ in PROPERTIES:
            return PROPERTIES[getter.__self__]
        value = getter(tensor)
        is_gradient = getter.__self__ is Tensor.grad and value is not None
        return place(value, is_there(tensor)) if is_gradient else value

    def _moved(self, name, tensor, *args, copy=False, **kwargs):
        if name != "to":
            there, dtype = name == "cuda", None
        elif args and isinstance(args[0], Tensor):
            there, dtype = is_there(args[0]), args[0].dtype
        else:
            target, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
            there = is_there(tensor) if target is None else target.type == "cuda"
        return place(
            tensor.to(dtype or tensor.dtype, copy=copy or there != is_there(tensor)), there
        )


@contextmanager
def pretend_cuda():
    calls = ["CUDAGraph", "Stream", "current_stream"]
    with (
        mock.patch.multiple(device, WARM_UP_STEPS=math.inf, usable_cards=lambda: 1),
        mock.patch.multiple(
            torch.cuda,
            **dict.fromkeys(calls, mock.Mock()),
            device=nullcontext,
            stream=nullcontext,
            is_bf16_supported=lambda including_emulation: False,
        ),
        mock.patch.object(torch, "Generator", Generator),
        PretendCuda() as mode,
    ):
        yield mode
