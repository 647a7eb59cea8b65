"""Real processes that are killed, run into each other, fill the disk or lose MLflow."""

import os
import signal
import socket
import sys
from pathlib import Path
from uuid import UUID

import pytest
from prefect import get_client

from prefect_synth.deployments.cli import main
from prefect_synth.flows.release import release
from prefect_synth.tasks.runtime.progress import watcher
from prefect_synth.tasks.stages import promote
from prefect_synth.tasks.tracking.record import client
from synth.models import training
from synth.spec.models import MODELS
from synth.spec.reading import load_spec
from synth.storage.location import UNFINISHED
from tests.harness import default_then_slow, run_process, small_table, start_process, whole_release

PROMOTE = "move latest and champion"
KILLED = -signal.SIGKILL
NEURAL_MODELS = sorted(set(MODELS) - {"clbn", "independent", "marginals", "privbn"})


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def release_until(spec, stage, fresh):
    """Die in `stage`: as it puts its first file in place, or else as its work ends."""
    current = []

    def watch(name, fraction):
        current[:] = [name]
        if name == stage and fraction == 1:
            die()

    sys.addaudithook(lambda event, _: event == "os.rename" and current == [stage] and die())
    watcher.set(watch)
    release(load_spec(str(spec)), fresh=fresh)


def release_until_card(spec):
    """Die with the release's private state written, and the release half copied."""

    def on_event(event, arguments):
        if event == "os.rename" and str(arguments[1]).endswith("card.html"):
            die()

    sys.addaudithook(on_event)
    release(load_spec(str(spec)))


@pytest.mark.slow
def test_a_kill_in_any_stage_leaves_a_whole_release_and_the_next_run_clears_up(synth, project):
    table, is_fresh = small_table(rows=560), {}
    for rows in (400, 480):  # The first is drawn anew, and the second carries its rows.
        project.write(table[:rows])
        token = watcher.set(lambda stage, _, rows=rows: is_fresh.update({stage: rows == 400}))
        old = release(load_spec(str(project.spec))).release
        watcher.reset(token)
    assert {"train the model", "sample rows", "carry the rows forward"} <= set(is_fresh)
    # By the last two the new release is live. From the first on, a rerun only finds it.
    for stage in (PROMOTE, "announce the release", "export the release"):
        del is_fresh[stage]
    project.write(table)

    for stage, fresh in is_fresh.items():
        assert run_process(release_until, project.spec, stage, fresh) == KILLED, stage
        assert whole_release(project.folder) == old, stage
        assert project.champion() == old.mlflow_run_id
    assert run_process(release_until_card, project.spec) == KILLED
    assert run_process(release_until, project.spec, PROMOTE, False) == KILLED
    assert (whole_release(project.folder), project.champion()) == (old, old.mlflow_run_id)
    assert project.real_rows_left()
    assert synth("release", project.spec).status == 0

    new = whole_release(project.folder)
    assert (project.folder.releases()[1:], new.previous) == ([old, new], old.release_id)
    assert project.champion() == new.mlflow_run_id
    assert project.real_rows_left() == []
    assert not list(Path("out").rglob(f"*{UNFINISHED}"))
    assert not list(Path(os.environ["SYNTH_HOME"]).rglob(f"*{UNFINISHED}"))
    killed = [run for run in project.records() if run.info.status != "FINISHED"]
    assert {run.info.status for run in killed} == {"KILLED"}
    with get_client(sync_client=True) as prefect:
        runs = [prefect.read_flow_run(UUID(run.data.tags["prefect_run_id"])) for run in killed]
    assert {run.state_name for run in runs} == {"Crashed"}


def release_until_alias(spec):
    promote.set_champion = lambda *given: die()
    main(["release", str(spec)])


