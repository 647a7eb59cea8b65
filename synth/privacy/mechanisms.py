"""All that is asked of OpenDP. It draws the noise, from the system's entropy, and states costs."""

import importlib
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from synth.errors import InputError

# A scale is this much wider than exact, so that OpenDP's upward rounding stays within a budget.
_MARGIN = 1 + 1e-9
# OpenDP cannot tell a smaller chance from none.
_MAX_DEVIATIONS = 9
_features_lock = threading.RLock()


@dataclass(frozen=True)
class Mechanism:
    """An OpenDP measurement, and how far one person can move its input, in its own metric."""

    measurement: Any
    sensitivity: Any
    scale: float
    priced_as: Any = None
    """The measurement whose stated cost bounds this one's, where its own is too low."""

    @property
    def cost(self) -> tuple[float, float]:
        """Its rho, and the delta that its threshold spends."""
        cost = (self.priced_as or self.measurement).map(self.sensitivity)
        return cost if isinstance(cost, tuple) else (cost, 0.0)


def gaussian(rho: float, rows: int) -> Mechanism:
    """For a list of counts, to which one person adds `rows` in all."""
    scale = _MARGIN * rows / math.sqrt(2 * rho)
    with _opendp() as dp:
        space = _whole_numbers(dp), dp.metrics.l2_distance(T="f64")
        return Mechanism(dp.measurements.make_gaussian(*space, scale), float(rows), scale)


def laplace(rho: float, rows: int) -> Mechanism:
    """For the same lists as `gaussian`. At epsilon = rows / scale it costs epsilon^2 / 2."""
    scale = _MARGIN * rows / math.sqrt(2 * rho)
    with _opendp() as dp:
        space = _whole_numbers(dp), dp.metrics.l1_distance(T="i64")
        pure = dp.measurements.make_laplace(*space, scale)
        return Mechanism(dp.combinators.make_pureDP_to_zCDP(pure), rows, scale)


def gaussian_threshold(rho: float, delta: float, rows: int) -> Mechanism:
    """For counts by key, where the keys are secret too: only those with high counts come out."""
    scale = _MARGIN * rows / math.sqrt(2 * rho)
    with _opendp() as dp:
        counts = dp.domains.map_domain(dp.domains.atom_domain(T=str), _whole_number(dp))
        metric = dp.metrics.l02inf_distance(dp.metrics.absolute_distance(T="f64"))

        def at(threshold: int) -> Mechanism:
            # OpenDP 0.16 tells a count that equals the threshold, but states the delta of those
            # above it (opendp/opendp#2922). Counts are whole, so one step down states it in full.
            made, lower = (
                dp.measurements.make_gaussian_threshold(counts, metric, scale, one)
                for one in (threshold, threshold - 1)
            )
            return Mechanism(made, (rows, float(rows), float(rows)), scale, priced_as=lower)

        bounds = rows + 2, rows + 3 + math.ceil(_MAX_DEVIATIONS * scale)
        if at(bounds[1]).cost[1] > delta:
            raise InputError("protection.delta is too small to share among so many columns.")
        if at(bounds[0]).cost[1] <= delta:
            return at(bounds[0])
        return at(dp.mod.binary_search(lambda one: at(one).cost[1] <= delta, bounds, T=int))


def noisy_max(rho: float, sensitivity: int) -> Mechanism:
    """For a list of scores, each of which one person moves by `sensitivity` at most."""
    scale = _MARGIN * sensitivity / math.sqrt(2 * rho)
    with _opendp() as dp:
        space = _whole_numbers(dp), dp.metrics.linf_distance(T="i64")
        measure = dp.measures.zero_concentrated_divergence()
        return Mechanism(dp.measurements.make_noisy_max(*space, measure, scale), sensitivity, scale)


def epsilon_of(rho: float, threshold_delta: float, delta: float) -> float:
    """What a total cost comes to at `delta`, of which the thresholds have spent a part."""
    if threshold_delta >= delta:
        return math.inf
    if not rho:
        return 0.0
    # OpenDP converts measurements, not numbers, so one of the same cost stands for them all.
    stand_in = gaussian(rho * _MARGIN**3, 1)
    with _opendp() as dp:
        curve = dp.combinators.make_zCDP_to_approxDP(stand_in.measurement)
        fixed = dp.combinators.make_fix_delta(curve, delta - threshold_delta)
    return float(fixed.map(stand_in.sensitivity)[0])


def rho_of(epsilon: float, threshold_delta: float, delta: float) -> float:
    """The largest cost that comes to no more than `epsilon`."""

    def is_within(rho: float) -> bool:
        return epsilon_of(rho, threshold_delta, delta) <= epsilon

    with _opendp() as dp:
        return float(dp.mod.binary_search(is_within, (1e-9, float(epsilon)), T=float))


@contextmanager
def _opendp() -> Iterator[ModuleType]:
    """OpenDP, with the feature flag that its mechanisms need on for this block alone."""
    try:
        for part in ("combinators", "domains", "measurements", "measures", "metrics", "mod"):
            importlib.import_module(f"opendp.{part}")
    except ImportError:
        raise InputError(
            "Differential privacy needs OpenDP. Run: pip install 'prefect-synth[private]'"
        ) from None
    dp = importlib.import_module("opendp")
    with _features_lock:
        was_on = "contrib" in dp.mod.GLOBAL_FEATURES
        dp.mod.enable_features("contrib")
        try:
            yield dp
        finally:
            if not was_on:
                dp.mod.disable_features("contrib")


def _whole_number(dp: ModuleType) -> Any:
    return dp.domains.atom_domain(T="i64")


def _whole_numbers(dp: ModuleType) -> Any:
    return dp.domains.vector_domain(_whole_number(dp))
