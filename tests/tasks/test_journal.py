import time

import numpy as np
import pytest
import torch

from prefect_synth.tasks.runtime.journal import Journal
from synth.models import training


@pytest.mark.parametrize("report_seconds", [0, 1e9])
@pytest.mark.parametrize(("steps", "stride"), [(30, 1), (1000, 8)])
def test_a_curve_has_a_regular_step_whatever_the_clock(monkeypatch, report_seconds, steps, stride):
    monkeypatch.setattr(training, "REPORT_SECONDS", report_seconds)
    journal, started = Journal(), time.time()
    training.Run(on_progress=journal.add).repeat(lambda: {"loss": torch.ones(())}, steps, {})
    assert [step for step, _ in journal.losses] == list(range(0, steps + 1, stride))
    times = [started, *(journal.times[step] for step, _ in journal.losses), time.time()]
    assert np.diff(times).min() >= 0
    assert times[1] < times[-2]
