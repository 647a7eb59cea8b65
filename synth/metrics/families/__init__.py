"""Scores across rows and tables."""
