"""What to do about carried rows that the gate would refuse."""

import logging
from collections.abc import Collection
from enum import Enum, auto

from prefect_synth.tasks.runtime.stage import stage
from prefect_synth.tasks.stages.recall_series import say_drawn_anew
from synth.gate import Check, Question, Verdict
from synth.gate.checks import OF_ADDED_ROWS

log = logging.getLogger("synth.release")
RENEWED = (0.0, 0.25, 0.5)
"""The further share of the carried rows that each try retires."""


class Remedy(Enum):
    NONE = auto()
    """They pass, or they fail for a reason that no other rows would mend."""
    RETIRE_MORE = auto()
    DRAW_ANEW = auto()


@stage("review the carried rows")
def review_carried(verdict: Verdict, renewed: float, remade: Collection[str] = ()) -> Remedy:
    """The checks of the `remade` tables read carried rows too."""
    of_learned = [check for check in verdict.failures if check.table not in remade]
    if verdict.passed or any(map(_is_of_todays_model, of_learned)):
        return Remedy.NONE
    failed = verdict.failures[0].subject
    # A list of removed rows would publish the unsafe ones again.
    if leaks := [check for check in verdict.failures if check.question.topic.is_leak]:
        say_drawn_anew(f"the carried rows now fail a leak check ({leaks[0].subject})")
        return Remedy.DRAW_ANEW
    if renewed == RENEWED[-1]:
        say_drawn_anew(f"with {renewed:.0%} more retired, the rows still fail a check ({failed})")
        return Remedy.DRAW_ANEW
    log.info("The carried rows fail a check (%s), so more of them are retired.", failed)
    return Remedy.RETIRE_MORE


def _is_of_todays_model(check: Check) -> bool:
    """Drawing again until a model that leaks is lucky would defeat the gate."""
    return check.question in {*OF_ADDED_ROWS, Question.AUDIT}
