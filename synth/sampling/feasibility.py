"""After training, give up the constraints that the model breaks too often to draw around."""

import logging

import numpy as np

from synth.columns.values import Frame
from synth.constraints.exclusions import Exclusions
from synth.constraints.plan import Plan
from synth.fitted.transformer import Transformer
from synth.sampling.repair import repaired
from synth.sampling.request import Stratum
from synth.sampling.sampler import Sampler

TRIAL_ROWS = 2048
MIN_PASSING_SHARE = 0.1
# Rows that no swap repairs are drawn again, which shifts each column's shares by up to this much.
MAX_UNREPAIRED_SHARE = 0.03

log = logging.getLogger(__name__)


def feasible_plan(sampler: Sampler, rng: np.random.Generator) -> Plan:
    plan = sampler.transformer.plan
    if not plan.constraints and not plan.exclusions.pairs:
        return plan
    frame, is_valid = sampler.propose(TRIAL_ROWS, Stratum(), rng)
    plan = _with_kept_constraints(plan, frame, is_valid)
    is_valid = np.logical_and.reduce([is_valid, *plan.passes(frame)])
    transformer = sampler.transformer.model_copy(update={"plan": plan})
    exclusions = _kept_exclusions(transformer, frame, is_valid, rng)
    return plan.model_copy(update={"exclusions": exclusions})


def _with_kept_constraints(plan: Plan, frame: Frame, is_valid: np.ndarray) -> Plan:
    if not plan.constraints:
        return plan
    passed, required = np.split(np.stack(plan.passes(frame)), [len(plan.constraints)])
    passed = passed[:, is_valid & required.all(0)]
    kept = _passable(passed, MIN_PASSING_SHARE)
    for at, constraint in enumerate(plan.constraints):
        if at not in kept:
            log.warning("Too few drawn rows have %s, so it is not kept.", constraint.words())
    return plan.model_copy(update={"constraints": [plan.constraints[at] for at in kept]})


def _kept_exclusions(
    transformer: Transformer, frame: Frame, is_valid: np.ndarray, rng: np.random.Generator
) -> Exclusions:
    exclusions = transformer.plan.exclusions
    if not exclusions.pairs:
        return exclusions
    frame, _ = repaired(transformer, frame, is_valid, rng)
    passed = ~np.stack(list(exclusions.violations(frame).values()))[:, is_valid]
    kept = _passable(passed, 1 - MAX_UNREPAIRED_SHARE)
    if lost := len(exclusions.pairs) - len(kept):
        log.warning(
            "In %d pairs of columns, the model too often draws values together that never occur "
            "together in the source, so it is left to do so.",
            lost,
        )
    return exclusions.only([exclusions.pairs[at] for at in kept])


def _passable(passed: np.ndarray, least_share: float) -> list[int]:
    """Of (tests, rows), the most lenient tests, as many as that share of rows pass together."""
    order = np.argsort(-passed.sum(1), kind="stable")
    passing = np.logical_and.accumulate(passed[order]).sum(1)
    return sorted(order[passing >= least_share * passed.shape[1]].tolist())
