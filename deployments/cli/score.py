"""`synth score`: the scores and the gate, with no server."""

import json
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from prefect_synth.deployments.cli.options import AsJson, Person, Target
from prefect_synth.deployments.cli.reading import todays_source, todays_tables
from prefect_synth.deployments.cli.terminal import console, print_checks, print_scores
from prefect_synth.tasks.runtime.imports import preload
from synth.errors import GateRefusedError
from synth.spec.reading import load_spec
from synth.spec.whole import Spec

if TYPE_CHECKING:
    from synth.release.evaluation import Sides


def score(
    train: Annotated[str, Argument(help="The training rows, or a spec whose source they are.")],
    synthetic: Annotated[str, Argument(help="The synthetic rows; for a database, their folder.")],
    holdout: Annotated[str, Option(metavar="FILE", help="Real rows that the model never saw.")],
    target: Target = None,
    person: Person = None,
    as_json: AsJson = False,
) -> None:
    """Score any synthetic rows, and exit as the gate decides."""
    spec = load_spec(train, target=target, person=person)
    preload("synth.metrics.scorecard")
    from synth.gate import judge
    from synth.metrics.scorecard import score_release
    from synth.release.evaluation import decide_for_scoring

    sides = _read(spec, holdout, synthetic)
    decisions = decide_for_scoring(*sides, spec)
    scores = score_release(*sides, decisions, spec)
    verdict = judge(scores, spec.gate)
    if as_json:
        report = {"verdict": verdict.model_dump(mode="json"), "metrics": scores.metrics()}
        print(json.dumps(report | {"scorecard": scores.model_dump(mode="json")}, indent=2))
    else:
        print_scores(scores.headline())
        print_checks(verdict)
    if not verdict.passed:
        raise GateRefusedError(verdict.explain())
    if not as_json:
        console.print(verdict.explain())


def _read(spec: Spec, holdout: str, synthetic: str) -> "Sides":
    from synth.release.evaluation import read_sides
    from synth.sources.intake import typed_alike
    from synth.sources.opening import read_table

    if spec.tables:
        train = {name: source.read() for name, source in todays_tables(spec).items()}
        return read_sides([train, holdout, synthetic], spec)
    # The other two are files, saved as the source is.
    of_files = spec.model_copy(update={"table": None, "query": None})
    tables = typed_alike(
        [
            lambda infer_types: todays_source(spec, infer_types=infer_types).read(),
            *(partial(read_table, file, of_files) for file in (holdout, synthetic)),
        ]
    )
    return read_sides(tables, spec)
