import pytest
import torch

from synth.models.autoregressive.batches import swapped_probes, validation_split
from synth.models.autoregressive.ensemble import TrainableEnsemble
from synth.models.autoregressive.stopping import PATIENCE, Allowance, EarlyStopping
from synth.models.training import Run


def checks_until_done(losses):
    """`losses` are the validation and training loss of each check. None if it never stops."""
    left, network = iter([(36.0, 36.0), *losses]), TrainableEnsemble()

    class Scripted(EarlyStopping):
        def _measure(self, ensemble):
            validation, training = next(left)
            return validation, validation - training

    stopper = Scripted(network, None, None, Allowance(0.04))
    for done in range(1, len(losses) + 1):
        stopper.judge(network, saw_probes=True)
        if stopper.is_done:
            return done
    return None


def test_overfitting_ends_training():
    losses = [(24 + 0.01 * at, 24 - 0.02 * at) for at in range(12)]
    assert checks_until_done(losses) == 1 + PATIENCE


def test_a_loss_that_wobbles_at_a_high_rate_waits_for_the_rate_to_fall():
    losses = [24.06, 24.01, 24.03, 24.11, 24.49, 24.29, 24.05, 24.02, 23.82, 23.47]
    assert checks_until_done([(loss, loss - 0.03) for loss in losses]) is None


@pytest.mark.parametrize(("gap", "is_allowed"), [(0.9, True), (1.1, False)])
def test_weights_that_changed_after_training_are_held_to_the_same_limit(gap, is_allowed):
    class Scripted(EarlyStopping):
        def _measure(self, ensemble):
            return 25.0, gap

    assert Scripted(TrainableEnsemble(), None, None, Allowance(0.04)).allows(None) == is_allowed


@pytest.mark.parametrize("luck", [-3.0, 3.0])
@pytest.mark.parametrize(("gap", "is_kept"), [(0.5, True), (1.5, False)])
def test_a_twin_takes_the_luck_out_of_the_gap(luck, gap, is_kept):
    """The limit is 1. The luck shows only once something is learned."""

    class Network(torch.nn.Module):
        def __init__(self, *figures):
            super().__init__()
            self.figures = torch.nn.Parameter(torch.tensor(figures), requires_grad=False)

        def forward(self):
            return self.figures.tolist()

    class Scripted(EarlyStopping):
        def _measure(self, figures):
            return figures[0], figures[1] - float(self.chance_gap)

    stopper = Scripted(Network(30.0, 0.0), None, None, Allowance(0.04), is_unsteady=True)
    losses = stopper.judge(Network(25.0, luck + gap), Network(25.0, luck - gap), saw_probes=True)
    assert losses["validation_loss"] - losses["training_loss"] == pytest.approx(gap)
    assert (stopper.best()[0] == 25) == is_kept
    assert not stopper.is_done
    assert stopper.allows(stopper.best())


def test_a_twin_holds_out_whole_people_and_only_on_a_small_table():
    run = Run(people=torch.arange(900) * 2 // 7)
    held, kept = validation_split(900, run)
    probes = swapped_probes(held, kept, run)
    assert len(held) <= probes <= len(held) + 3
    assert not torch.isin(run.people[kept[-probes:]], run.people[kept[:-probes]]).any()
    assert swapped_probes(*validation_split(1000, Run()), Run()) == 0


@pytest.mark.parametrize("first_loss", [0.0, 0.5, 2.5, 8.0])
@pytest.mark.parametrize("second_loss", [0.3, 2.0, 7.0])
def test_two_networks_of_the_same_rows_may_learn_no_more_by_heart_than_one(first_loss, second_loss):
    whole = Allowance(0.04)
    first = whole.halved().limit(first_loss)
    second = whole._replace(loss=first_loss, gap=first).limit(second_loss)
    assert first + second <= whole.limit(first_loss + second_loss) + 1e-12
    assert 0 < second <= whole.limit(second_loss)
