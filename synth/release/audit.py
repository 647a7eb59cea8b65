"""The strong membership test: who was in the data, to someone with other rows of its population?

Two fifths of the people are members, two fifths the attacker's reference, and a fifth outsiders.
The spec's model is fitted on the members and on the reference. A person is accused if their rows,
in all tables together, are likelier under the first than under the second. This tests the method,
not one release.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from synth.dataset.folding import ROWS
from synth.dataset.keys import Tables
from synth.dataset.tables import Dataset, places, taken_rows
from synth.errors import InputError
from synth.fitting.deciding import decide_dataset
from synth.fitting.decisions import DatasetDecisions
from synth.fitting.preparing import as_released, prepared
from synth.fitting.table_inputs import FILLER
from synth.metrics.figures import Figure
from synth.metrics.leaks.membership import LOW_FALSE_POSITIVES, true_positives
from synth.metrics.noise import auc
from synth.progress import OnProgress, Progress
from synth.release.attacks import crowding, nearness
from synth.seeds import derive_rng, derive_seed
from synth.spec.fitting import FitSpec
from synth.spec.shares import Shares
from synth.storage.stored import Stored
from synth.synthesizer.engine import Engine

MAX_ROWS = 50_000
MIN_PEOPLE = 250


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
            f"found while accusing {LOW_FALSE_POSITIVES:.0%} of outsiders"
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
    tables: Tables,
    spec: FitSpec,
    decisions: DatasetDecisions | None = None,
    *,
    shares: Shares | None = None,
    on_progress: OnProgress | None = None,
) -> Audit:
    """Costs two fits of the spec's model, each on two fifths of at most MAX_ROWS roots, and two of
    the default model for each table. Rows are drawn at a release's `shares`."""
    check_auditable(spec)
    decisions = decisions or decide_dataset(tables, spec)
    if not decisions.tables:
        raise InputError("The tables are too small to learn from, so there is no model to audit.")
    real, root, learned = prepared(tables, decisions), decisions.graph.root, _learned(decisions)
    people = _shuffled(decisions.families(real), root, spec.seed)
    size = len(np.unique(np.sort(people[root])[:MAX_ROWS])) // 5
    if 5 * size < MIN_PEOPLE:
        raise InputError(
            f"An audit needs {MIN_PEOPLE} people within {MAX_ROWS:,} rows, and the source has "
            "fewer. With so few, its figures would be mostly noise."
        )

    def among(*fifths: int) -> dict[str, np.ndarray]:
        return {name: np.isin(own // size, fifths) for name, own in people.items()}

    def attack(scores: dict[str, np.ndarray]) -> Attack:
        whose = np.concatenate([people[name][is_judged[name]] for name in scores])
        by_person = np.bincount(whose, np.concatenate([*scores.values()]), 5 * size)
        return _attack(by_person[:size], by_person[4 * size :])

    is_judged, fits = among(0, 4), _Fits(spec, decisions, 2 + 2 * len(learned), on_progress)
    judged, halves = real.kept(is_judged), [real.kept(among(0, 1)), real.kept(among(2, 3))]
    models = [fits.audited(half) for half in halves]
    roots = len(halves[0].tables[root])
    drawn = (one.sample(roots, seed=one.spec.seed, shares=shares) for one in models)
    samples = [as_released(rows, decisions) for rows in drawn]
    by_table = {name: _row_scores(name, samples, judged, fits) for name in learned}
    from_rows = (
        attack(dict(zip(by_table, scores, strict=True)))
        for scores in zip(*by_table.values(), strict=True)
    )
    has_likelihood = models[0].has_log_prob
    return Audit(
        rows=max(from_rows, key=lambda one: one.auc),
        model=attack({root: _ratio(models, judged.tables[root])}) if has_likelihood else None,
        members=size,
        outsiders=size,
    )


class _Fits:
    """The audit's fits, each with a seed of its own and its share of the progress."""

    def __init__(
        self, spec: FitSpec, decisions: DatasetDecisions, count: int, heard: OnProgress | None
    ) -> None:
        self._spec, self.decisions, self._count, self._heard = spec, decisions, count, heard
        self._done = 0

    def audited(self, half: Dataset) -> Engine:
        tables = self.decisions.folding.folded(half.tables, half.graph)
        return self._fitted(self._spec, tables, self.decisions)

    def copy(self, name: str, rows: pa.Table) -> Engine:
        """The default model of one table's synthetic rows, which anyone who holds them can fit."""
        own = (one for one in self.decisions.tables[name].released if one.name in rows.column_names)
        columns = {one.name: {"role": one.role, "public": one.is_public} for one in own}
        keys = {"device": self._spec.device, "columns": columns, "protection": {"person": False}}
        return self._fitted(FitSpec.parse(keys), {ROWS: rows}, None)

    def _fitted(self, spec: FitSpec, tables: Tables, decided: DatasetDecisions | None) -> Engine:
        seed = derive_seed(self._spec.seed, "audit", self._done)
        model = Engine(spec.model_copy(update={"seed": seed}))
        model.fit(tables, decisions=decided, on_progress=lambda now: self._report(now.fraction))
        self._report(1.0)
        self._done += 1
        return model

    def _report(self, fraction: float) -> None:
        if self._heard:
            self._heard(Progress((self._done + fraction) / self._count, self._done + 1))


def _shuffled(families: dict[str, np.ndarray], root: str, seed: int) -> dict[str, np.ndarray]:
    """Each row's person, numbered afresh at random. A row that belongs to no root, such as one of
    the staff, goes with a random one."""
    rng, roots = derive_rng(seed, "audit"), np.unique(families[root])
    shuffled = rng.permutation(len(roots))
    numbers = rng.integers(
        len(roots), size=max(own.max(initial=0) for own in families.values()) + 1
    )
    numbers[roots] = shuffled
    return {name: numbers[own] for name, own in families.items()}


def _learned(decisions: DatasetDecisions) -> dict[str, list[str]]:
    """The learned columns of the root and of each table that it owns."""
    found = {
        name: [t.name for t in decisions.tables[name].released if not t.fake and t.name != FILLER]
        for name in decisions.graph.tree(decisions.graph.root)
    }
    if not any(found.values()):
        raise InputError("Every column is made up or dropped, so there is nothing to audit.")
    return {name: columns for name, columns in found.items() if columns}


def _row_scores(
    name: str, samples: Sequence[Dataset], judged: Dataset, fits: _Fits
) -> list[np.ndarray]:
    """The three attacks' scores for the judged rows of one table."""
    sides, size = (*samples, judged), min(len(one.tables[name]) for one in samples)
    if not size or not len(judged.tables[name]):
        return [np.zeros(len(judged.tables[name]))] * 3
    *drawn, rows = (_columns(one, name, fits.decisions) for one in sides)
    *wide, wide_rows = (_with_context(one, name, fits.decisions) for one in sides)
    return [
        _ratio([fits.copy(name, one) for one in drawn], rows),
        crowding([one[:size] for one in drawn], rows),
        nearness([one[:size] for one in wide], wide_rows),
    ]


def _columns(dataset: Dataset, name: str, decisions: DatasetDecisions) -> pa.Table:
    return decisions.tables[name].typed(dataset.tables[name]).select(_learned(decisions)[name])


def _with_context(dataset: Dataset, name: str, decisions: DatasetDecisions) -> pa.Table:
    """Each row beside the row before it and its parent, in which a copied family shows."""
    own, owners = _columns(dataset, name, decisions), dataset.owners[name]
    columns = own.columns
    if owner := dataset.graph.owner(name):
        before = np.where(places(owners) > 0, np.arange(len(own)) - 1, -1)
        columns += [taken_rows(column, before) for column in own.columns]
        if owner in _learned(decisions):
            above = _columns(dataset, owner, decisions)
            columns += [taken_rows(column, owners) for column in above.columns]
    return pa.table(columns, names=list(map(str, range(len(columns)))))


def _ratio(models: Sequence[Engine], rows: pa.Table) -> np.ndarray:
    """The logarithm of each row's likelihood under the first model over that under the second."""
    return models[0].log_prob({ROWS: rows}) - models[1].log_prob({ROWS: rows})


def _attack(members: np.ndarray, outsiders: np.ndarray) -> Attack:
    area = auc(members, outsiders)
    assert area.interval
    is_member = np.repeat([True, False], [len(members), len(outsiders)])
    found = true_positives(np.append(members, outsiders), is_member)
    return Attack(auc=area.value, interval=area.interval, found=found.value)
