"""The public models, and their folders."""

from synth.synthesizer.table import Synthesizer

__all__ = ["Synthesizer"]
