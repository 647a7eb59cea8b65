"""Builds a transformer from the answers of a `Statistics`. Nothing here sees a real cell."""
