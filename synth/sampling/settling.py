"""After training, give up the constraints that the model breaks too often to draw around."""

import logging

import numpy as np

from synth.sampling.request import Stratum
from synth.sampling.sampler import Sampler
from synth.transform.relations.plan import Plan

TRIAL_ROWS = 2048
LEAST_PASSING_SHARE = 0.1

log = logging.getLogger(__name__)


def settled_plan(sampler: Sampler, rng: np.random.Generator) -> Plan:
    plan = sampler.transformer.plan
    if not plan.constraints:
        return plan
    frame, is_valid = sampler.propose(TRIAL_ROWS, Stratum(), rng)
    passed, required = np.split(np.stack(plan.passes(frame)), [len(plan.constraints)])
    is_valid &= required.all(0)
    passed = passed[:, is_valid]
    kept = list(range(len(plan.constraints)))
    while kept and passed[kept].all(0).sum() < LEAST_PASSING_SHARE * is_valid.sum():
        worst = min(kept, key=lambda at: passed[at].sum())
        kept.remove(worst)
        log.warning(
            "Too few drawn rows have %s, so it is not kept.", plan.constraints[worst].describe()
        )
    return plan.model_copy(update={"constraints": [plan.constraints[at] for at in kept]})
