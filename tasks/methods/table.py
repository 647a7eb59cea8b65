"""One flat table."""

from collections.abc import Sequence

from pydantic import ValidationError

from prefect_synth.tasks.methods.method import Method
from prefect_synth.tasks.runtime.identity import private_seed
from prefect_synth.tasks.runtime.references import BoundedRef, Snapshot, TableRef, Tables, bounded
from synth import Synthesizer
from synth.fitting.decisions import check_enough_people, decide
from synth.gate import Verdict
from synth.metrics import scorecard
from synth.metrics.scorecard import Scorecard, check_target
from synth.release.manifest import Manifest
from synth.release.reports.card import render_card
from synth.release.reports.internal import RunFacts, render_report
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
        if self.spec.target is not None:
            check_target(table, self.spec.target, self.decisions)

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

    def score(
        self, train: Tables, holdout: Tables, synthetic: Tables, *, has_target: bool = True
    ) -> Scorecard:
        return scorecard.score(
            train[ROWS],
            holdout[ROWS],
            synthetic[ROWS],
            columns=self.spec.columns,
            target=self.spec.target if has_target else None,
            seed=self.spec.seed,
            decisions=self.decisions,
        )

    def earlier_scores(self, text: str) -> Scorecard | None:
        try:
            return Scorecard.model_validate_json(text)
        except ValidationError:
            return None

    def report(
        self, facts: RunFacts, scores: Scorecard, verdict: Verdict, train: Tables, synthetic: Tables
    ) -> str:
        return render_report(facts, self.decisions, scores, verdict, train[ROWS], synthetic[ROWS])

    def card(
        self, release: Manifest, scores: Scorecard, verdict: Verdict, relations: Sequence[str]
    ) -> str:
        return render_card(release, self.decisions, scores, relations, verdict)
