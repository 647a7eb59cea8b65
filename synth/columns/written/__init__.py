"""Dates, times and amounts as people write them: read, written back, and told apart."""
