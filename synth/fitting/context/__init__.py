"""Fit what a row is given, and what else is drawn for it: gaps, links and counts of children."""
