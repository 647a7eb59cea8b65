"""What rows are good for and weak at, by their own scores. It holds names and scores alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from synth.columns.roles import Treatment
from synth.columns.writers import min_writers
from synth.fitting.decisions import DatasetDecisions
from synth.gate import Check, Question, State, Verdict
from synth.gate.verdict import Group
from synth.metrics.figures import ColumnScore, Figure, PairScore
from synth.metrics.scores import Scorecard
from synth.release.reports.origins import internal_columns, with_stand_ins
from synth.release.reports.pages import METRIC_NAMES, figure, percent
from synth.spec.columns import Fake, Role

WEAK_SHAPE = 0.03
"""A column is named as weak if its error is this far past sampling noise."""
WEAK_PAIR = 0.1
"""So is a pair whose Cramer's V is this much further off than noise."""
WEAK_EFFICACY = 0.05
WEAK_DEPENDENCE = 0.2
DETECTABLE = 0.7
IMPOSSIBLE = {Question.BROKEN_RELATION, Question.BROKEN_LINK, Question.BROKEN_RULE}
_ACROSS_ROWS = {
    "Counts of rows, and steps in time": (
        {Question.LINK_SHAPE, Question.SECOND_PARENT},
        WEAK_SHAPE,
    ),
    "How a row follows its parent, or the row before": (
        {Question.LINK_DEPENDENCE},
        WEAK_DEPENDENCE,
    ),
}


class Use(NamedTuple):
    """`names` are listed after the words."""

    is_good: bool
    title: str
    words: str
    names: Sequence[str] = ()


def uses(decisions: DatasetDecisions, scores: Scorecard, verdict: Verdict) -> list[Use]:
    """Of several tables, the worst one's figure stands."""
    found = _Scored(decisions, scores, verdict)
    parts = (found.faults, found.shapes, found.dependence, found.links, found.models, found.texts)
    return [use for part in parts for use in part()]


def column_errors(decisions: DatasetDecisions, scores: Scorecard) -> dict[str, float]:
    """Of the learned columns, each named TABLE.COLUMN in a database."""
    columns = _Scored(decisions, scores, Verdict()).columns
    return {name: column.shape.value for name, column in columns.items()}


