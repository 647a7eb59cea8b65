"""Decide each column's role and whose rows are whose, once for the whole run."""

from prefect_synth.tasks.runtime.references import Snapshot
from prefect_synth.tasks.runtime.stage import stage
from synth.fitting.decisions import Decisions, decide
from synth.spec.whole import Spec


@stage("decide the roles")
def decide_roles(spec: Spec, source: Snapshot) -> Decisions:
    return decide(source.subset.read(), spec)
