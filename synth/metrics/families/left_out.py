"""Copies of the real rows that scoring leaves out: orphans, rows that break a rule, and rows past
a limit. No model of ours has seen them, but another tool's may have."""

import pyarrow as pa

from synth.fitted.decisions import Decisions
from synth.metrics.individuals import Owned
from synth.metrics.leaks.copies import copies, count_kinds
from synth.metrics.scores import Scorecard
from synth.metrics.subsets import Tables
from synth.metrics.values import Reader


def with_copies_of_all(card: Scorecard, whole: list[pa.Table], decisions: Decisions) -> Scorecard:
    """`whole` has every row of a table of train, of the holdout and of the synthetic rows."""
    if not card.privacy or len(whole[0]) == card.rows.train:
        return card
    tables = Tables(*map(decisions.typed, whole))
    learned = [one.name for one in decisions.released if one.role.is_modelled]
    readers = [Reader.of(n, tables.train[n]) for n in learned if n in tables.train.column_names]
    of_all = copies(count_kinds(readers, Owned(tables, None, None))).unique
    worse = max(card.privacy.unique_copies, of_all, key=lambda figure: figure.excess)
    privacy = card.privacy.model_copy(update={"unique_copies": worse})
    return card.model_copy(update={"privacy": privacy})
