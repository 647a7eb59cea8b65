import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import norm

from synth.columns.values import Allowed, State, Values
from synth.encoding.modes import ModeEncoder
from synth.fitting.transformer import fit_transformer
from synth.spec.fitting import FitSpec


def rng(seed=0):
    return np.random.default_rng(seed)


def fitted(values, **options):
    table = pa.table({"x": pa.array(values.numbers, mask=~values.present)})
    keys = {"options": {"mixture_rows": 1000, **options}, "columns": {"x": "number"}}
    encoder = fit_transformer(table, FitSpec.parse({"model": "ctgan", **keys})).encoders["x"]
    return encoder if isinstance(encoder, ModeEncoder) else None


def two_humps(rows=3000):
    draw = rng()
    return np.where(draw.random(rows) < 0.7, draw.normal(10, 1, rows), draw.normal(50, 4, rows))


def test_the_mixture_finds_the_humps():
    encoder = fitted(Values.of(two_humps()))
    low, high = encoder.bounds.tolist()
    means = low + (high - low) * encoder.means
    is_first = means < 30
    assert encoder.weights[is_first].sum() == pytest.approx(0.7, abs=0.04)
    for hump, mean in ((is_first, 10), (~is_first, 50)):
        assert np.average(means[hump], weights=encoder.weights[hump]) == pytest.approx(mean, abs=1)


@pytest.mark.parametrize("numbers", [two_humps(), (100 * two_humps()).astype(int) + 2**40])
def test_the_round_trip_returns_every_value_but_the_protected_extremes(numbers):
    encoder = fitted(Values.of(numbers))
    codes, alphas = encoder.encode(Values.of(numbers), rng())
    back = encoder.decode(codes, alphas, rng()).numbers
    assert np.abs(alphas).max() <= 0.99
    assert np.isclose(back, numbers, rtol=0, atol=1e-9).mean() > 0.99
    assert numbers.min() < back.min() < back.max() < numbers.max()


def test_a_mode_is_drawn_from_the_posterior_and_alpha_is_a_quarter_of_the_score():
    weights, means, deviations = np.array([[0.6, 0.4], [0.4, 0.6], [0.1, 0.2]])
    mixture = {"weights": weights, "means": means, "deviations": deviations}
    encoder = fitted(Values.of(two_humps())).model_copy(update=mixture)
    middle = sum(encoder.bounds.tolist()) / 2
    codes, alphas = encoder.encode(Values.of(np.full(20_000, middle)), rng())
    joint = weights * norm.pdf(0.5, means, deviations)
    assert np.mean(codes == 0) == pytest.approx(joint[0] / joint.sum(), abs=0.01)
    np.testing.assert_allclose(alphas, np.where(codes == 0, 0.25, -0.125))


def test_a_spike_and_null_are_modes_of_their_own():
    kind = rng(1).random(3000)
    values = Values.of(np.where(kind < 0.6, 0.0, two_humps())).marked(kind > 0.9, State.NULL)
    encoder = fitted(values)
    codes, alphas = encoder.encode(values, rng())
    is_exact = (kind < 0.6) | (kind > 0.9)
    assert np.array_equal(encoder.span().exact.numpy()[codes], is_exact)
    assert not alphas[is_exact].any()
    back = encoder.decode(codes, rng().uniform(-1, 1, 3000), rng())
    assert np.array_equal(back.equals(values), is_exact)
    assert fitted(values, exact_modes=False).span().exact.sum() == 1


def test_the_mixture_does_not_depend_on_where_a_lone_value_lies():
    humps = np.repeat([*range(10), *range(1000, 1010)], 6).astype(float)
    rare = 400.5 + 10 * np.arange(30)
    first, second = (fitted(Values.of(np.append(humps, [*rare, lone]))) for lone in (532.5, 537.5))
    assert first.model_dump_json() == second.model_dump_json()


def test_a_range_wants_only_the_modes_that_reach_it():
    encoder = fitted(Values.of(two_humps()))
    chances = encoder.chances(Allowed(low=45.0))
    assert chances[np.argmax(encoder.weights)] == 0
    assert chances[np.argmax(encoder.means)] == 1


def test_a_condition_on_one_value_is_met_by_the_draws_nearest_to_it():
    numbers = two_humps(20_000)
    encoder = fitted(Values.of(numbers))
    encoded = encoder.encode(Values.of(numbers), rng())
    met = encoder.decode(*encoded, rng(), Allowed(51.25, 51.25)).numbers == 51.25
    assert met.mean() == pytest.approx(0.01, abs=0.004)
    assert np.abs(numbers[met] - 51.25).max() < 0.5
    assert not encoder.chances(Allowed(500.0, 500.0)).any()


def test_without_modes_a_number_is_scaled_over_its_range_and_null_is_a_state():
    values = Values.of(np.arange(3030) % 101 + 50).marked(np.arange(3030) < 303, State.NULL)
    encoder = fitted(values, modes=False, exact_modes=False)
    codes, alphas = encoder.encode(values, rng())
    assert encoder.span().exact.tolist() == [False, True]
    assert np.array_equal(codes == 0, values.present)
    np.testing.assert_allclose(alphas[303:], 0.99 * (values.numbers[303:] - 100) / 50, atol=1e-12)
    assert encoder.decode(codes, alphas, rng()).equals(values)[303:].all()


def test_without_modes_one_extreme_value_does_not_become_the_range():
    encoder = fitted(Values.of(np.append(two_humps(), [-1e6, 1e6])), modes=False)
    low, high = encoder.decode(np.zeros(2, int), np.array([-1.0, 1.0]), rng()).numbers
    assert 5 < low < 9
    assert 55 < high < 70
