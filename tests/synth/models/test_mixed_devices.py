"""No model mixes a CPU tensor into a device's computation. None of this needs a GPU."""

import numpy as np
import pyarrow as pa
import pytest
import torch

from synth import DatabaseSynthesizer, Synthesizer
from synth.models import tvae
from synth.spec.models import MODELS
from tests.synth.models.pretend_cuda import MixedDevicesError, pretend_cuda
from tests.synth.quick_fits import EVERY_MODEL, QUICK, fit

FINE_SOLVE = {"solver": "dopri5", "adjoint": True}


def orders(rows=300):
    rng = np.random.default_rng(0)
    amount = np.where(rng.random(rows) < 0.3, 0, rng.lognormal(4, 1, rows).round(2))
    return pa.table(
        {
            "plan": rng.choice(["basic", "plus", "max"], rows, p=[0.6, 0.35, 0.05]),
            "amount": pa.array(amount, mask=rng.random(rows) < 0.1),
            "paid": rng.random(rows) < 0.5,
        }
    )


def use(model, cuda):
    """Sampling in each way, after a fit that really was on the device."""
    assert cuda.operations
    cuda.operations = 0
    assert len(model.sample(5, seed=0)) == 5
    assert len(model.sample(5, seed=0, where=["paid=true", "amount>=20"])) == 5
    assert cuda.operations
    if model.has_log_prob:
        assert len(model.log_prob(orders()[:5])) == 5


@pytest.mark.parametrize("name", EVERY_MODEL)
def test_a_model_fits_and_samples_on_the_device(name):
    with pretend_cuda() as cuda:
        model = fit(orders(), name, steps=3, device="cuda", target="paid")
        use(model, cuda)
        if name in ("ctgan", "octgan"):
            assert len(model.interpolate(5))


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("autoregressive", {"quality": "best", "options": {"steps": 3, "width": 8}}),
        ("ctgan", {"preset": "paper", "options": QUICK["ctgan"] | {"max_steps": 2}}),
        ("octgan", {"preset": "paper", "options": QUICK["octgan"] | {"max_steps": 1}}),
        ("octgan", {"options": QUICK["octgan"] | FINE_SOLVE | {"max_steps": 1}}),
    ],
)
def test_so_do_settings_that_take_another_path(name, keys):
    with pretend_cuda() as cuda:
        use(Synthesizer(name, device="cuda", **keys).fit(orders()), cuda)


@pytest.mark.parametrize("name", ["privbn", *(set(MODELS) - set(EVERY_MODEL))])
def test_so_does_a_private_fit(name):
    options = {"steps": 2, "rounds": 2, "components": 8} if name == "marginals" else {}
    protection = {"epsilon": 10, "person": False}
    with pretend_cuda() as cuda:
        model = Synthesizer(name, device="cuda", options=options, protection=protection)
        use(model.fit(orders(3000)), cuda)


def test_so_does_the_default_model_with_context():
    table = orders().append_column("account", [np.arange(300) // 3])
    table = table.append_column("day", [np.arange(300) % 3 + np.arange(300) % 2])
    keys = {"history": {"of": "account", "order": "day"}, "options": {"steps": 3, "width": 8}}
    with pretend_cuda() as cuda:
        model = DatabaseSynthesizer(device="cuda", **keys).fit(table)
        assert cuda.operations
        assert len(model.sample(5, seed=0)) >= 5


def test_a_mistake_that_is_planted_in_a_model_is_caught(monkeypatch):
    monkeypatch.setattr(tvae, "normal", lambda rows, width, rng: torch.randn(rows, width))
    fit(orders(), "tvae", steps=1, device="cpu")
    with pytest.raises(MixedDevicesError, match="mul mixes a CPU tensor"), pretend_cuda():
        fit(orders(), "tvae", steps=1, device="cuda")


@pytest.mark.parametrize(
    "mistake",
    [
        lambda there, here: there + here,
        lambda there, here: torch.cat([here, there[1:].float()]),
        lambda there, here: there.cpu() * there,
        lambda there, here: there.index_select(0, here),
        lambda there, here: there.__setitem__(there, here),
        lambda there, here: here[there],
        lambda there, here: here.sum().add_(there.sum()),
        lambda there, here: there.numpy(),
        lambda there, here: torch.nn.Linear(3, 1)(there.float()),
        lambda there, here: torch.nn.Linear(3, 1).to("cuda")(here.float()),
        lambda there, here: torch.rand(3, generator=torch.Generator("cuda")),
        lambda there, here: there.random_(generator=torch.Generator()),
    ],
)
def test_what_cuda_refuses_is_refused(mistake):
    with pretend_cuda(), pytest.raises(MixedDevicesError):
        mistake(torch.arange(3, device="cuda"), torch.arange(3))


def test_what_cuda_allows_is_allowed():
    with pretend_cuda():
        there, here = torch.arange(3, device="cuda"), torch.arange(3)
        there[:] = here
        there[here] = there.clone()
        results = [there * here[1], there[here], there + here.to(there), there.copy_(here)]
        assert all(result.is_cuda for result in results)
        assert not here.copy_(there).is_cuda
        assert there.cpu().numpy().tolist() == [0, 1, 2]
