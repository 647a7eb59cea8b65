"""Scores and a policy make a verdict, and only a pass makes the approval that publishing takes."""

from synth.gate.approval import Approved, Unsigned, approve, approve_sample
from synth.gate.check import Check, Direction, State
from synth.gate.judging import judge, judge_sample
from synth.gate.questions import Question, Topic
from synth.gate.verdict import Verdict

__all__ = [
    "Approved",
    "Check",
    "Direction",
    "Question",
    "State",
    "Topic",
    "Unsigned",
    "Verdict",
    "approve",
    "approve_sample",
    "judge",
    "judge_sample",
]
