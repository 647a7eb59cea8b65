"""Which device to use, and what makes a small training step fast on each kind."""

import gc
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import TypeVar

import torch

from synth.errors import InputError, TrainingError

WARM_UP_STEPS = 3

Result = TypeVar("Result")

_capturing = threading.Lock()


def usable_cards() -> int:
    """A card can be listed and still unusable, as under a driver that is too old."""
    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def chosen_device(name: str) -> str:
    """What a spec's `device` means on this machine."""
    if name == "auto":
        return "cuda" if usable_cards() else "cpu"
    if name != "cpu" and int(name.partition(":")[2] or 0) >= usable_cards():
        raise InputError(f"Device {name} is not available on this machine. Use cpu or auto.")
    return name


@contextmanager
def working_on(device: str) -> Iterator[None]:
    """Make `device` the current card, and say so plainly if its memory runs out."""
    try:
        with nullcontext() if device == "cpu" else torch.cuda.device(device):
            yield
    except RuntimeError as error:
        if not _is_out_of_memory(error):
            raise
        raise TrainingError(
            f"Device {device} ran out of memory. Free it, choose a smaller model, or use cpu."
        ) from None


def fast_dtype(device: torch.device | str) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively. Emulated, it is slower than float32."""
    if torch.device(device).type == "cuda":
        with torch.cuda.device(device):
            is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if is_native else torch.float32


def graphed(
    step: Callable[[], Result], generators: Sequence[torch.Generator]
) -> Callable[[], Result]:
    """`step`, replayed as one CUDA graph when `generators`, all that it draws from, are on a GPU.

    Each call is one real step. `step` must keep its shapes, never read a tensor on the host, and
    take whatever changes between calls (a learning rate) from tensors that are updated in place.
    Its optimisers need `capturable=True`. Each replay overwrites the tensors that it returns.
    """
    device = generators[0].device
    if device.type != "cuda":
        return step
    # A graph keeps its generators' state on whichever card is current.
    with torch.cuda.device(device):
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream(device)
        for generator in generators:
            graph.register_generator_state(generator)
    calls = 0
    captured: list[Result] = []

    def replay() -> Result:
        nonlocal calls
        calls += 1
        with torch.cuda.device(device):
            if calls <= WARM_UP_STEPS:
                # Optimiser state and library workspaces must exist before the capture.
                stream.wait_stream(torch.cuda.current_stream())
                with torch.cuda.stream(stream):
                    result = step()
                torch.cuda.current_stream().wait_stream(stream)
                return result
            if not captured:
                # Other threads may go on using the card meanwhile.
                capture = torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local")
                with undisturbed(), capture:
                    captured.append(step())
            graph.replay()
        return captured[0]

    return replay


@contextmanager
def undisturbed() -> Iterator[None]:
    """A capture is spoilt by another in the same process, and by an old graph being freed."""
    with _capturing:
        was_collecting = gc.isenabled()
        gc.collect()
        gc.disable()
        try:
            yield
        finally:
            if was_collecting:
                gc.enable()


def _is_out_of_memory(error: BaseException | None) -> bool:
    """A capture that fails raises an error of its own on top of the cause."""
    if error is None:
        return False
    signs = ("CUDA error: out of memory", "CUBLAS_STATUS_ALLOC_FAILED")
    is_own = isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)
    return is_own or _is_out_of_memory(error.__context__)
