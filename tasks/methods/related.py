"""A database, a history, or a table with list columns. The family is the unit of each step."""

from collections.abc import Sequence

from pydantic import ValidationError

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
from synth.errors import InputError
from synth.fitting.decisions import check_enough_people
from synth.fitting.related.decisions import DatabaseDecisions, decide_database
from synth.fitting.related.preparing import split_families
from synth.gate import Verdict
from synth.metrics.related.figures import DatabaseScores
from synth.metrics.related.scorecard import find_target, score_database
from synth.release.manifest import Manifest
from synth.release.reports.internal import RunFacts
from synth.release.reports.related import render_database_card, render_database_report
from synth.spec.whole import Spec
from synth.tables.related.folding import ROWS


class RelatedMethod(Method):
    decisions: DatabaseDecisions

    def __init__(self, spec: Spec, source: Snapshot) -> None:
        if spec.audit:
            raise InputError("audit is for one flat table. Leave it out for related ones.")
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
        find_target(self.spec.target, self.decisions)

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

    def score(
        self, train: Tables, holdout: Tables, synthetic: Tables, *, has_target: bool = True
    ) -> DatabaseScores:
        return score_database(
            train,
            holdout,
            synthetic,
            self.decisions,
            target=self.spec.target if has_target else None,
            seed=self.spec.seed,
        )

    def earlier_scores(self, text: str) -> DatabaseScores | None:
        try:
            return DatabaseScores.model_validate_json(text)
        except ValidationError:
            return None

    def report(
        self,
        facts: RunFacts,
        scores: DatabaseScores,
        verdict: Verdict,
        train: Tables,
        synthetic: Tables,
    ) -> str:
        return render_database_report(facts, self.decisions, scores, verdict, train, synthetic)

    def card(
        self, release: Manifest, scores: DatabaseScores, verdict: Verdict, relations: Sequence[str]
    ) -> str:
        return render_database_card(release, self.decisions, scores, relations, verdict)
