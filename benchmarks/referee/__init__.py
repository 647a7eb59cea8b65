"""Scores for synthetic tables and databases that share no code with the product."""
