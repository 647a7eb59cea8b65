"""What the report shows of one table's rows."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa

from synth.fitted.decisions import Decisions
from synth.fitting.clipping import clipped
from synth.gate import Check
from synth.metrics.figures import ColumnScore
from synth.metrics.scores import Scorecard
from synth.metrics.subsets import shuffled_subset
from synth.release.reports.conclusions import conclusions
from synth.release.reports.distributions import MIN_PEOPLE, Distribution, Holders, distribution
from synth.release.reports.heat_maps import heat_maps
from synth.release.reports.origins import with_stand_ins
from synth.seeds import derive_rng


def table_part(
    decisions: Decisions,
    scores: Scorecard,
    checks: Sequence[Check],
    hidden: Collection[str],
    train: pa.Table,
    plotted: pa.Table,
    synthetic: pa.Table,
) -> dict[str, object]:
    """`plotted` are the rows of `train` that the synthetic ones should be like."""
    train, plotted, synthetic = map(decisions.typed, (train, plotted, synthetic))
    # Under epsilon, noise decides where a column ends.
    cuts = None if decisions.noise else clipped(train, decisions)
    concluded = scores.effects and conclusions(scores.effects, decisions, train)
    train, synthetic = (shuffled_subset(t, derive_rng(0, "report")) for t in (plotted, synthetic))
    least, thresholds = max(MIN_PEOPLE, decisions.min_rows), decisions.thresholds(train)
    usual = decisions.people(train)

    def plot(column: ColumnScore) -> Distribution:
        # A public column has no holders of its own, but its bars still count real people.
        own = thresholds[column.name].people
        people = next(one for one in (own, usual, np.arange(len(train))) if one is not None)
        crowd = Holders(people.astype(np.int64), least)
        return distribution(train[column.name], synthetic[column.name], column.role, crowd)

    def faults(column: ColumnScore) -> list[str]:
        return [c.check for c in checks if c.has_failed and c.refuses and column.name in c.columns]

    learned = [one for one in scores.columns if one.role.is_modelled and one.name not in hidden]
    return {
        "decisions": decisions,
        "treatments": [one for one in decisions.treatments if one.name not in hidden],
        "stand_ins": with_stand_ins(decisions),
        "scores": scores,
        "plots": [(one, plot(one), faults(one)) for one in learned],
        "least_people": least,
        "clipped": cuts and {name: cut for name, cut in cuts.items() if cut.sum_share},
        "conclusions": concluded,
        "maps": heat_maps([p for p in scores.pairs if {p.left, p.right}.isdisjoint(hidden)]),
    }
