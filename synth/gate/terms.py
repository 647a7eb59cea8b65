"""The terms on which rows are judged. Every check gets its limit and its state here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from synth.gate.check import Check, Direction, State
from synth.gate.questions import Question, Waiver
from synth.gate.remedies import Situation, advice
from synth.metrics.figures import Figure
from synth.spec.database import DEFAULT_MODEL, DatabaseSpec
from synth.spec.fitting import FitSpec
from synth.spec.gate import GatePolicy, Key, Setting

ROUNDING = 1e-12


@dataclass(frozen=True)
class Terms:
    policy: GatePolicy
    made_by: FitSpec | None = None
    """The spec behind the rows, if there is one."""
    table: str | None = None
    is_noisy: bool = False
    next_epsilon: float = math.inf
    """The most that the lifetime budget lets one more fit spend."""

    def setting(self, key: Key) -> Setting:
        is_default_model = self.made_by is not None and self.made_by.model == DEFAULT_MODEL
        return self.policy.setting(key, is_default_model)

    def loosened(self) -> list[Setting]:
        """It follows from the spec alone, so a private release's card may show it."""
        return [setting for setting in map(self.setting, Key) if setting.is_loosened]

    def at_most(
        self,
        question: Question,
        figure: Figure | None,
        columns: Sequence[str] = (),
        usual: float | None = None,
        **words: str,
    ) -> Check:
        """A figure in which 1 is worst passes up to chance + tolerance * (1 - chance).

        `usual` replaces the usual tolerance, which is 0 for a question with no key.
        """
        setting = self.setting(question.key) if question.key else Setting(key=None, usual=0)
        if usual is not None:
            setting = setting.model_copy(update={"usual": usual})
        limit, tolerance = None, setting.value
        if figure is not None and tolerance is not None and tolerance < 1:
            chance = figure.chance or 0.0
            limit = chance + tolerance * (1 - chance)
        return self._check(question, figure, limit, setting, columns=list(columns), **words)

    def at_least(self, question: Question, figure: Figure | None, limit: float | None) -> Check:
        assert question.key
        return self._check(question, figure, limit, self.setting(question.key), Direction.AT_LEAST)

    def missing(self, question: Question, **words: str) -> Check:
        """A score that is needed and could not be computed, which is no pass."""
        return self._made(question, state=State.FAILED, **words)

    def off(self, question: Question) -> Check:
        """For what the spec keeps from being scored at all."""
        return self._made(question, state=State.OFF)

    def _check(
        self,
        question: Question,
        figure: Figure | None,
        limit: float | None,
        setting: Setting,
        direction: Direction = Direction.AT_MOST,
        /,
        **rest: Any,
    ) -> Check:
        return self._made(
            question,
            figure=figure,
            limit=limit,
            direction=direction,
            state=_state(figure, limit, direction, setting),
            refuses=setting.own is not None or not question.waivers & self._waivers,
            **rest,
        )

    def _made(self, question: Question, **fields: Any) -> Check:
        usual: dict[str, Any] = {"check": question.value, "key": question.key}
        if fields["state"] is State.FAILED:
            situation = self.situation(fields.get("columns", ()))
            usual["remedy"] = advice(question.remedies, situation)
        return Check(question=question, table=self.table, **usual | fields)

    def situation(self, columns: Sequence[str] = ()) -> Situation | None:
        if self.made_by is None:
            return None
        spec = DatabaseSpec.taken_from(self.made_by)
        return Situation(spec, self.table, columns, self.next_epsilon)

    @property
    def _waivers(self) -> Waiver:
        waivers = Waiver.ADVICE
        if self.is_noisy:
            waivers |= Waiver.NOISE
        if self.made_by and self.made_by.model != DEFAULT_MODEL:
            waivers |= Waiver.WEAKER_MODEL
        if self.made_by and not self.made_by.relations:
            waivers |= Waiver.NO_RELATIONS
        return waivers


def _state(
    figure: Figure | None, limit: float | None, direction: Direction, setting: Setting
) -> State:
    if figure is None:
        return State.NOT_RUN
    if limit is None:
        return State.OFF if setting.is_loosened else State.NOT_RUN
    beyond = figure.value - limit if direction is Direction.AT_MOST else limit - figure.value
    if beyond > ROUNDING:
        return State.FAILED
    return State.LOOSENED if setting.is_loosened else State.PASSED
