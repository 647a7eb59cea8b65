"""Scores of related tables."""
