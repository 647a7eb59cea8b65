"""A linear or a logistic regression, with standard errors that hold up on awkward rows."""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special
from sklearn.linear_model import LogisticRegression

from synth.columns.people import People
from synth.metrics.predictors import quiet_fits

PRIOR_VARIANCE = 2.5**2
"""Of a coefficient. It keeps a term finite that separates the classes or never varies."""
MIN_NOISE = 0.01**2
"""Of a linear outcome's variance. Where it is a formula, rounding would otherwise be an effect."""
MIN_OWN_SHARE = 0.01


class Fit(NamedTuple):
    """One of each for every term, without the intercept."""

    coefficients: np.ndarray
    errors: np.ndarray


def regress(terms: np.ndarray, outcome: np.ndarray, is_logistic: bool, people: People) -> Fit:
    """`terms` are (rows, terms). They and a linear outcome are on a scale of about 1.

    An error is the larger of the textbook's and the sandwich's. The first is too small under
    uneven noise or with many rows a person, and the second where a term separates the classes.
    """
    count = terms.shape[1]
    if len(np.unique(outcome)) < 2 or not count:
        return Fit(np.zeros(count), np.full(count, PRIOR_VARIANCE**0.5))
    design = np.column_stack([terms, np.ones(len(terms))])
    prior = np.diag([*[1 / PRIOR_VARIANCE] * count, 0])
    solution = _logistic(design, outcome) if is_logistic else _linear(design, outcome, prior)
    coefficients, information, residuals = solution
    covariance = np.linalg.inv(information + prior)
    scores = _summed_by_person(design * residuals[:, None], people)
    sandwich = covariance @ (scores.T @ scores) @ covariance
    variances = np.maximum(covariance.diagonal(), sandwich.diagonal())
    return Fit(coefficients[:-1], np.sqrt(variances[:-1]))


def independent(terms: np.ndarray) -> list[int]:
    """Those that the ones before them do not all but determine, as a statistics package keeps."""
    centred = terms - terms.mean(0)
    left = centred.T @ centred
    whole, kept = left.diagonal().copy(), []
    for j in range(len(left)):
        if left[j, j] > MIN_OWN_SHARE * whole[j] and np.ptp(terms[:, j]):
            left = left - np.outer(left[j], left[j]) / left[j, j]
            kept.append(j)
    return kept


def _logistic(design: np.ndarray, outcome: np.ndarray) -> tuple[np.ndarray, ...]:
    model = LogisticRegression(C=PRIOR_VARIANCE, solver="newton-cholesky", max_iter=30, tol=1e-6)
    with quiet_fits():
        model.fit(design[:, :-1], outcome)
    coefficients = np.append(model.coef_, model.intercept_)
    chances = special.expit(design @ coefficients)
    weighted = design * np.sqrt(chances * (1 - chances))[:, None]
    return coefficients, weighted.T @ weighted, outcome - chances


def _linear(design: np.ndarray, outcome: np.ndarray, prior: np.ndarray) -> tuple[np.ndarray, ...]:
    products = design.T @ design
    coefficients = np.linalg.solve(products + MIN_NOISE * prior, design.T @ outcome)
    residuals = outcome - design @ coefficients
    freedom = len(design) - design.shape[1]
    noise = max(MIN_NOISE, residuals @ residuals / freedom) if freedom > 0 else len(design)
    return coefficients, products / noise, residuals / noise


def _summed_by_person(scores: np.ndarray, people: People) -> np.ndarray:
    if people is None:
        return scores
    own = np.unique(people, return_inverse=True)[1]
    return sparse.csr_array((np.ones(len(own)), (own, np.arange(len(own))))) @ scores
