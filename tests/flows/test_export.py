"""The spec's `export` and `synth export`, through the command line."""

import pyarrow.parquet as pq
import pytest
from prefect.blocks.system import Secret

from tests.databases import postgres, postgres_process, run, sqlite  # noqa: F401
from tests.exports import Release, ask
from tests.harness import small_table
from tests.postgres import PASSWORD


def is_exported(project, url):
    live = pq.read_table(project.folder.data(project.folder.live()).path)
    found = ask(url, f"SELECT payment_id FROM {project.name}")
    return sorted(row[0] for row in found) == sorted(live["payment_id"].to_pylist())


@pytest.mark.slow
def test_the_database_follows_the_live_release(project, synth, postgres):  # noqa: F811
    Secret(value=PASSWORD).save(project.name)
    project.configure(export={"url": postgres, "schema": "public", "password_block": project.name})
    run(postgres, f"CREATE TABLE {project.name} AS SELECT 1 AS mine")
    failed = synth("release", project.spec)
    assert (failed.status, "did not load" in failed.error) == (1, True)
    first = project.folder.live()

    run(postgres, f"DROP TABLE {project.name}")
    unchanged = synth("release", project.spec)
    assert (unchanged.status, project.folder.live()) == (0, first)
    assert is_exported(project, postgres)

    project.write(small_table(seed=1, rows=450))
    assert synth("release", project.spec).status == 0
    assert project.folder.live() != first
    assert is_exported(project, postgres)

    back = synth("rollback", project.name, "--out", "out")
    assert (back.status, project.folder.live()) == (0, first)
    assert is_exported(project, postgres)
    assert "MARKER" not in failed.out + failed.error + unchanged.out + back.out + back.error


@pytest.mark.slow
def test_a_sql_source_lends_its_schema_and_is_itself_refused(project, synth, sqlite):  # noqa: F811
    run(sqlite, "CREATE TABLE sales (id INTEGER PRIMARY KEY, size INT CHECK (size <> -4711))")
    run(sqlite, "INSERT INTO sales VALUES " + ",".join(f"({n}, {n % 7})" for n in range(400)))
    project.configure(source=sqlite, table="sales", export="sqlite:///staging.db")
    assert synth("release", project.spec).status == 0
    created = ask("sqlite:///staging.db", "SELECT sql FROM sqlite_master WHERE name = 'sales'")
    assert "-4711" in created[0][0]
    store = project.folder.location / project.folder.live().release_id
    assert not any(b"-4711" in store.files.cat_file(path) for path in store.files.find(store.path))
    refused = synth("export", project.spec, "sqlite:///./shop.db")
    assert (refused.status, "source" in refused.error) == (1, True)


def test_the_command_exports_the_live_or_the_named_release(synth, sqlite):  # noqa: F811
    older = Release("releases", small_table(rows=3)).manifest.release_id
    Release("releases", small_table(rows=5))
    assert "Exported 5 rows" in synth("export", "shop", sqlite).out
    assert synth("export", "shop", sqlite, "--release", older).status == 0
    assert ask(sqlite, "SELECT count(*), release_id FROM shop, synth_exports") == [(3, older)]
    for wrong in (["--release", "none"], ["--schema", "s"]):
        assert synth("export", "shop", sqlite, *wrong).status == 2
