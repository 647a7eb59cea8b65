"""`fit`, `sample` and `score`: the library from the command line, with no server."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from prefect_synth.deployments.imports import preload
from prefect_synth.deployments.terminal import console, print_decisions, print_scores, progress_bars
from synth.errors import GateRefusedError, InputError
from synth.spec.whole import Spec
from synth.storage.location import Location
from synth.tables import Source, bounded_subset, read_table, synthetic_schema, write_blocks


def fit_model(spec: Spec, folder: str) -> None:
    source = Source(spec.source_on(spec.today()))
    table = bounded_subset(source, spec.seed, spec.protection.min_rows)
    target = Location(folder)
    if target.files.isfile(target.path):  # Saving would fail, after all the training.
        raise InputError(f"{folder} is a file. Give a folder to save the model in.")
    preload("synth.synthesizer")
    from synth import Synthesizer

    with progress_bars() as show:
        show("fit the model", 0)
        model = Synthesizer.from_spec(spec)
        model.fit(table, on_progress=lambda progress: show("fit the model", progress.fraction))
        show("fit the model", 1)
    model.save(folder)
    print_decisions(model.treatments, model.relations)
    console.print(f"Saved the {spec.model} model in {folder}")


def sample_model(
    folder: str,
    out: str,
    rows: int,
    seed: int | None,
    where: Sequence[str],
    shares: Mapping[str, Mapping[Any, float]],
) -> None:
    target = Location(out)
    if target.files.isdir(target.path):
        raise InputError(f"{out} is a folder. Give the name of a Parquet file to write.")
    preload("synth.synthesizer")
    from synth import Synthesizer

    model = Synthesizer.load(folder)
    with progress_bars() as show:

        def blocks() -> Iterator[pa.Table]:
            done = 0
            for block in model.sample_blocks(rows, seed=seed, where=where, shares=shares or None):
                done += block.num_rows
                show("sample rows", done / rows)
                yield block

        write_blocks(blocks(), synthetic_schema(model.schema), target)
    console.print(f"Wrote {rows:,} rows to {out}")


def score_files(spec: Spec, synthetic: str, holdout: str, as_json: bool) -> None:
    tables = [read_table(path) for path in (spec.source_on(spec.today()), holdout, synthetic)]
    preload("synth.metrics.scorecard")
    from synth.gate import judge
    from synth.metrics.scorecard import score

    scores = score(
        *tables,
        columns=spec.columns,
        protection=spec.protection,
        target=spec.target,
        seed=spec.seed,
    )
    verdict = judge(scores, spec.gate)
    if as_json:
        report = {"verdict": verdict.model_dump(), "metrics": scores.metrics()}
        print(json.dumps(report | {"scorecard": scores.model_dump(mode="json")}, indent=2))
    else:
        print_scores(scores.headline())
    if not verdict.passed:
        raise GateRefusedError(verdict.explain())
    if not as_json:
        console.print(verdict.explain())
