"""A table of a user's own, which is split, fitted, drawn and judged as its first release is."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from synth.benchmark.outcome import Outcome
from synth.dataset.digest import ContentDigest
from synth.dataset.folding import ROWS
from synth.dataset.keys import Tables
from synth.dataset.opening import declared_schema, is_related, open_tables
from synth.dataset.subset import MAX_ROWS, bounded_subset
from synth.errors import InputError
from synth.fitting.deciding import decide_dataset
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.declared.deciding import with_declared
from synth.fitting.noisy.people import split_by_person
from synth.gate import judge
from synth.metrics.scorecard import Scorecard, score_release
from synth.progress import OnProgress
from synth.release.evaluation import decide_for_scoring
from synth.release.series.holdout import HoldoutKey
from synth.release.series.seeds import SourceDigests, holdout_secret, private_seed
from synth.sources.source import Source
from synth.spec.whole import Spec
from synth.synthesizer.engine import Engine


class Split(NamedTuple):
    train: Tables
    holdout: Tables


@dataclass
class OwnTable:
    """Each step calls what the release's stage calls, and a test holds the two to equal figures."""

    spec: Spec

    @cached_property
    def sources(self) -> dict[str, Source]:
        return open_tables(self.spec, self.spec.today())

    @cached_property
    def digests(self) -> SourceDigests:
        digests = {name: ContentDigest(source.schema) for name, source in self.sources.items()}
        for name, source in self.sources.items():
            for block in source.blocks():
                digests[name].update(block)
        return SourceDigests.of(digests, declared_schema(self.sources), self.spec)

    @cached_property
    def tables(self) -> Tables:
        if is_related(self.spec, {name: source.schema for name, source in self.sources.items()}):
            return {name: source.read() for name, source in self.sources.items()}
        return {ROWS: bounded_subset(self.sources[ROWS], self._seed, self.spec.protection.min_rows)}

    @cached_property
    def decisions(self) -> DatasetDecisions:
        decided = decide_dataset(self.tables, self.spec)
        return with_declared(decided, declared_schema(self.sources), self.tables)

    @cached_property
    def split(self) -> Split:
        spec = self.spec
        if spec.protection.epsilon:
            sides = split_by_person(self.tables[ROWS], spec.holdout, spec.seed, spec.protection)
            return Split(*({ROWS: rows} for rows in sides))
        key = HoldoutKey(secret=holdout_secret(spec.seed, self.digests.secret))
        return Split(*key.split(self.tables, self.decisions, spec.holdout)[1:])

    def fit(self, on_progress: OnProgress) -> Engine:
        engine, train = Engine(self.spec), self.split.train
        if self.spec.protection.epsilon:
            return engine.fit(train, decisions=self.decisions, on_progress=on_progress)
        engine.fit_transformer(train, decisions=self.decisions, whole=self.sources)
        return engine.train(train, on_progress=on_progress)

    def examined(self, engine: Engine | None) -> Outcome:
        if not engine:
            return Outcome(self._baselines())
        spec, roots = self.spec, min(self.spec.rows or self.decisions.roots, MAX_ROWS)
        rows = engine.sample(roots, seed=self._seed, shares=spec.shares)
        scores = self._scored(rows, engine.decisions if spec.protection.epsilon else self.decisions)
        verdict = judge(scores, spec.gate, made_by=spec)
        metrics = scores.metrics() | {"gate/passed": float(verdict.passed)}
        return Outcome(metrics, refusal="" if verdict.passed else verdict.explain())

    def _baselines(self) -> dict[str, float]:
        """The figures of real rows that stand beside any model's."""
        train, decisions = self.split.train, self.decisions
        if self.spec.protection.epsilon:
            decisions = decide_for_scoring(*self.split, train, self.spec)
        scores = self._scored(train, decisions).metrics()
        return {name: scores[f"{name}_real"] for name in scores if f"{name}_real" in scores}

    @property
    def _seed(self) -> int:
        return private_seed(self.spec.seed, self.digests.content)

    def _scored(self, rows: Tables, decisions: DatasetDecisions) -> Scorecard:
        scores = score_release(*self.split, rows, decisions, self.spec)
        if scores.unscored:
            reasons = "; ".join(scores.unscored.values())
            raise InputError(f"{self.spec.name} cannot be scored: {reasons}.")
        return scores
