"""A release store that was damaged, copied or moved, and two stores with one table name."""

import re
import shutil

from prefect_synth.tasks.tracking.champion import set_champion
from prefect_synth.tasks.tracking.record import client
from synth.release.store import ReleaseFolder
from tests.harness import whole_release


def test_a_damaged_live_release_is_found_and_made_again(synth, project):
    assert synth("release", project.spec).status == 0
    assert "400 rows in 1 file" in synth("verify", project.spec).out
    damaged = project.folder.live()
    (project.folder.data(damaged) / "part-00000.parquet").remove()
    found = synth("verify", project.spec)
    assert (found.status, "part-00000.parquet is missing" in found.error) == (1, True)

    again = synth("release", project.spec)

    assert (again.status, "Unchanged" in again.out) == (0, False)
    assert project.folder.live() != damaged
    assert synth("verify", project.spec).status == 0
    assert synth("rollback", project.spec).status == 2


def test_a_future_date_is_refused(synth, project):
    refused = synth("release", project.spec, "--as-of", "2962-01-01")
    assert (refused.status, "in the future" in refused.error) == (2, True)
    assert not project.folder.releases()


def test_the_first_store_keeps_the_champion_even_when_it_moves(synth, project, tmp_path):
    assert synth("release", project.spec).status == 0
    first = whole_release(project.folder)
    client().delete_registered_model_tag(project.name, "release_store")  # As 0.1 left it.

    told = synth("release", project.spec, "--out", "trial").out
    own = re.search(rf"models:/({project.name}-\w+)@champion", told)[1]
    trial = ReleaseFolder(tmp_path / "trial", project.name).live()
    assert client().get_model_version_by_alias(own, "champion").run_id == trial.mlflow_run_id
    assert project.champion() == first.mlflow_run_id

    def holder_after(out):
        assert set_champion(ReleaseFolder(tmp_path / out, project.name), first)
        return client().get_registered_model(project.name).tags["release_store"]

    home = holder_after("out")
    shutil.copytree(tmp_path / "out", tmp_path / "copy", symlinks=True)
    assert holder_after("copy") == home
    (tmp_path / "out").rename(tmp_path / "moved")
    assert holder_after("moved") == str(tmp_path / "moved" / project.name)
