"""One flat table under differential privacy.

Whatever reaches a consumer follows from the spec, the schema and the fitted model alone: the
number of rows, the seed that draws them, the manifest and the card.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from prefect_synth.tasks.methods.table import TableMethod
from prefect_synth.tasks.runtime.references import ModelRef, Snapshot, Tables
from synth import Synthesizer
from synth.fitting.noisy.checks import check_cap, decide_for_checks
from synth.fitting.noisy.people import check_size, split_by_person
from synth.gate import Verdict
from synth.metrics.scorecard import Scorecard
from synth.privacy.spending import Claim
from synth.release.audit import check_auditable
from synth.release.manifest import Manifest
from synth.release.reports.card import render_card
from synth.release.reports.internal import RunFacts
from synth.seeds import derive_seed
from synth.spec.whole import Spec
from synth.tables.related.folding import ROWS


class UnfittedPrivateMethod(TableMethod):
    """Enough to validate and split the source. The fit decides the roles anew, and pays for it."""

    def __init__(self, spec: Spec, source: Snapshot) -> None:
        if spec.audit:
            check_auditable(spec)
        check_size(source.rows, len(source.arrow_schema()))
        super().__init__(spec, source, decide_for_checks(source.subset.read(), spec))
        if names := spec.protection.person_columns:
            check_cap(source.open().read(list(dict.fromkeys(names))), spec.protection)

    def split(self) -> tuple[Tables, Tables]:
        spec = self.spec
        train, holdout = split_by_person(
            self.source.read(), spec.holdout, spec.seed, spec.protection
        )
        return {ROWS: train}, {ROWS: holdout}


class PrivateMethod(TableMethod):
    follows_real_values = False

    def __init__(self, spec: Spec, source: Snapshot, model: Synthesizer, claim: Claim) -> None:
        super().__init__(spec, source, model.decisions)
        assert model.spending
        self.claim, self.charges = claim, model.spending.charges
        self.real_count = round(model.spending.rows / (1 - spec.holdout))

    def sampling_seed(self, model: ModelRef) -> int:
        return derive_seed(self.spec.seed, model.sha256)

    def manifest_keys(self) -> dict[str, Any]:
        return {"privacy": self.claim}

    def report(
        self, facts: RunFacts, scores: Scorecard, verdict: Verdict, train: Tables, synthetic: Tables
    ) -> str:
        facts = replace(facts, claim=self.claim, charges=self.charges)
        return super().report(facts, scores, verdict, train, synthetic)

    def card(
        self, release: Manifest, scores: Scorecard, verdict: Verdict, relations: Sequence[str]
    ) -> str:
        return render_card(release, self.dataset, scores, verdict, relations, self.charges)
