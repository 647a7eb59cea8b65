"""Hold the written rows to their expectations, before they are scored."""

from collections.abc import Iterator, Mapping, Sequence

from prefect_synth.tasks.expectations.declared import declared_suite
from prefect_synth.tasks.expectations.keys import key_suites
from prefect_synth.tasks.expectations.planned import Planned
from prefect_synth.tasks.expectations.row_by_row import holds_row_by_row
from prefect_synth.tasks.expectations.running import build
from prefect_synth.tasks.expectations.suites import (
    likeness_suite,
    output_suite,
    own_expectations,
    released_schema,
    row_count,
    rule_suite,
)
from prefect_synth.tasks.runtime.failures import listed
from prefect_synth.tasks.runtime.references import BoundedRef, TableRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.carry import Carried, Draft
from prefect_synth.tasks.stages.run import Model, Run
from prefect_synth.tasks.stages.validate_source import failures_of
from synth.constraints.declared.kinds import Declared
from synth.dataset.folding import ROWS
from synth.errors import GateRefusedError
from synth.gate import Question, Verdict
from synth.gate.terms import Terms
from synth.metrics.figures import Figure
from synth.spec.whole import Spec


@stage("validate the output")
def validate_output(run: Run, model: Model, train: BoundedRef, draft: Draft) -> None:
    own = {name: own_expectations(run.spec, "output", name) for name in draft.rows.tables()}
    _validate(run, "output", model, train, draft, own)


@stage("validate the carried rows")
def validate_carried(run: Run, model: Model, train: BoundedRef, draft: Draft) -> Verdict | None:
    """The refusal, if there is one: other rows may yet pass."""
    try:
        validate_output.fn(run, model, train, draft)
    except GateRefusedError as refusal:
        return refusal.verdict
    return None


@stage("validate the sample")
def validate_sample(run: Run, model: Model, train: BoundedRef, output: BoundedRef) -> None:
    """Its size and its conditions are the caller's, so it is held only to what each row keeps."""
    own = {}
    for name, table in output.tables().items():
        planned = own_expectations(run.spec, "output", name)
        build(planned, table.arrow_schema().names)  # A typo must not pass for one that is left out.
        own[name] = list(filter(holds_row_by_row, planned))
    _validate(run, f"sample-{run.workspace.run_id}", model, train, Draft(output), own)


def _validate(
    run: Run,
    side: str,
    model: Model,
    train: BoundedRef,
    draft: Draft,
    own: Mapping[str, Sequence[Planned]],
) -> None:
    spec, output, real = run.spec, draft.rows, train.subset.tables()
    written = output.tables()
    decided = {name: model.decisions.of_source(name) for name in model.decisions.private}
    failures = []
    for name, table in written.items():
        # Great Expectations sees pandas' types, so the schemas are compared in Arrow.
        schema = run.source.tables()[name].arrow_schema()
        if name in model.decisions.remade:
            schema = model.decisions.remade_schema(name)
        schema = released_schema(schema, decided[name]) if name in decided else schema
        if not table.arrow_schema().equals(schema):
            failures += [f"{name if spec.tables else 'the table'}: its schema is not the source's"]
    if failures:
        raise _refusal(failures, len(written), spec)
    keys = key_suites(spec, output, max_orphans=0)
    suites = {
        name: [*_suite(run, model, name, real[name], draft.carried), *own[name], *keys[name]]
        for name in written
    }
    small = {name: model.decisions.remade[name] for name in model.decisions.graph.small}
    failures, pages = failures_of(run, side, output, suites, decided | small)
    if failures:
        raise _refusal(failures, sum(map(len, suites.values())), spec, pages)


def _suite(
    run: Run, model: Model, name: str, train: TableRef, carried: Carried | None
) -> Iterator[Planned]:
    spec, source = run.spec, run.source.tables()[name]
    declared = model.engine.decisions.declared.get(name, Declared())
    yield from declared_suite(declared)
    if name in spec.public:
        yield row_count(source.rows)
    if name in model.decisions.graph.small:
        yield from rule_suite(spec, name, train.read(), model.decisions.remade[name])
    if name in model.decisions.graph.public:
        return
    real, decisions = train.read(), model.decisions.of_source(name)
    before = carried.previous.rows.tables()[name] if carried else None
    if name == (spec.root or ROWS) and not spec.history:
        is_waiting = carried and carried.is_waiting
        yield row_count(before.rows if before and is_waiting else model.roots_to_draw(run))
    yield from output_suite(spec, name, real, decisions)
    if not model.claim:  # Noise may rightly leave the real rows' categories, ranges and nulls.
        derived = model.engine.derived_columns(name)
        issued = before.open() if before and before.rows else None
        yield from likeness_suite(
            real, source.open(), decisions, derived, declared.stand_ins, issued
        )


def _refusal(
    failures: Sequence[str], expected: int, spec: Spec, pages: str = ""
) -> GateRefusedError:
    terms, question = Terms(spec.gate), Question.EXPECTATION
    failed = [terms.at_most(question, Figure(value=1), check=failure) for failure in failures]
    remedy = f"Nothing was published. {failed[0].remedy}\n{pages}".strip()
    return GateRefusedError(
        listed("The synthetic rows failed validation", failures, remedy),
        Verdict(results=failed, unlisted=expected - len(failed)),
    )