@pytest.mark.slow
def test_a_kill_between_the_pointer_and_the_alias_is_mended_without_training(synth, project):
    assert synth("release", project.spec).status == 0
    project.write(small_table(seed=1))
    assert run_process(release_until_alias, project.spec) == KILLED
    new = whole_release(project.folder)
    assert project.champion() != new.mlflow_run_id

    assert "Unchanged" in synth("release", project.spec).out
    assert project.champion() == new.mlflow_run_id
    assert Path("out", project.name, "latest").resolve().name == new.release_id


def train_until_checkpoint(spec, note):
    """Die at the first progress report after a checkpoint, and note which file that is."""
    saved = []

    def on_event(event, arguments):
        if event == "os.rename" and str(arguments[1]).endswith("checkpoint.safetensors"):
            saved.append(arguments[1])

    def watch(name, fraction):
        if len(saved) > 1 and fraction > 0.3:
            note.write_text(str(saved[0]))
            die()

    # Reports go by the clock, and on a fast machine the next would come only after the last step.
    training.REPORT_SECONDS = 0
    sys.addaudithook(on_event)
    watcher.set(watch)
    release(load_spec(str(spec)))


@pytest.mark.parametrize("model", default_then_slow(NEURAL_MODELS))
def test_killed_training_resumes_from_its_checkpoint(synth, project, tmp_path, model):
    from safetensors.numpy import load_file

    stop_after_training = [{"type": "expect_table_row_count_to_equal", "kwargs": {"value": 0}}]
    project.configure(
        model=model,
        epochs=12,
        checkpoint_seconds=1e-9,
        expectations={"output": stop_after_training},
    )
    assert run_process(train_until_checkpoint, project.spec, tmp_path / "note") == KILLED
    checkpoint = Path((tmp_path / "note").read_text())
    saved_step = int(load_file(checkpoint)["step"])
    checkpoint.with_name("journal.json").unlink(missing_ok=True)

    project.configure(checkpoint_seconds=30)
    assert "resumes from its last checkpoint" in synth("release", project.spec).out

    run = project.records()[-1]
    curves = [name for name in run.data.metrics if name.startswith("train/")]
    steps = [p.step for name in curves for p in client().get_metric_history(run.info.run_id, name)]
    assert min(steps) >= saved_step > 0
    assert not checkpoint.exists()


def test_two_runs_of_one_table_at_once_make_one_release(project):
    runs = [start_process(main, ["release", str(project.spec)]) for _ in range(2)]
    for run in runs:
        run.join()
    assert [run.exitcode for run in runs] == [0, 0]
    assert project.folder.releases() == [whole_release(project.folder)]
    assert len(project.records()) == 1


def release_onto_full_disk(spec, folder, errors):
    """Each file that is begun under `folder` lands on the device that is always full."""

    def on_event(event, arguments):
        is_new = event == "open" and arguments[2] & os.O_CREAT
        if is_new and folder in (path := str(arguments[0])) and path.endswith(UNFINISHED):
            Path(path).symlink_to("/dev/full")

    with errors.open("w") as sys.stderr:
        sys.addaudithook(on_event)
        main(["release", str(spec)])


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_fails_plainly_and_loses_nothing(synth, project, tmp_path):
    assert synth("release", project.spec).status == 0
    old = whole_release(project.folder)
    project.write(small_table(seed=1))
    for folder in ("/rows/", f"/out/{project.name}/"):
        assert run_process(release_onto_full_disk, project.spec, folder, tmp_path / "errors") == 1
        (message,) = (tmp_path / "errors").read_text().splitlines()
        assert "The disk is full" in message
        assert project.folder.releases() == [whole_release(project.folder)] == [old]
        assert not list(Path("out").rglob(f"*{UNFINISHED}"))
        assert project.real_rows_left() == []
    assert synth("release", project.spec).status == 0


def test_with_mlflow_unreachable_nothing_is_trained_or_published(synth, project, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{closed.getsockname()[1]}")
        outcome = synth("release", project.spec)
    assert outcome.status == 1
    assert outcome.error.startswith("Could not look for the same release. MLflow is unreachable")
    assert project.folder.releases() == project.real_rows_left() == []
