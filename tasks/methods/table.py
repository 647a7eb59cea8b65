"""One flat table."""

from prefect_synth.tasks.methods.method import Method
from prefect_synth.tasks.runtime.identity import private_seed
from prefect_synth.tasks.runtime.references import BoundedRef, Snapshot, TableRef, Tables, bounded
from synth import Synthesizer
from synth.fitting.decisions import check_enough_people, decide
from synth.metrics.scorecard import check_target
from synth.spec.whole import Spec
from synth.tables import split_holdout
from synth.tables.related.folding import ROWS
from synth.transform.decisions import Decisions


class TableMethod(Method):
    decisions: Decisions

    def __init__(self, spec: Spec, source: Snapshot, decisions: Decisions | None = None) -> None:
        self.spec, self.source, self.real_count = spec, source, source.rows
        self.decisions = decisions or decide(source.subset.read(), spec)
        self.tables = {ROWS: self.decisions}

    def check(self, tables: Tables) -> None:
        table = self.decisions.typed(tables[ROWS])
        check_enough_people(table, self.decisions, self.spec.holdout)
        check_target(tables, self.spec.target, self.dataset)

    def split(self) -> tuple[Tables, Tables]:
        table, seed = self.source.subset.read(), private_seed(self.spec.seed, self.source.content)
        people = self.decisions.people(self.decisions.typed(table))
        train, holdout = split_holdout(table, self.spec.holdout, seed, people)
        return {ROWS: train}, {ROWS: holdout}

    def fit_transformer(self, train: Tables) -> Synthesizer:
        model = Synthesizer.from_spec(self.spec.overridden(device="cpu"))
        return model.fit_transformer(
            train[ROWS], decisions=self.decisions, whole=self.source.open()
        )

    def with_subset(self, whole: TableRef) -> BoundedRef:
        subset = bounded(whole, self.spec.seed, self.spec.protection.min_rows)
        return BoundedRef(**dict(whole), subset=subset)
