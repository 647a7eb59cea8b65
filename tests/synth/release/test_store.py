"""The release folder, on a disk and on S3, under kills and with readers at work."""

import datetime as dt
import errno
import itertools
import json
import multiprocessing
import os
import shutil
import signal
import sys
from os.path import realpath
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from synth.errors import InputError, SynthError
from synth.gate import approve, approve_sample
from synth.metrics.scorecard import Scorecard
from synth.parsing.schema import synthetic_schema
from synth.release.manifest import DataFile, Manifest, new_release_id
from synth.release.store import ReleaseFolder, check_outside_stores
from synth.sources.example import example_table
from synth.sources.writing import write_blocks
from synth.spec.fitting import FitSpec
from synth.spec.gate import GatePolicy
from synth.storage.location import UNFINISHED, Location
from tests.harness import run_process, start_process, whole_release

ROWS = 200
SOUND = Scorecard.model_validate_json(
    (Path(__file__).parents[1] / "metrics/scorecard.json").read_text()
)


def draft(scratch, number, parts=1, as_of=dt.date(2025, 1, 1)):
    """A release whose every row says which release it is."""
    table = example_table(ROWS).append_column("number", pa.repeat(number, ROWS))
    data, files, now = Location(scratch) / f"draft-{number}", [], dt.datetime.now(dt.UTC)
    for name in (f"part-{part:05}.parquet" for part in range(parts)):
        write_blocks([table], synthetic_schema(table.schema), data / name)
        files.append(DataFile(path=f"data/{name}", sha256=(data / name).sha256(), rows=ROWS))
    ids = {"release_id": new_release_id(now), "mlflow_run_id": f"{number:x}", "prefect_run_id": ""}
    fields = {"name": "t", "model": "m", "rows": ROWS * parts, "columns": [], "files": files}
    return Manifest(**ids, **fields, created_at=now, as_of=as_of), data


def approval(files):
    return approve(SOUND, GatePolicy(), files)


def publish(folder, release, data, keep=None):
    with folder.changing():
        folder.add(approval(release.files), release, data, "card")
        folder.offer(release, release.as_of)
        if keep:
            folder.retain(keep)
    return release


def stored_ids(folder):
    """The releases, whole or not, of which any file is left."""
    root = folder.location
    tops = {path.removeprefix(f"{root.path}/").split("/")[0] for path in root.files.find(root.path)}
    return tops - {"latest", "latest.json", ".lock"}


def test_rollback_and_retention(storage, tmp_path):
    folder = ReleaseFolder(storage, "t")
    first, second, third = (publish(folder, *draft(tmp_path, n)) for n in range(3))
    with folder.changing():
        folder.roll_back(folder.rollback_target(None))
        assert whole_release(folder) == second
        folder.roll_back(folder.rollback_target(None))
        folder.offer(third, third.as_of)
        assert whole_release(folder) == first
        with pytest.raises(InputError, match="no earlier release"):
            folder.rollback_target(None)
        folder.retain(1)
        assert folder.releases() == [first, third]
        folder.roll_back(folder.rollback_target(third.release_id))
    assert whole_release(folder) == third
    assert stored_ids(folder) == {first.release_id, third.release_id}


def test_damage_is_found_and_a_damaged_release_is_no_rollback_target(storage, tmp_path):
    folder = ReleaseFolder(storage, "t")
    old, _ = (publish(folder, *draft(tmp_path, n, parts=2)) for n in range(2))
    data = folder.data(old)
    (data / ".DS_Store").write("")
    assert folder.damage(old) == []
    (data / "part-00000.parquet").remove()
    (data / "part-00001.parquet").write("other bytes")
    (data / "real.parquet").write("")
    assert folder.damage(old) == [
        "data/part-00000.parquet is missing",
        "data/part-00001.parquet has changed",
        "data/real.parquet is not in the manifest",
    ]
    for release_id in (None, old.release_id):
        with pytest.raises(InputError, match="is damaged"):
            folder.rollback_target(release_id)


def test_a_damaged_release_does_not_push_out_the_last_whole_one(tmp_path):
    folder = ReleaseFolder(tmp_path / "out", "t")
    whole, damaged = (publish(folder, *draft(tmp_path, n), keep=2) for n in range(2))
    folder.data(damaged).remove()
    publish(folder, *draft(tmp_path, 2), keep=2)
    assert folder.rollback_target(whole.release_id) == whole


