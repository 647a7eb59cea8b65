import pytest

from synth.models.autoregressive.committee import TrainableCommittee
from synth.models.autoregressive.stopping import PATIENCE, Stopper


def checks_until_done(losses):
    """`losses` are the validation and training loss of each check. None if it never stops."""
    left, network = iter([(36.0, 36.0), *losses]), TrainableCommittee()

    class Scripted(Stopper):
        def _measure(self, committee):
            validation, training = next(left)
            return validation, validation - training

    stopper = Scripted(network, None, None, max_gap=0.04)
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
    class Scripted(Stopper):
        def _measure(self, committee):
            return 25.0, gap

    assert Scripted(TrainableCommittee(), None, None, max_gap=0.04).allows(None) == is_allowed
