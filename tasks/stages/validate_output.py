"""Hold the written rows to their expectations, before they are scored."""

from collections.abc import Iterator, Mapping, Sequence, Set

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
)
from prefect_synth.tasks.methods.method import Method
from prefect_synth.tasks.runtime.failures import listed
from prefect_synth.tasks.runtime.references import BoundedRef, ModelRef, TableRef
from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.fetch_champion import Champion
from prefect_synth.tasks.stages.validating import failures_of
from prefect_synth.tasks.tracking.record import Record
from synth.errors import GateRefusedError
from synth.gate import Question, Verdict
from synth.gate.terms import Terms
from synth.metrics.figures import Figure
from synth.spec.whole import Spec
from synth.tables.related.folding import ROWS


@stage("validate the output")
def validate_output(
    method: Method, model: ModelRef, train: BoundedRef, output: TableRef, record: Record
) -> None:
    own = {name: own_expectations(method.spec, "output", name) for name in output.tables()}
    _validate("output", method, model, train, output, own, record)


@stage("validate the sample")
def validate_sample(
    champion: Champion, method: Method, train: BoundedRef, output: TableRef
) -> None:
    """Its size and its conditions are the caller's, so it is held only to what each row keeps."""
    own = {}
    for name, table in output.tables().items():
        planned = own_expectations(method.spec, "output", name)
        build(planned, table.arrow_schema().names)  # A typo must not pass for one that is left out.
        own[name] = list(filter(holds_row_by_row, planned))
    side = f"sample-{champion.run_id}"
    _validate(side, method, champion.folder, train, output, own, champion.record)


def _validate(
    side: str,
    method: Method,
    model: ModelRef,
    train: BoundedRef,
    output: TableRef,
    own: Mapping[str, Sequence[Planned]],
    record: Record,
) -> None:
    spec, written = method.spec, output.tables()
    if failures := [
        failure for name in written for failure in _schema_faults(method, name, written[name])
    ]:
        raise _refusal(failures, len(written), spec)
    keys, real = key_suites(spec, output, max_orphans=0), train.subset.tables()
    unbounded = method.unbounded_columns(model)
    suites = {
        name: [
            *_suite(method, name, real[name], unbounded.get(name, set())),
            *own[name],
            *keys[name],
        ]
        for name in written
    }
    if failures := failures_of(side, spec, output, suites, method.tables, record):
        raise _refusal(failures, sum(map(len, suites.values())), spec)


def _schema_faults(method: Method, name: str, written: TableRef) -> Iterator[str]:
    """Great Expectations sees pandas' types, so the schemas are compared in Arrow."""
    schema = method.source.tables()[name].arrow_schema()
    if name in method.tables:
        schema = released_schema(schema, method.tables[name])
    if not written.arrow_schema().equals(schema):
        yield f"{name if method.spec.tables else 'the table'}: its schema is not the source's"


def _suite(method: Method, name: str, train: TableRef, unbounded: Set[str]) -> Iterator[Planned]:
    spec, source = method.spec, method.source.tables()[name]
    if name in spec.public:
        yield row_count(source.rows)
    else:
        real, decisions = train.read(), method.tables[name]
        if name == (spec.root or ROWS) and not spec.history:
            yield row_count(method.count)
        yield from output_suite(spec, name, real, decisions)
        if method.follows_real_values:
            yield from likeness_suite(real, source.open(), decisions, unbounded)


def _refusal(failures: Sequence[str], expected: int, spec: Spec) -> GateRefusedError:
    terms, question = Terms(spec.gate), Question.EXPECTATION
    failed = [terms.at_most(question, Figure(value=1), check=failure) for failure in failures]
    remedy = f"The last release stays live. {question.remedy}"
    return GateRefusedError(
        listed("The synthetic rows failed validation", failures, remedy),
        Verdict(results=failed, unlisted=expected - len(failed)),
    )
