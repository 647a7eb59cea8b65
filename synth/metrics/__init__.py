"""Scores of a synthetic table, each beside the same figure for real rows."""
