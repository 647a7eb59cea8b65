"""Guesses about a source: its forms, roles, people and keys."""
