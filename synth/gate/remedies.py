"""What can be done about a failed check. A step is offered only if it would change this run."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from synth.errors import InputError
from synth.spec.autoregressive import BEST_QUALITY, AutoregressiveSettings
from synth.spec.database import DEFAULT_MODEL, DatabaseSpec, RelatedTable
from synth.spec.gans import NetworkSettings

SHORT_TRAINING = 50
"""Epochs, of the 300 or so for which a GAN usually trains."""
NO_BUDGET = (
    "The lifetime budget has no room for another fit at this epsilon. A higher `lifetime_epsilon`, "
    "which protects less, makes room."
)


@dataclass(frozen=True)
class Step:
    """`keys` are laid over the spec, where None takes one out, and `column` over the check's first
    column. A step with neither is one that only the user can work out."""

    words: str
    keys: Mapping[str, Any] = field(default_factory=dict)
    column: Mapping[str, Any] = field(default_factory=dict)
    is_general: bool = False
    """It does not depend on the model, so it is also offered for another tool's rows."""


@dataclass(frozen=True)
class Situation:
    spec: DatabaseSpec
    table: str | None = None
    columns: Sequence[str] = ()
    next_epsilon: float = math.inf
    """The most that one more fit may spend."""

    def after(self, step: Step) -> DatabaseSpec | None:
        """The spec once the step is followed; None if there can be no such spec."""
        keys = step.keys
        if step.column:
            if self._relied_on(step).intersection(self.columns[:1]):
                return None
            keys = {"columns": dict.fromkeys(self.columns[:1], step.column)}
            keys = {"tables": {self.table: keys}} if self.spec.tables else keys
            if self.spec.tables and self.table not in self.spec.tables:
                return None
        try:
            return DatabaseSpec.parse(_laid_over(self.spec.model_dump(exclude_defaults=True), keys))
        except InputError:
            return None

    def _relied_on(self, step: Step) -> set[str | None]:
        """The columns that the rest of the spec needs as they are. Only a run would refuse them."""
        spec = self.spec
        table = spec.tables.get(self.table or "", RelatedTable(rules=spec.rules))
        of, order = (spec.history.of, spec.history.order) if spec.history else (None, table.order)
        if step.column.get("public"):
            return {*table.key, of, *spec.protection.person_columns}
        ruled = (name for rule in table.rules for name in rule.names)
        target = spec.target and spec.target.removeprefix(f"{self.table}.")
        return {*table.key, of, order, target, *ruled}

    def allows(self, step: Step) -> bool:
        if not (step.keys or step.column):
            return True
        changed = self.after(step)
        return changed is not None and changed.model_dump() != self.spec.model_dump()

    @property
    def is_out_of_budget(self) -> bool:
        return self.next_epsilon < (self.spec.protection.epsilon or 0)


Remedy = Step | Callable[[Situation], Step | None]


def offered(remedies: Sequence[Remedy], situation: Situation) -> list[Step]:
    steps = (one if isinstance(one, Step) else one(situation) for one in remedies)
    possible = [step for step in steps if step and situation.allows(step)]
    return [step for step in possible if step.is_general or not situation.is_out_of_budget]


def advice(remedies: Sequence[Remedy], situation: Situation | None) -> str:
    """With no situation the rows are another tool's, which no key of a spec can change."""
    general = [one for one in remedies if isinstance(one, Step) and one.is_general]
    is_of_the_model = len(general) < len(remedies)
    steps = (
        offered(remedies, situation) if situation else [ANOTHER_TOOL] * is_of_the_model + general
    )
    words = ". Or ".join(step.words for step in steps)
    sentences = [f"{words[0].upper()}{words[1:]}."] if words else []
    if situation and situation.is_out_of_budget and is_of_the_model:
        sentences.append(NO_BUDGET)
    return " ".join(sentences)


def _laid_over(given: Mapping[Any, Any], keys: Mapping[Any, Any]) -> dict[Any, Any]:
    laid = {
        key: _laid_over(given.get(key) or {}, own) if isinstance(own, Mapping) else own
        for key, own in keys.items()
    }
    return {key: own for key, own in {**given, **laid}.items() if own is not None}


def _default_model(at: Situation) -> Step | None:
    if at.spec.model == DEFAULT_MODEL:
        return None
    keys = {"model": DEFAULT_MODEL, "preset": None, "options": None}
    return Step(f"use the default model, `{DEFAULT_MODEL}`, with its own options", keys)


