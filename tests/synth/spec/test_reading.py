"""Spec files as people type them."""

import datetime as dt
from pathlib import Path

import pytest

from synth.errors import InputError
from synth.spec.reading import dump_spec, load_spec, parse_spec

CLEAN = "source: data/größe.parquet\nmodel: ctgan\nrows: 1000000\ncolumns:\n  age: drop\n"
EXAMPLES = sorted(Path(__file__).parents[3].glob("deployments/examples/*.yaml"))


@pytest.fixture
def load(tmp_path):
    def read(content, **flags):
        file = tmp_path / "spec.yaml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_spec(str(file), **flags)

    return read


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("ctgan", "CT-GAN").replace("drop", "Drop"),
        CLEAN.replace("1000000", "1_000_000"),
        CLEAN.replace("1000000", "'1000000'  # a million"),
        CLEAN + "name: gro\u0308ße\n",
        f"---\n{CLEAN}target:\n\n...\n",
    ],
)
def test_other_spellings_give_the_same_spec(load, typed):
    assert load(typed).model_dump() == load(CLEAN).model_dump()


def test_names_that_yaml_would_read_as_other_things_stay_names(load):
    names = ["no", "2024", "007", "1.10", "on", "2024-01-01", "null", "1e3"]
    columns = "".join(f"  {name}: drop\n" for name in names)
    spec = load(f"source: a.parquet\nname: 2024\ntarget: no\ncolumns:\n{columns}")
    assert (list(spec.columns), spec.target, spec.name) == (names, "no", "2024")
    assert parse_spec(dump_spec(spec)) == spec


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("modle: ctgan", "unknown key 'modle'; did you mean 'model'"),
        ("Model: ctgan", "did you mean 'model'"),
        ("model: ctgn", "model: unknown model 'ctgn'; did you mean 'ctgan'"),
        ("rows: 1,000", "rows: "),
        ("rows: 1.000", "rows: .*1000"),
        ("rows: 0", "rows: .*greater than or equal to 1"),
        ("rows: 5\nrows: 6", "line 3: 'rows' is given twice"),
        ("gate:\n\tmin_rows: 1", "line 3 is not YAML"),
        ("schedule: */5 * * * *", "quote values"),
        ("schedule: 0 0 2 * * *", "schedule.cron: .* has six fields"),
        ("schedule: {cron: '0 2 * * *', timezone: europe/berlin}", "mean 'Europe/Berlin'"),
        ("name: ../elsewhere", "name: .* is not a name"),
        ("out: s3://me:secret@bucket/x", "out: a password here"),
        ("name: größe".encode("cp1252"), "Save it as UTF-8"),
    ],
)
def test_a_bad_line_is_refused_with_its_key_and_the_cause(load, line, cause):
    with pytest.raises(InputError, match=f"spec.yaml: .*{cause}"):
        load(b"source: a.parquet\n" + (line if isinstance(line, bytes) else line.encode()))


def test_paths_are_relative_to_the_file_and_flags_win(load, tmp_path):
    spec = load(CLEAN + "out: published\n", rows=5, model=None)
    assert (spec.source, spec.out) == (f"{tmp_path}/data/größe.parquet", f"{tmp_path}/published")
    assert (spec.name, spec.rows, spec.model) == ("größe", 5, "ctgan")


def test_the_runs_date_is_that_of_the_schedules_zone(load):
    schedule = "schedule: {cron: '0 0 * * *', timezone: Asia/Tokyo}"
    spec = load(f"source: s3://lake/orders/{{date:%Y/%m}}/day={{date}}\n{schedule}")
    date = spec.date_at(dt.datetime(2024, 2, 29, 15, tzinfo=dt.UTC))
    assert (spec.name, spec.source_on(date)) == (
        "orders",
        "s3://lake/orders/2024/03/day=2024-03-01",
    )


@pytest.mark.parametrize("file", EXAMPLES, ids=lambda file: file.name)
def test_an_example_survives_the_trip_through_a_block_and_a_record(file):
    spec = load_spec(str(file))
    assert parse_spec(spec.model_dump_json(exclude_unset=True)) == spec
    recorded = spec.overridden(pools=spec.pools.model_dump(exclude={"job_variables"}))
    assert parse_spec(dump_spec(spec)) == recorded


def test_aliases_count_towards_the_size_of_a_spec():
    lines = ["source: x.parquet", "options:", "  a0: &a0 [x, x, x]"]
    lines += [f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 20)]
    with pytest.raises(InputError, match="aliases"):
        parse_spec("\n".join(lines))
