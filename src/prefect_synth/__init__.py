"""Scheduled, checked releases of synthetic tables, as Prefect flows."""
