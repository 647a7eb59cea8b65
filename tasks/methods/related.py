"""A database, a history, or a table with list columns. The family is the unit of each step."""

from prefect_synth.tasks.methods.method import Method
from prefect_synth.tasks.runtime.identity import private_seed
from prefect_synth.tasks.runtime.references import (
    BoundedRef,
    ModelRef,
    Snapshot,
    TableRef,
    Tables,
    part_path,
)
from synth import DatabaseSynthesizer
from synth.fitting.decisions import check_enough_people
from synth.fitting.related.decisions import DatabaseDecisions, decide_database
from synth.fitting.related.preparing import split_families
from synth.metrics.scorecard import check_target
from synth.spec.whole import Spec
from synth.tables.related.folding import ROWS


class RelatedMethod(Method):
    decisions: DatabaseDecisions

    def __init__(self, spec: Spec, source: Snapshot) -> None:
        self.spec, self.source = spec, source
        self.decisions = decide_database(source.read_all(), spec)
        self.tables = {name: self.decisions.of_source(name) for name in self.decisions.private}
        self.real_count = self.decisions.roots
        parts = source.tables()
        self.rows_each = sum(parts[name].rows for name in self.tables) / self.real_count

    def check(self, tables: Tables) -> None:
        root = self.decisions.graph.root
        own, roots = self.decisions.tables[root], self.decisions.database(tables).tables[root]
        check_enough_people(own.typed(roots), own, self.spec.holdout)
        check_target(tables, self.spec.target, self.decisions)

    def split(self) -> tuple[Tables, Tables]:
        seed = private_seed(self.spec.seed, self.source.content)
        return split_families(self.source.read_all(), self.decisions, self.spec.holdout, seed)

    def fit_transformer(self, train: Tables) -> DatabaseSynthesizer:
        model = DatabaseSynthesizer.from_spec(self.spec.overridden(device="cpu"))
        return model.fit_transformer(train, decisions=self.decisions, whole=self.source.read_all())

    def unbounded_columns(self, model: ModelRef) -> dict[str, set[str]]:
        fitted = DatabaseSynthesizer.load(model.checked(), device="cpu")
        return {name: fitted.derived_columns(name) for name in self.tables}

    def with_subset(self, whole: TableRef) -> BoundedRef:
        """The first shard, which holds whole families and the public tables."""
        first = [file for file in whole.files if file.path.endswith(part_path(ROWS, False))]
        return BoundedRef(**dict(whole), subset=TableRef(location=whole.location, files=first))
