"""Locations on any storage, locks on them, and the base of stored JSON."""
