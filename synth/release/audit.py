"""The strong membership test: who was in the table, to someone with other rows of its population?

Two fifths of the people are members, two fifths the attacker's reference, and a fifth outsiders.
The spec's model is fitted on the members and on the reference. A person is accused if their rows
are likelier under the first than under the second. This tests the method, not one release.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from sklearn.metrics import roc_curve

from synth.errors import InputError
from synth.fitting.decisions import decide
from synth.metrics.figures import Figure
from synth.metrics.noise import auc
from synth.progress import OnProgress, Progress
from synth.release.attacks import crowding, nearness
from synth.seeds import derive_rng, derive_seed
from synth.spec.fitting import FitSpec
from synth.storage.stored import Stored
from synth.synthesizer import Synthesizer
from synth.tables.split import chosen_rows
from synth.transform.decisions import Decisions

MOST_ROWS = 50_000
LEAST_PEOPLE = 250
ACCUSED_OUTSIDERS = 0.01
FITS = 4


class Attack(Stored):
    auc: float
    """The chance that a member looks more like one than an outsider does. 0.5 is guessing."""
    interval: tuple[float, float]
    """The AUC's 95% interval."""
    found: float
    """The share of members found while accusing 1% of outsiders."""

    def figure(self) -> Figure:
        low, high = self.interval
        return Figure(value=self.auc, chance=0.5 + (high - low) / 2)

    def describe(self) -> str:
        low, high = self.interval
        return (
            f"AUC {self.auc:.3f} (95%: {low:.3f} to {high:.3f}); {self.found:.1%} of members "
            f"found while accusing {ACCUSED_OUTSIDERS:.0%} of outsiders"
        )


class Audit(Stored):
    rows: Attack
    """By someone who holds synthetic rows: the strongest of three attacks."""
    model: Attack | None
    """By someone who holds the model folder; None for a model that has no likelihood."""
    members: int
    outsiders: int

    def metrics(self) -> dict[str, float]:
        attacks = {"rows": self.rows, "model": self.model}
        return {
            f"audit_{name}_{figure}": getattr(attack, figure)
            for name, attack in attacks.items()
            for figure in ("auc", "found")
            if attack
        }

    def describe(self) -> list[str]:
        folder = self.model.describe() if self.model else "not tested: the model has no likelihood"
        return [
            f"Membership test on {self.members:,} members and {self.outsiders:,} outsiders. "
            "An AUC of 0.5 is guessing.",
            f"From the synthetic rows: {self.rows.describe()}.",
            f"From the model folder: {folder}.",
        ]


def check_auditable(spec: FitSpec) -> None:
    if spec.protection.epsilon:
        raise InputError(
            "An audit fits more models, and with epsilon each would spend the budget again. "
            "Leave out one of the two: the guarantee already bounds this attack."
        )


def audit(
    table: pa.Table,
    spec: FitSpec,
    decisions: Decisions | None = None,
    *,
    on_progress: OnProgress | None = None,
) -> Audit:
    """Costs four fits, each on two fifths of at most MOST_ROWS rows."""
    check_auditable(spec)
    decisions = decisions or decide(table, spec)
    people = decisions.people(table)
    places = _shuffled(np.arange(len(table)) if people is None else people, spec.seed)
    size = len(np.unique(np.sort(places)[:MOST_ROWS])) // 5
    if 5 * size < LEAST_PEOPLE:
        raise InputError(
            f"An audit needs {LEAST_PEOPLE} people within {MOST_ROWS:,} rows, and the table has "
            "fewer. With so few, its figures would be mostly noise."
        )
    fifths = places // size
    is_judged = (fifths == 0) | (fifths == 4)
    judged, fits = chosen_rows(table, is_judged), _Fits(spec, decisions, on_progress)
    halves = [chosen_rows(table, fifths // 2 == half) for half in (0, 1)]
    models = [fits.audited(rows) for rows in halves]
    samples = [
        _learned(model.sample(len(halves[0]), seed=model.spec.seed), decisions) for model in models
    ]
    targets = _learned(judged, decisions)

    def attack(scores: np.ndarray) -> Attack:
        by_person = np.bincount(places[is_judged], scores)
        return _attack(by_person[:size], by_person[4 * size :])

    copies = [fits.copy(rows) for rows in samples]
    plain_scores = [score(samples, targets) for score in (crowding, nearness)]
    from_rows = map(attack, [_likelihood_ratio(copies, targets), *plain_scores])
    return Audit(
        rows=max(from_rows, key=lambda one: one.auc),
        model=attack(_likelihood_ratio(models, judged)) if models[0].has_log_prob else None,
        members=size,
        outsiders=size,
    )


class _Fits:
    """The audit's fits, each with a seed of its own and its share of the progress."""

    def __init__(self, spec: FitSpec, decisions: Decisions, on_progress: OnProgress | None) -> None:
        self._spec, self._decisions, self._on_progress = spec, decisions, on_progress
        self._done = 0

    def audited(self, rows: pa.Table) -> Synthesizer:
        model = Synthesizer.from_spec(self._spec.model_copy(update={"seed": self._seed}))
        return self._trained(model.fit_transformer(rows, decisions=self._decisions), rows)

    def copy(self, rows: pa.Table) -> Synthesizer:
        """The default model of synthetic rows, which anyone who holds them can fit."""
        treatments = self._decisions.released
        roles = {one.name: one.role for one in treatments if one.name in rows.column_names}
        model = Synthesizer(
            seed=self._seed, device=self._spec.device, columns=roles, protection={"person": False}
        )
        return self._trained(model.fit_transformer(rows), rows)

    @property
    def _seed(self) -> int:
        return derive_seed(self._spec.seed, "audit", self._done)

    def _trained(self, model: Synthesizer, rows: pa.Table) -> Synthesizer:
        model.train(rows, on_progress=lambda progress: self._report(progress.fraction))
        self._report(1.0)
        self._done += 1
        return model

    def _report(self, fraction: float) -> None:
        if self._on_progress:
            self._on_progress(Progress((self._done + fraction) / FITS, self._done + 1))


def _shuffled(people: np.ndarray, seed: int) -> np.ndarray:
    """Each row's person, numbered afresh at random."""
    distinct, codes = np.unique(people, return_inverse=True)
    return derive_rng(seed, "audit").permutation(len(distinct))[codes]


def _learned(table: pa.Table, decisions: Decisions) -> pa.Table:
    names = [one.name for one in decisions.released if not one.fake]
    if not names:
        raise InputError("Every column is made up or dropped, so there is nothing to audit.")
    return decisions.typed(table).select(names)


def _likelihood_ratio(models: Sequence[Synthesizer], rows: pa.Table) -> np.ndarray:
    return models[0].log_prob(rows) - models[1].log_prob(rows)


def _attack(members: np.ndarray, outsiders: np.ndarray) -> Attack:
    area = auc(members, outsiders)
    assert area.interval
    is_member = np.repeat([1, 0], [len(members), len(outsiders)])
    accused, found, _ = roc_curve(is_member, np.append(members, outsiders))
    share = float(np.interp(ACCUSED_OUTSIDERS, accused, found))
    return Attack(auc=area.value, interval=area.interval, found=share)
