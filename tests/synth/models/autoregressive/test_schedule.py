import math

import pytest
import torch

from synth import Synthesizer
from synth.errors import InputError
from synth.models.autoregressive.hyperparameters import Hyperparameters
from synth.models.autoregressive.schedule import Schedule
from synth.models.checkpoint import Checkpoint
from synth.models.layout import Span
from synth.models.training import Run
from synth.spec.autoregressive import AutoregressiveSettings


def budget_of(rows=40_000, columns=10, measures=0, epochs=None, has_context=True, **options):
    label, measure = Span(torch.ones(100)), Span(torch.ones(100), positions=torch.arange(100.0))
    spans = [measure] * measures + [label] * (columns - measures)
    settings = AutoregressiveSettings(**options)
    return Hyperparameters.of(rows, spans, settings, Run(epochs=epochs), has_context)


def fractions(hyperparameters, gain, run=None, until=math.inf):
    """The progress at each step, where each doubling of the steps lowers the loss by `gain`."""
    run, schedule, seen = run or Run(), Schedule(hyperparameters, 10_000), {}
    for step in run.steps(schedule.steps, {"schedule": schedule}):
        if step == until:
            break
        seen[step] = run.fraction
        if (step + 1) % schedule.every == 0:
            schedule.note(step + 1, (1 - gain) ** math.log2(step + 1))
    return seen


@pytest.mark.parametrize(
    ("table", "gain", "steps"),
    [
        ({}, 0.007, 1200),
        ({}, 0.02, 4800),
        ({"effort": 2}, 0.007, 9600),
        ({"columns": 35}, 0.02, 2000),
        ({"columns": 100}, 0.02, 1200),
        ({"rows": 10_000}, 0.02, 600),
        ({"steps": 100}, 0.02, 100),
        ({"epochs": 16}, 0.02, 2500),
        ({"has_context": False}, 0.02, 2400),
        ({"has_context": False}, 0.005, 600),
        ({"has_context": False, "effort": 2}, 0.02, 9600),
        ({"has_context": False, "rows": 90_000}, 0.02, 7000),
    ],
)
def test_training_goes_on_while_it_pays_and_within_its_ceilings(table, gain, steps):
    seen = list(fractions(budget_of(**table), gain).values())
    assert len(seen) == steps
    assert seen == sorted(seen)


@pytest.mark.parametrize("rows", [300, 4096, 6000, 10_000, 60_000])
def test_larger_batches_make_no_more_passes_and_forget_as_fast(rows):
    small, large = (budget_of(rows, has_context=has_context) for has_context in (True, False))
    assert large.batch == min(max(rows // 16, 32), 512)
    assert large.steps * large.batch == pytest.approx(small.steps * small.batch, rel=0.01)
    forgotten = [one.steps * one.pace * one.decay for one in (small, large)]
    assert forgotten[1] == pytest.approx(forgotten[0], rel=0.01)


def test_a_resumed_run_keeps_its_longer_schedule(tmp_path):
    def run():
        return Run(checkpoint=Checkpoint(str(tmp_path / "state"), 0))

    hyperparameters = Hyperparameters(32, 1, 32, 48, 0.0, 1.0, max_steps=192)
    fractions(hyperparameters, 0.02, run(), until=60)
    resumed = fractions(hyperparameters, 0.0, run())
    assert (min(resumed), max(resumed)) == (60, 191)


def test_a_large_table_of_few_columns_gets_a_wider_network():
    assert [budget_of(100_000, columns).width for columns in (5, 20, 200)] == [64, 48, 40]
    assert budget_of(100_000, 5, width=16).width == 16


@pytest.mark.parametrize(
    ("rows", "columns", "measures", "width"),
    [
        (1_000_000, 30, 8, 40),
        (1_000_000, 30, 20, 80),
        (1_000_000, 30, 30, 120),
        (150_000, 30, 30, 80),
        (70_000, 30, 30, 40),
        (1_000_000, 120, 120, 64),
        (1_000_000, 500, 500, 40),
        (50_000, 30, 30, 32),
    ],
)
def test_many_measures_widen_it_as_far_as_rows_and_time_allow(rows, columns, measures, width):
    assert budget_of(rows, columns, measures).width == width


def test_best_quality_is_several_networks_unless_an_option_says_otherwise():
    assert Synthesizer(quality=" Best").spec.settings.members == 4
    assert Synthesizer(quality="best", options={"members": 2}).spec.settings.members == 2


def test_best_quality_is_refused_where_it_would_be_ignored():
    with pytest.raises(InputError, match="quality: best is for the autoregressive model"):
        Synthesizer("ctgan", quality="best")
