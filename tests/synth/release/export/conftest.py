import pytest

from tests.databases import (  # noqa: F401
    KINDS,
    duck,
    mariadb,
    mariadb_process,
    postgres,
    postgres_process,
    sqlite,
)


@pytest.fixture(params=KINDS)
def url(request):
    """An empty database of each kind."""
    return request.getfixturevalue(request.param)
