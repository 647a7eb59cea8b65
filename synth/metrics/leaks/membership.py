"""Membership inference: can the synthetic rows tell who was in the training table?"""

import numpy as np
from scipy import stats
from sklearn.metrics import roc_curve

from synth.metrics.figures import Figure, Membership
from synth.metrics.leaks.neighbours import nearest
from synth.metrics.noise import auc, wilson

LOW_FALSE_POSITIVES = 0.01
OUTLIER_SHARE = 0.2
MIN_DISTANCE = 1e-3


def membership(
    members: np.ndarray, holdout: np.ndarray, synthetic: np.ndarray
) -> tuple[Membership, Membership]:
    """The attack by distance, and the attack by density ratio. Each argument is (rows, axes).

    The second divides the synthetic rows' density by the real one (van Breugel et al.'s DOMIAS),
    both as the nearest neighbour estimates them. The holdout plays the attacker's own real rows.
    """
    outsiders = holdout[: len(members)]
    to_synthetic = nearest(np.vstack([members, outsiders]), synthetic)[0][:, 0]
    # A holdout row's nearest is itself. Members lose one row too, so that both sides have as many.
    to_real = np.concatenate(
        [nearest(members, holdout[:-1])[0][:, 0], nearest(outsiders, holdout, 2)[0][:, 1]]
    )
    is_member = np.arange(len(to_real)) < len(members)
    is_outlier = np.concatenate([_farthest(to_real[is_member]), _farthest(to_real[~is_member])])
    ratio = (to_real + MIN_DISTANCE) / (to_synthetic + MIN_DISTANCE)
    return _attack(-to_synthetic, is_member, is_outlier), _attack(ratio, is_member, is_outlier)


def _farthest(distances: np.ndarray) -> np.ndarray:
    ranks = np.argsort(-distances, kind="stable").argsort()
    return ranks < OUTLIER_SHARE * len(distances)


def _attack(scores: np.ndarray, is_member: np.ndarray, is_outlier: np.ndarray) -> Membership:
    scores = scores.round(6)
    return Membership(
        auc=auc(scores[is_member], scores[~is_member]),
        tpr=true_positives(scores, is_member),
        outlier_auc=auc(scores[is_member & is_outlier], scores[~is_member & is_outlier]),
        outlier_tpr=true_positives(scores[is_outlier], is_member[is_outlier]),
    )


def true_positives(scores: np.ndarray, is_member: np.ndarray) -> Figure:
    """The interval also allows for the threshold, which the few highest outsiders set."""
    false, true, _ = roc_curve(is_member, scores, drop_intermediate=False)
    value = float(np.interp(LOW_FALSE_POSITIVES, false, true))
    members, outsiders = scores[is_member], -np.sort(-scores[~is_member])
    fewest, most = map(int, stats.binom.interval(0.95, len(outsiders), LOW_FALSE_POSITIVES))
    low = np.mean(members > outsiders[fewest - 1]) if fewest else 0.0
    high = np.mean(members >= outsiders[most]) if most < len(outsiders) else 1.0
    interval = wilson(min(low, value), len(members))[0], wilson(max(high, value), len(members))[1]
    return Figure(value=value, real=LOW_FALSE_POSITIVES, interval=interval)
