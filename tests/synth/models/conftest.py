import pytest


@pytest.fixture(
    scope="module", params=[0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 5))]
)
def seed(request):
    """What training achieves must not rest on one lucky seed."""
    return request.param
