"""What makes a small training step fast on each kind of device."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import torch

WARM_UP_STEPS = 3

Result = TypeVar("Result")


def fast_dtype(device: torch.device | str) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively. Emulated, it is slower than float32."""
    if torch.device(device).type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = torch.cpu._is_avx512_bf16_supported()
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
                with torch.cuda.graph(graph, stream=stream):
                    captured.append(step())
            graph.replay()
        return captured[0]

    return replay
