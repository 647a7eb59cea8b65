"""What the stages ask of a kind of release."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from prefect_synth.tasks.runtime.identity import private_seed
from prefect_synth.tasks.runtime.references import BoundedRef, ModelRef, Snapshot, TableRef, Tables
from prefect_synth.tasks.runtime.writing import AnyModel
from synth.fitting.related.decisions import DatabaseDecisions
from synth.gate import Verdict
from synth.metrics.scorecard import Scorecard, score_dataset
from synth.release.manifest import Manifest
from synth.release.reports.card import render_card
from synth.release.reports.internal import RunFacts, render_report
from synth.spec.whole import Spec
from synth.transform.decisions import Decisions


class Method(ABC):
    """A run's decisions, and how its source is split, fitted, scored and shown. It holds no row."""

    spec: Spec
    source: Snapshot
    decisions: Any
    """The library's own, for this kind of release."""
    tables: dict[str, Decisions]
    """The decisions for each private table of the source."""
    real_count: int
    """How many rows, or families, a release has if the spec does not say."""
    rows_each = 1.0
    """How many rows one of those has, in all tables together."""
    follows_real_values = True
    """Whether the rows are held to the real ones' categories, ranges and nulls."""

    @property
    def count(self) -> int:
        return self.spec.rows or self.real_count

    def sampling_seed(self, model: ModelRef) -> int:
        return private_seed(self.spec.seed, self.source.content)

    def unbounded_columns(self, model: ModelRef) -> dict[str, set[str]]:
        """Of each table, those that may rightly leave the real rows' range and categories."""
        return {}

    def manifest_keys(self) -> dict[str, Any]:
        return {"source_version": self.source.version}

    @abstractmethod
    def check(self, tables: Tables) -> None:
        """Raise what can be known of a valid source before any training."""

    @abstractmethod
    def split(self) -> tuple[Tables, Tables]:
        """The training rows and the holdout."""

    @abstractmethod
    def fit_transformer(self, train: Tables) -> AnyModel: ...

    @abstractmethod
    def with_subset(self, whole: TableRef) -> BoundedRef:
        """With as many of the rows as can be scored."""

    @property
    def dataset(self) -> DatabaseDecisions:
        if isinstance(self.decisions, DatabaseDecisions):
            return self.decisions
        schema = self.source.arrow_schema()
        return DatabaseDecisions.of_table(self.spec, schema, self.decisions, self.source.rows)

    def score(
        self, train: Tables, holdout: Tables, synthetic: Tables, *, has_target: bool = True
    ) -> Scorecard:
        """Without the target, no model is trained to predict it."""
        target, seed = self.spec.target if has_target else None, self.spec.seed
        return score_dataset(train, holdout, synthetic, self.dataset, target=target, seed=seed)

    def report(
        self, facts: RunFacts, scores: Scorecard, verdict: Verdict, train: Tables, synthetic: Tables
    ) -> str:
        return render_report(facts, self.dataset, scores, verdict, train, synthetic)

    def card(
        self, release: Manifest, scores: Scorecard, verdict: Verdict, relations: Sequence[str]
    ) -> str:
        return render_card(release, self.dataset, scores, verdict, relations)
