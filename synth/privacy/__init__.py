"""Differential privacy: OpenDP's mechanisms, and their costs in zero-concentrated terms (rho)."""
