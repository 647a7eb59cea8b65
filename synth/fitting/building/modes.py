"""Fit the variational Gaussian mixture of mode-specific normalisation (Xu et al., 2019)."""

import warnings

import numpy as np

from synth.columns.values import ANY
from synth.encoding.histogram import Histogram
from synth.encoding.modes import DEVIATIONS, MAX_ALPHA, ModeEncoder, unit_scaled
from synth.fitting.statistics import PartStatistics
from synth.spec.settings import ModeSettings

COMPONENTS = 10
MIN_WEIGHT = 0.005
MIN_SPIKE_SHARE = 0.03


def build_modes(
    statistics: PartStatistics, key: str, settings: ModeSettings, rng: np.random.Generator
) -> ModeEncoder | None:
    """None if, without its exact modes, the column has too few values for a mixture."""
    histogram = statistics.parts[key].histogram
    spikes = _spikes(histogram) if settings.exact_modes else np.zeros(0, int)
    exact_cells = np.append(spikes, np.arange(histogram.first_state, len(histogram.counts)))
    if len(set(ends := histogram.ends(without=spikes))) < 2:
        return None
    smooth = statistics.shuffled_cells(key, skipped=exact_cells)
    if not len(smooth):
        return None
    if settings.modes:
        # Each value is drawn afresh from its cell, or a lone one could become a mode's mean.
        drawn = histogram.draw(smooth[: settings.mixture_rows], rng, ANY)
        scaled = unit_scaled(drawn.numbers, *ends)
        weights, means, deviations = _fit_mixture(scaled, int(rng.integers(2**31)))
    else:
        weights, means, deviations = _min_max()
    return ModeEncoder(
        histogram=histogram,
        exact_cells=exact_cells,
        bounds=np.array(ends, dtype=object),
        weights=weights,
        means=means,
        deviations=deviations,
        counts=np.append(weights * len(smooth), histogram.counts[exact_cells]),
    )


def _spikes(histogram: Histogram) -> np.ndarray:
    """The cells of frequent values, and of a first or last value that may be a sentinel."""
    counts = histogram.counts[: len(histogram.exact)]
    centres = histogram.centres[: histogram.first_state]
    is_outer = np.isin(centres[: len(counts)], [centres.min(), centres.max()])
    return np.flatnonzero(is_outer | (counts >= MIN_SPIKE_SHARE * histogram.counts.sum()))


def _min_max() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One mode whose outermost alphas are the ends of the range, so that a tanh can reach them."""
    return np.ones(1), np.full(1, 0.5), np.full(1, 0.5 / (DEVIATIONS * MAX_ALPHA))


def _fit_mixture(scaled: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    # Imported here because it takes a second, and sampling has no use for it.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import BayesianGaussianMixture

    spread = scaled.std()
    if not spread:
        return np.ones(1), scaled[:1], np.full(1, 1e-6)
    mixture = BayesianGaussianMixture(
        n_components=min(COMPONENTS, len(np.unique(scaled))),
        covariance_type="spherical",
        weight_concentration_prior_type="dirichlet_process",
        weight_concentration_prior=0.001,
        random_state=seed,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        mixture.fit(scaled[:, None] / spread)
    kept = mixture.weights_ > MIN_WEIGHT
    weights = mixture.weights_[kept] / mixture.weights_[kept].sum()
    return weights, mixture.means_[kept, 0] * spread, np.sqrt(mixture.covariances_[kept]) * spread
