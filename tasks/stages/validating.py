"""What the stages that validate have in common."""

from collections.abc import Mapping, Sequence

from prefect_synth.tasks.expectations.planned import Planned
from prefect_synth.tasks.expectations.running import validate
from prefect_synth.tasks.runtime.references import TableRef
from prefect_synth.tasks.tracking.record import Record
from synth.spec.whole import Spec
from synth.transform.decisions import Decisions
from synth.transform.forms import Forms


def failures_of(
    side: str,
    spec: Spec,
    rows: TableRef,
    suites: Mapping[str, Sequence[Planned]],
    decided: Mapping[str, Decisions],
    record: Record,
) -> list[str]:
    """Run each table's suite, and keep its Data Docs with the MLflow run."""
    failures, tables = [], rows.tables()
    for name, suite in suites.items():
        if not suite or not tables[name].rows:  # The gate judges a table that came out empty.
            continue
        forms = decided[name].forms if name in decided else Forms()
        title = f"{name if spec.tables else spec.name} {side}"
        validation = validate(title, tables[name].open(), suite, forms)
        folder = f"{side}/{name}" if spec.tables else side
        record.log_text(f"data_docs/{folder}/index.html", validation.page)
        failures += [f"{name}: {one}" if spec.tables else one for one in validation.failures]
    return failures