@pytest.mark.parametrize("is_recorded", [True, False])
def test_backfills_are_no_rollback_target_and_do_not_push_it_out(tmp_path, is_recorded):
    folder = ReleaseFolder(tmp_path / "out", "t")

    def publish_day(day):
        release = publish(folder, *draft(tmp_path, day, as_of=dt.date(2025, 1, day)), keep=2)
        if not is_recorded:
            pointer = json.loads((folder.location / "latest.json").read()) | {"live_before": None}
            (folder.location / "latest.json").write(json.dumps(pointer))
        return release

    _, previous, live, *backfills = map(publish_day, [1, 2, 9, 5, 6])
    assert folder.releases() == [previous, live, *backfills]
    assert folder.rollback_target(None) == previous
    with pytest.raises(InputError, match="never live"):
        folder.rollback_target(backfills[1].release_id)


def test_a_rollback_goes_to_the_release_that_readers_had_last(tmp_path):
    folder = ReleaseFolder(tmp_path / "out", "t")
    first, second = (publish(folder, *draft(tmp_path, n)) for n in range(2))
    with folder.changing():
        folder.offer(first, dt.date(2025, 1, 2))  # The source went back to its first content.
        assert (folder.live(), folder.rollback_target(None)) == (first, second)


def test_a_store_with_a_future_date_recovers(tmp_path):
    folder = ReleaseFolder(tmp_path / "out", "t")
    publish(folder, *draft(tmp_path, 0, as_of=dt.date(2962, 1, 1)))
    assert publish(folder, *draft(tmp_path, 1)) == whole_release(folder)


@pytest.mark.parametrize("only_latest", [False, True])
def test_a_store_copied_with_latest_as_a_folder_goes_on(tmp_path, only_latest):
    old = publish(ReleaseFolder(tmp_path / "out", "t"), *draft(tmp_path, 0))
    shutil.copytree(tmp_path / "out", tmp_path / "copy")
    if only_latest:
        shutil.rmtree(tmp_path / "copy/t" / old.release_id)
    folder = ReleaseFolder(tmp_path / "copy", "t")
    new = publish(folder, *draft(tmp_path, 1))
    assert (whole_release(folder), folder.rollback_target(None)) == (new, old)
    assert stored_ids(folder) == {old.release_id, new.release_id}


def publish_on_a_full_disk(out, release, data, step):
    """The `step`th call that may need room fails."""
    steps = itertools.count()

    def count_step(event, arguments):
        creates = event == "open" and arguments[2] & os.O_CREAT
        if (creates or event in ("os.rename", "os.symlink", "os.mkdir")) and next(steps) == step:
            raise OSError(errno.ENOSPC, "No space left on device")

    sys.addaudithook(count_step)
    try:
        publish(ReleaseFolder(out, "t"), release, Location(data))
    except OSError:
        sys.exit(1)
    sys.exit(0 if next(steps) <= step else 1)


def test_a_full_disk_at_any_step_leaves_the_link_and_the_pointer_agreeing(tmp_path):
    folder = ReleaseFolder(tmp_path / "out", "t")
    for step in itertools.count():
        publish(folder, *draft(tmp_path, 0), keep=1)
        new, data = draft(tmp_path, 1)
        status = run_process(publish_on_a_full_disk, tmp_path / "out", new, str(data), step)
        assert (tmp_path / "out/t/latest").resolve().name == whole_release(folder).release_id
        if status == 0:
            break
    assert (folder.live(), step > 8) == (new, True)


def test_a_file_that_changed_after_scoring_is_not_published(storage, tmp_path):
    folder = ReleaseFolder(storage, "t")
    old = publish(folder, *draft(tmp_path, 0))
    release, data = draft(tmp_path, 1, parts=2)
    (data / "part-00001.parquet").write("other bytes")
    with pytest.raises(SynthError, match="changed after it was scored"):
        publish(folder, release, data)
    assert folder.releases() == [whole_release(folder)] == [old]
    assert stored_ids(folder) == {old.release_id}


def publish_until(out, release, data, step):
    """Die just before the `step`th change to the storage."""
    steps = itertools.count()

    def count_step(*_):
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    folder = ReleaseFolder(out, "t")
    changes = {"os.rename", "os.symlink", "os.mkdir", "os.remove", "os.rmdir"}
    if folder.location.is_local:
        sys.addaudithook(lambda event, _: event in changes and count_step())
    else:
        events = folder.location.files.connect().meta.events
        for call in ("PutObject", "CompleteMultipartUpload", "DeleteObject"):
            events.register(f"before-send.s3.{call}", lambda **_: count_step())
    publish(folder, release, Location(data), keep=1)


