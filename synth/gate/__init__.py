"""Scores and a policy make a verdict, and only a pass makes the approval that publishing takes."""

from synth.gate.approval import Approved, approve
from synth.gate.judging import judge, thresholds
from synth.gate.verdict import Finding, Verdict

__all__ = ["Approved", "Finding", "Verdict", "approve", "judge", "thresholds"]
