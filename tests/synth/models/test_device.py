"""What of the CUDA path can be tried without a card."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from synth.errors import InputError, TrainingError
from synth.models.checkpoint import Checkpoint
from synth.models.device import chosen_device, undisturbed, working_on
from synth.models.training import Run


def test_a_listed_card_that_cannot_be_used_is_not_chosen(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert chosen_device("auto") == "cpu"
    with pytest.raises(InputError, match="not available"):
        chosen_device("cuda:1")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert (chosen_device("auto"), chosen_device("cuda:1")) == ("cuda", "cuda:1")


def test_lack_of_memory_is_named_even_under_another_error():
    error = RuntimeError("capture failed")
    with pytest.raises(RuntimeError, match="capture failed"), working_on("cpu"):
        raise error
    error.__context__ = torch.OutOfMemoryError()
    with pytest.raises(TrainingError, match="ran out of memory"), working_on("cpu"):
        raise error


def test_garbage_is_freed_before_a_capture_and_other_threads_wait():
    cycle = torch.nn.Identity()
    cycle.itself = [cycle]
    alive, entered = weakref.ref(cycle), []
    del cycle

    def capture():
        with undisturbed():
            entered.append("second")

    with ThreadPoolExecutor(1) as pool, undisturbed():
        assert alive() is None
        assert not gc.isenabled()
        with pytest.raises(TimeoutError):
            pool.submit(capture).result(timeout=0.3)
        entered.append("first")
    assert entered == ["first", "second"]
    assert gc.isenabled()


def test_shuffles_come_from_the_cpu_whatever_the_device():
    assert Run(device="meta").order(9, "split").device.type == "meta"
    assert sorted(Run().order(9, "split").tolist()) == list(range(9))


def test_a_resumed_run_keeps_the_batch_that_it_began_with(tmp_path):
    def run():
        return Run(checkpoint=Checkpoint(str(tmp_path / "state"), every_seconds=0))

    first = run()
    assert first.as_begun("batch", 4096) == 4096
    list(first.steps(2, {}))
    assert run().as_begun("batch", 256) == 4096
