"""Releases of tables in which people have many rows."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tests.harness import small_table, whole_release


def visits(people, each):
    rng, person = np.random.default_rng(0), np.repeat(np.arange(people), each)
    own = {
        "subject": rng.choice(10**7, people, replace=False) + 10**7,
        "height": rng.normal(170, 9, people).round(1),
        "ward": rng.choice(list("ABCDEF"), people),
    }
    columns = {name: values[person] for name, values in own.items()}
    return pa.table(columns | {"pulse": rng.integers(50, 110, len(person))})


def test_a_guessed_person_is_announced_and_no_real_id_is_released(synth, project):
    project.write(source := visits(150, 6))
    outcome = synth("release", project.spec)
    assert (outcome.status, "'subject'" in outcome.out.splitlines()[0]) == (0, True)
    released = pq.read_table(str(project.folder.data(whole_release(project.folder))))
    assert set(released["subject"].to_pylist()).isdisjoint(source["subject"].to_pylist())


def test_too_few_people_stop_the_run_before_training(synth, project):
    project.write(visits(30, 20))
    outcome = synth("release", project.spec, "--person", "subject")
    assert (outcome.status, "30 people" in outcome.error) == (3, True)


def test_a_release_under_older_protection_is_made_again(synth, project, monkeypatch):
    with monkeypatch.context() as earlier:
        for module in ("runtime.identity", "stages.publish"):
            earlier.setattr(f"prefect_synth.tasks.{module}.PROTECTION_VERSION", 1)
        assert synth("release", project.spec).status == 0
    again = synth("release", project.spec)
    assert (again.status, len(project.folder.releases())) == (0, 2)
    assert "already trained" not in again.out
    assert "weaker protection" in synth("rollback", project.spec).error


def test_the_audit_runs_alone_and_in_a_release(synth, project):
    project.write(small_table(rows=500))
    alone = synth("audit", project.spec, "--json")
    assert (json.loads(alone.out)["members"], "Fitting model 4." in alone.error) == (100, True)
    project.configure(audit=True)
    assert synth("release", project.spec).status == 0
    logged = project.records()[0].data.metrics["privacy/audit_rows_auc"]
    assert logged == json.loads(alone.out)["rows"]["auc"]
