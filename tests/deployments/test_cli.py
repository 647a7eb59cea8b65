"""The commands that need no server."""

import json
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from synth import Synthesizer
from synth.spec.reading import load_spec
from tests.harness import small_table
from tests.shop import QUICK, SCHEMA, shop, statements

HEAVY = {"torch", "prefect", "mlflow", "great_expectations", "pandas", "pyarrow", "sklearn"}


def imported_by(code):
    script = f"import sys\ntry: {code}\nfinally: print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    return set(printed.splitlines()[-1].split())


@pytest.mark.parametrize("arguments", [["--help"], ["release", "a.parquet", "--model", "gan"]])
def test_help_and_spec_errors_import_nothing_heavy(arguments):
    modules = imported_by(f"from prefect_synth.deployments.cli import main; main({arguments})")
    assert ("typer" in modules, modules & HEAVY) == (True, set())


def test_an_unchanged_run_imports_no_library_of_models_scores_or_expectations(synth, project):
    assert synth("release", project.spec).status == 0
    run = f"main(['release', {str(project.spec)!r}])"
    modules = imported_by(f"from prefect_synth.deployments.cli import main; {run}")
    assert modules & HEAVY == {"prefect", "mlflow", "pandas", "pyarrow"}


def test_the_prefect_collection_has_the_block_and_no_torch():
    modules = imported_by("from prefect.plugins import load_prefect_collections as load; load()")
    assert ("prefect_synth.flows.blocks" in modules, modules & HEAVY) == (True, {"prefect"})


def test_fit_sample_and_score(synth):
    table = small_table(rows=1000)
    pq.write_table(table[:800], "train.parquet")
    pq.write_table(table[800:], "holdout.parquet")
    fitted = synth("fit", "train.parquet", "model", "--model", "clbn", "--target", "online")
    assert Synthesizer.load("model").spec.target == "online"
    assert (fitted.status, "'payment_id': key" in fitted.out) == (0, True)

    asked = ["--where", "amount>=20", "--share", "online=true:0.75"]
    assert synth("sample", "model", "some.parquet", "--rows", 40, *asked).status == 0
    some = pq.read_table("some.parquet").to_pydict()
    assert (len(some["amount"]), sum(some["online"]), min(some["amount"]) >= 20) == (40, 30, True)

    assert synth("sample", "model", "rows.parquet", "--rows", 800, "--seed", 1).status == 0
    good = synth("score", "train.parquet", "rows.parquet", "--holdout", "holdout.parquet", "--json")
    assert (good.status, json.loads(good.out)["verdict"]["failures"]) == (0, [])
    copy = synth("score", "train.parquet", "train.parquet", "--holdout", "holdout.parquet")
    assert (copy.status, "copies" in copy.error) == (4, True)


def test_a_database_is_scored_from_folders(synth):
    for seed, folder in enumerate(["train", "holdout"]):
        Path(folder).mkdir()
        for name, table in shop(120, seed).items():
            pq.write_table(table, f"{folder}/{name}.parquet")
    Path("shop.yaml").write_text(json.dumps({"source": "train"} | SCHEMA))
    copy = synth("score", "shop.yaml", "train", "--holdout", "holdout", "--json")
    assert (copy.status, "copied rows" in copy.error) == (4, True)
    assert json.loads(copy.out)["metrics"]["families/privacy/exact_copies"] == 1


def test_a_history_is_audited_by_its_people(synth):
    pq.write_table(statements(250).select(["account", "day", "mood"]), "days.parquet")
    keys = {"source": "days.parquet", "history": {"of": "account", "order": "day"}} | QUICK
    Path("days.yaml").write_text(json.dumps(keys))
    assert json.loads(synth("audit", "days.yaml", "--json").out)["members"] == 50


def test_init_drafts_a_spec_that_loads_whatever_the_names(synth):
    names = ["no", "2024", "a: b # c", "", "null", 'größe "x"', "line\nbreak", "<<"]
    columns = [*small_table().columns, *small_table().columns[1:4]]
    pq.write_table(pa.table(columns, names=names), "my table.parquet")
    Path("spec.yaml").write_text(synth("init", "my table.parquet").out)
    spec = load_spec("spec.yaml")
    assert (spec.name, list(spec.columns)) == ("my table", names)
    assert [column.role for column in spec.columns.values()][:4] == [
        "key",
        "category",
        "category",
        "number",
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["release", "missing.parquet"], "does not exist"),
        (["release", "rows.txt"], "Parquet"),
        (["release", "rows.csv", "--rows", "0"], "rows: "),
        (["release", "rows.csv", "--rows", "50000001"], "the limits are"),
        (["release", "missing.yaml"], "No such file"),
        (["fit", "rows.csv", "model", "--device", "gpu"], "unknown device"),
        (["fit", "rows.csv", "model", "--target", "c"], "target: there is no column 'c'"),
        (["sample", "nowhere", "out.parquet", "--rows", "1"], "not a model folder"),
        (["sample", "m", "out.parquet", "--rows", "1", "--share", "half"], "fraud=1:0.5"),
        (["history", "nothing"], "There are no releases"),
        (["rollback", "../x"], "is not a name"),
        (["deploy", "rows.csv"], "not a .yaml spec"),
        (["up", "--gpu-pool", "cpu"], "Name two pools"),
    ],
)
def test_bad_input_exits_2_with_a_line_or_two(synth, arguments, cause):
    for name in ("rows.csv", "rows.txt"):
        Path(name).write_text("a,b\n1,2\n")
    outcome = synth(*arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.error
    assert len(outcome.error.splitlines()) <= 2