def test_a_kill_between_any_two_steps_leaves_a_whole_release(storage, tmp_path, monkeypatch):
    monkeypatch.setattr("synth.storage.lock.LEASE_SECONDS", 0.1)
    folder, outcomes = ReleaseFolder(storage, "t"), set()
    for step in itertools.count():
        old = publish(folder, *draft(tmp_path, 0), keep=1)
        assert stored_ids(folder) == {old.release_id}
        new, data = draft(tmp_path, 1, parts=2)
        status = run_process(publish_until, storage, new, str(data), step)
        outcomes.add([old, new].index(whole_release(folder)))
        if status == 0:
            break
        assert status == -signal.SIGKILL
    assert (outcomes, step > 8) == ({0, 1}, True)
    assert not list(tmp_path.rglob(f"*{UNFINISHED}"))


def publish_until_told(out, scratch, stop):
    for number in itertools.count(1):
        publish(ReleaseFolder(out, "t"), *draft(scratch, number))
        if stop.wait(0.02):
            return


READERS = {
    "pandas": lambda path: pa.Table.from_pandas(pd.read_parquet(path, dtype_backend="pyarrow")),
    "pyarrow": pq.read_table,
    # These may open a file once for its footer and again for its rows, so they pin the link.
    "duckdb": lambda path: duckdb.read_parquet(f"{realpath(path)}/*.parquet").to_arrow_table(),
    "polars": lambda path: pl.read_parquet(realpath(path)).to_arrow(),
}


def test_four_readers_see_whole_releases_and_the_same_types_during_publishing(tmp_path):
    folder, stop = (
        ReleaseFolder(tmp_path / "out", "t"),
        multiprocessing.get_context("forkserver").Event(),
    )
    publish(folder, *draft(tmp_path, 0))
    expected, latest = example_table(ROWS), str(Path(folder.location.path, "latest/data"))
    publisher = start_process(publish_until_told, tmp_path / "out", tmp_path, stop)
    seen = set()
    try:
        while len(seen) < 40:
            assert publisher.is_alive()
            for name, read in READERS.items():
                table = read(latest)
                (number,) = set(table["number"].to_pylist())
                seen.add(number)
                table = table.drop_columns("number")
                assert table.cast(expected.schema) == expected, name
                assert list(map(kind, table.schema.types)) == list(map(kind, expected.schema.types))
    finally:
        stop.set()
        publisher.join()


def kind(arrow_type):
    """Polars has one type for text, and DuckDB one for instants."""
    if pa.types.is_timestamp(arrow_type):
        return "instant" if arrow_type.tz else "local time"
    return str(arrow_type).removeprefix("large_")


def test_only_the_approved_files_enter_and_only_for_their_use(storage, tmp_path):
    folder, (release, data) = ReleaseFolder(storage, "t"), draft(tmp_path, 1)
    files = [file.model_copy(update={"path": "part-00000.parquet"}) for file in release.files]
    as_sample = approve_sample([SOUND], GatePolicy(), files, FitSpec())
    others = draft(tmp_path, 2)[0].files
    with folder.changing():
        for wrong in (approval(others), as_sample):
            with pytest.raises(SynthError, match="not the files that the gate passed"):
                folder.add(wrong, release, data, "card")
        with pytest.raises(SynthError, match="not the files that the gate passed"):
            folder.add_sample(as_sample, "run", others, data)
        with pytest.raises(SynthError, match="changed after it was scored"):
            folder.add_sample(as_sample, "run", files, data.parent / "draft-2")
        assert stored_ids(folder) == set()
        target = folder.add_sample(as_sample, "run", files, data)
    assert (target.name, target.sha256()) == ("run.parquet", files[0].sha256)


def test_a_command_with_no_gate_is_kept_out_of_a_store(storage, tmp_path):
    folder = ReleaseFolder(storage, "t")
    publish(folder, *draft(tmp_path, 1))
    (Location(storage) / "latest.json").write("another program's")
    check_outside_stores(Location(storage) / "beside/rows.parquet")
    for inside in (folder.location, folder.location / "latest/data/more.parquet"):
        with pytest.raises(InputError, match="only what the gate has passed"):
            check_outside_stores(inside)
