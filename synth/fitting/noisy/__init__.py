"""Fitting under differential privacy. Real rows reach what is built here only through a `Curator`.

Two things keep each query within its stated cost, and every change here must keep both:
a row's cell in a query depends on that row and on public things alone, and no branch, error or
stored value depends on a row but through a noisy answer.
"""
