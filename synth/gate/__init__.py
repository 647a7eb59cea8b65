"""Scores and a policy make a verdict, and only a pass makes the approval that publishing takes."""

from synth.gate.approval import Approved, approve
from synth.gate.checks import Check
from synth.gate.judging import judge
from synth.gate.verdict import Finding, Verdict

__all__ = ["Approved", "Check", "Finding", "Verdict", "approve", "judge"]
