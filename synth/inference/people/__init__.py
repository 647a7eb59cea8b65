"""Find out from a table's structure whether one person has many rows, and which rows those are."""

from synth.inference.people.finding import Found, find_people

__all__ = ["Found", "find_people"]
