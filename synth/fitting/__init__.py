"""Measure real rows, protected, and build encoders, fakers and constraints from the measures."""