@dataclass(frozen=True)
class _Scored:
    decisions: DatasetDecisions
    scores: Scorecard
    verdict: Verdict

    def named(self, table: str | None, column: str) -> str:
        return f"{table}.{column}" if self.decisions.spec.tables else column

    def shown(self, table: str | None, column: str) -> bool:
        return table is None or column not in internal_columns(self.decisions, table)

    @cached_property
    def columns(self) -> dict[str, ColumnScore]:
        return {
            self.named(table, one.name): one
            for table, card in self.scores.by_table.items()
            for one in card.columns
            if one.role.is_modelled and self.shown(table, one.name)
        }

    @property
    def worst(self) -> str:
        return "" if self.decisions.is_flat else " in the worst table"

    def figures(self, name: str) -> list[Figure]:
        cards = self.scores.by_table.values()
        return list(filter(None, (getattr(c.fidelity, name) for c in cards if c.fidelity)))

    def faults(self) -> Iterator[Use]:
        """Also what a loosened limit let through."""
        results = self.verdict.results
        beyond = [c for c in results if c.state in (State.LOOSENED, State.OFF) and _is_off(c)]
        found = [c for c in results if c.has_failed or c in beyond]
        if impossible := [check for check in found if check.question in IMPOSSIBLE]:
            words = "Some rows break what holds in the real ones, in"
            yield Use(False, "Impossible rows", words, self.places(impossible))
        if others := [c for c in found if c.kind == "quality" and c.question not in IMPOSSIBLE]:
            yield Use(False, "Known faults", f"The checks found {Group('', others).subjects}.")

    def places(self, checks: Sequence[Check]) -> list[str]:
        names = (
            " \N{MULTIPLICATION SIGN} ".join(self.named(c.table, one) for one in c.columns)
            or c.table
            for c in checks
        )
        return list(dict.fromkeys(filter(None, names)))

    def shapes(self) -> Iterator[Use]:
        errors = {name: one.shape.value for name, one in self.columns.items() if _is_weak(one)}
        if len(errors) < len(self.columns) / 2 and (shape := _worst(self.figures("shape"))):
            words = (
                f"The mean error{self.worst} is {percent(shape.value)}, "
                f"where held-out rows have {percent(shape.real)}."
            )
            title = "The distribution of a column" + " at these shares" * bool(self.scores.thinned)
            yield Use(True, title, words)
        if errors:
            names = sorted(errors, key=lambda name: -errors[name])
            listed = [f"{name} ({percent(errors[name])} off)" for name in names]
            yield Use(False, "The distribution of some columns", "These are furthest off:", listed)

    def dependence(self) -> Iterator[Use]:
        if lost := _worst(self.figures("lost_dependence")):
            words = (
                f"Overall, the dependence between pairs{self.worst} is "
                f"{percent(1 - lost.value)} as strong as in held-out rows."
            )
            yield Use(lost.value <= WEAK_DEPENDENCE, "Exploring how columns relate", words)
        pairs = [
            (_weakness(pair, card), self.named(table, pair.left), self.named(table, pair.right))
            for table, card in self.scores.by_table.items()
            for pair in card.pairs
        ]
        weak = [(left, right) for gap, left, right in sorted(pairs, reverse=True) if gap > 0]
        if weak:
            names = [" \N{MULTIPLICATION SIGN} ".join(pair) for pair in weak]
            yield Use(False, "The links between some columns", "These are furthest off:", names)

    def links(self) -> Iterator[Use]:
        results = [check for check in self.verdict.results if check.figure]
        keys = [check for check in results if check.question is Question.BROKEN_KEYS]
        if self.decisions.spec.tables and keys and not any(check.value for check in keys):
            words = "In the synthetic tables no key repeats, and no foreign key points at nothing."
            yield Use(True, "Joins between these tables", words)
        for title, (questions, most) in _ACROSS_ROWS.items():
            own = [check for check in results if check.question in questions]
            if weak := [check for check in own if check.tolerance_needed > most]:
                yield Use(False, title, f"These are off: {Group('', weak).subjects}.")
            elif own:
                worst = max(check.value or 0.0 for check in own)
                words = f"These are at most {percent(worst)} off"
                is_noise = worst > most and all(one.tolerance_needed <= 0 for one in own)
                yield Use(True, title, words + ", which sampling noise explains" * is_noise + ".")

    def models(self) -> Iterator[Use]:
        cards = self.scores.by_table.values()
        if efficacy := next((card.efficacy for card in cards if card.efficacy), None):
            mean = efficacy.mean
            words = (
                f"Their {METRIC_NAMES[efficacy.metric]} is {figure(mean.value)} on real data, "
                f"against {figure(mean.real)} when trained on real rows."
            )
            has_failed = any(c.question is Question.EFFICACY for c in self.verdict.failures)
            title = f"Training models to predict {efficacy.target}"
            yield Use(_predicts(mean) and not has_failed, title, words)
        whole = [self.scores.fidelity.detection] if self.scores.fidelity else []
        if (told := _worst([*whole, *self.figures("detection")])) and told.value > DETECTABLE:
            words = f"A classifier tells these rows from real ones with AUC {figure(told.value)}."
            yield Use(False, "Fine detail", words)

    def texts(self) -> Iterator[Use]:
        fields = {
            self.named(table, one.name): one
            for table, own in self.decisions.tables.items()
            for one in own.released
            if self.shown(table, one.name)
        }
        writers = min_writers(self.decisions.spec.protection.min_rows)
        stand_ins = [
            self.named(table, name)
            for table, own in self.decisions.tables.items()
            for name in with_stand_ins(own)
        ]
        prose = (
            f"Nobody wrote this text. It is put together from words and phrases that at least "
            f"{writers} people used. Names, addresses, phone numbers, emails, ids and links in it "
            "are made up, but a name that many writers use may remain. Its columns:"
        )
        found = {
            ("Joins to other data, and look-ups", "These values are made up:"): _made_up(fields),
            ("Rare places and companies", "Made-up names stand in for them in"): stand_ins,
            ("Reading for meaning", prose): [n for n, f in fields.items() if f.role == Role.PROSE],
            ("Free text", "Too little of it is shared to learn from, so these are blank:"): [
                name for name, one in fields.items() if one.is_unshared
            ],
            ("Blank columns", "Nothing of the real values is in"): [
                n for n, one in fields.items() if one.fake == Fake.BLANK and not one.is_unshared
            ],
        }
        yield from (Use(False, *words, names) for words, names in found.items() if names)


def _made_up(fields: Mapping[str, Treatment]) -> list[str]:
    others = (None, Fake.BLANK)
    return [n for n, one in fields.items() if one.fake not in others and one.role != Role.PROSE]


def _is_off(check: Check) -> bool:
    return check.kind == "quality" and check.tolerance_needed > 0


def _worst(figures: Sequence[Figure]) -> Figure | None:
    return max(figures, key=lambda one: one.value, default=None)


def _predicts(score: Figure) -> bool:
    # Matching real rows is no use where they predict nothing either.
    return score.value >= max((score.real or 0) - WEAK_EFFICACY, WEAK_EFFICACY)


def _is_weak(column: ColumnScore) -> bool:
    return column.shape.value > (column.shape.chance or 0) + WEAK_SHAPE


def _weakness(pair: PairScore, scores: Scorecard) -> float:
    """Above 0 for a weak pair."""
    rows = scores.thinned or scores.rows
    noise = 3 / min(rows.train, rows.synthetic) ** 0.5
    return abs(pair.association - pair.real_association) - WEAK_PAIR - noise
