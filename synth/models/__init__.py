"""Generative models of encoded rows. They see tensors, never tables."""
