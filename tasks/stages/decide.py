"""Decide each column's role and whose rows are whose, once for the whole run."""

from prefect_synth.tasks.methods.method import Method
from prefect_synth.tasks.methods.private import UnfittedPrivateMethod
from prefect_synth.tasks.methods.related import RelatedMethod
from prefect_synth.tasks.methods.table import TableMethod
from prefect_synth.tasks.runtime.references import Snapshot
from prefect_synth.tasks.runtime.stage import stage
from synth.spec.whole import Spec


@stage("decide the roles")
def decide_method(spec: Spec, source: Snapshot) -> Method:
    if source.is_related:
        return RelatedMethod(spec, source)
    return (UnfittedPrivateMethod if spec.protection.epsilon else TableMethod)(spec, source)
