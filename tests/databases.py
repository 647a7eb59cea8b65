"""Fixtures that give the URL of an empty database of each kind, and a way to fill it."""

import duckdb
import pytest
import sqlalchemy as sa

from synth.sources.sql import PASSWORD_VARIABLE
from tests.mariadb import mariadb_server
from tests.postgres import PASSWORD, postgres_server

KINDS = ["sqlite", "postgres", "duck", pytest.param("mariadb", marks=pytest.mark.slow)]


@pytest.fixture(scope="session")
def postgres_process():
    with postgres_server() as url:
        yield url


@pytest.fixture(scope="session")
def mariadb_process():
    with mariadb_server() as url:
        yield url


@pytest.fixture
def postgres(postgres_process, monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)
    run(postgres_process, "DROP SCHEMA IF EXISTS public, other CASCADE", "CREATE SCHEMA public")
    return postgres_process


@pytest.fixture
def mariadb(mariadb_process, monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD)
    run(mariadb_process, "DROP DATABASE tests", "CREATE DATABASE tests")
    return mariadb_process


@pytest.fixture
def sqlite(tmp_path):
    return f"sqlite:///{tmp_path}/shop.db"


@pytest.fixture
def duck(tmp_path):
    return f"duckdb:///{tmp_path}/shop.duckdb"


def engine(url):
    address = sa.make_url(url)
    address = address.set(password=PASSWORD) if address.host else address
    return sa.create_engine(address, poolclass=sa.NullPool)


def run(url, *statements):
    if url.startswith("duckdb"):
        with duckdb.connect(sa.make_url(url).database) as file:
            file.execute(";".join(statements))
        return
    with engine(url).begin() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