def _more_effort(at: Situation) -> Step | None:
    """Raising a ceiling that training never reached changes nothing, so it never stands alone."""
    spec = at.spec
    if not isinstance(settings := spec.settings, AutoregressiveSettings):
        return None
    keys: dict[str, Any] = {"epochs": None, "max_minutes": None, "options": {"steps": None}}
    if spec.quality == "best" or "members" in spec.options:
        keys["options"]["members"] = members = max(2 * settings.members, BEST_QUALITY["members"])
        words = f"set `options: {{members: {members}}}`, which trains more networks"
    else:
        keys["quality"], words = "best", "set `quality: best`, which takes longer"
    ceilings = {"epochs": spec.epochs, "max_minutes": spec.max_minutes, "steps": settings.steps}
    if names := " and ".join(f"`{name}`" for name, own in ceilings.items() if own):
        words = f"take out {names}, which can cut training short, and {words}"
    return Step(words, keys)


def _more_epsilon(at: Situation) -> Step | None:
    if not (epsilon := at.spec.protection.epsilon):
        return None
    more = min(2 * epsilon, at.next_epsilon)
    words = f"raise `epsilon` to {more:g}, which adds less noise and protects less"
    return Step(words, {"protection": {"epsilon": more}})


def _less_training(at: Situation) -> Step | None:
    settings = at.spec.settings
    if isinstance(settings, AutoregressiveSettings):
        gap = settings.max_gap / 10
        words = f"set `options: {{max_gap: {gap:g}}}`, so that less is learned by heart"
        return Step(words, {"options": {"max_gap": gap}})
    if isinstance(settings, NetworkSettings):
        epochs = at.spec.epochs // 2 if at.spec.epochs else SHORT_TRAINING
        return Step(f"train less, with `epochs: {epochs}`", {"epochs": epochs})
    return None


def _more_protection(at: Situation) -> Step:
    protection = at.spec.protection
    if protection.epsilon:
        less = protection.epsilon / 2
        return Step(f"lower `epsilon` to {less:g}", {"protection": {"epsilon": less}})
    more = max(2 * protection.min_rows, type(protection)().min_rows)
    words = f"if some values are rare, raise `protection.min_rows` to {more}"
    return Step(words, {"protection": {"min_rows": more}})


def _relations_on(at: Situation) -> Step | None:
    """Under epsilon none is searched for, whatever the key says."""
    step = Step("set `relations: true`", {"relations": True})
    return None if at.spec.protection.epsilon else step


def _name_the_person(at: Situation) -> Step | None:
    is_known = at.spec.is_related or at.spec.protection.person_columns
    return None if is_known else Step("name the column that tells whose row it is, with --person")


def _public_table(at: Situation) -> Step:
    words = "if the table is no secret, list it under `public`"
    return Step(words, {"public": list(dict.fromkeys([*at.spec.public, at.table]))})


def _role(role: str, words: str) -> Step:
    return Step(words, column={"role": role, "fake": None, "public": None})


ANOTHER_TOOL = Step("mend that in the tool that made the rows")
PUBLIC = Step(
    "if the column's values are no secret, mark it `public: true`",
    column={"public": True},
    is_general=True,
)
DROP = _role("drop", "give the column the role `drop`")
BLANK = Step("if the column is text, make it `blank`", column={"role": "text", "fake": "blank"})
FAKE = Step("give the column another `fake`")

CLOSER: tuple[Remedy, ...] = (_default_model, _more_effort, _more_epsilon)
FURTHER: tuple[Remedy, ...] = (_more_protection, _less_training, _default_model)
ONE_PERSON: tuple[Remedy, ...] = (_name_the_person, _more_protection)
FEWER_COLUMNS = (_role("drop", "give the first of these columns the role `drop`"), *FURTHER)
AS_KEY = (_role("key", "if they are ids, give the column the role `key`"), DROP)
AS_TEXT = (_role("text", "unless it holds times, make it up with the role `text`"), DROP, PUBLIC)
AS_JSON = (_role("json", "give the column the role `json`"), DROP)
OTHER_FAKE = (FAKE, DROP)
OTHER_FORM = (*OTHER_FAKE, PUBLIC)
KEEP_RELATION = (_relations_on, Step("state the relation under `rules`"), *CLOSER)
KEEP_LINK = (_relations_on, *CLOSER)
OWN_FAULT = (Step("report this as a fault of prefect-synth, whose rows must keep it"),)
PUBLIC_TABLE = (_public_table, *CLOSER)


def by_hand(words: str) -> tuple[Remedy, ...]:
    """For what lies in the source or the command, and is the same for any tool's rows."""
    return (Step(words, is_general=True),)
