"""The three Gaussian oracles: grid, gridr and ring."""

import itertools
import warnings
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from synth.seeds import derive_rng

VARIANCE = 0.05


@dataclass(frozen=True)
class Mixture:
    """Equal Gaussians at `means` (modes, 2). The papers refit `components` diagonal ones."""

    means: np.ndarray
    components: int

    def sample(self, rows: int, rng: np.random.Generator) -> pa.Table:
        x, y = rng.normal(rng.choice(self.means, rows), VARIANCE**0.5).T
        return pa.table({"x": x, "y": y})

    def fitness(self, synthetic: pa.Table, test: pa.Table, seed: int) -> dict[str, float]:
        """As in the papers, the oracle of Lsyn is a mixture fitted on the test rows."""
        fake, real = points_of(synthetic), points_of(test)
        return {
            "lsyn": self._fit(real, seed).score(fake),
            "ltest": self._fit(fake, seed).score(real),
        }

    def _fit(self, points: np.ndarray, seed: int) -> GaussianMixture:
        mixture = GaussianMixture(self.components, covariance_type="diag", random_state=seed)
        with warnings.catch_warnings():
            # Collapsed rows may hold fewer distinct points than there are components.
            warnings.simplefilter("ignore", ConvergenceWarning)
            return mixture.fit(points)


def points_of(table: pa.Table) -> np.ndarray:
    return np.column_stack([table["x"], table["y"]])


_GRID = np.array(list(itertools.product(range(-4, 5, 2), repeat=2)), dtype=float)
_ANGLES = np.arange(8) * np.pi / 4

MIXTURES = {
    "grid": Mixture(_GRID, 30),
    "gridr": Mixture(_GRID + derive_rng(0, "gridr").uniform(-0.5, 0.5, _GRID.shape), 30),
    "ring": Mixture(np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]), 10),
}
