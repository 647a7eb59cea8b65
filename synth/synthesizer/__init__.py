"""The engine, its model folder, and its two public faces."""

from synth.synthesizer.public import DatabaseSynthesizer, Synthesizer

__all__ = ["DatabaseSynthesizer", "Synthesizer"]
