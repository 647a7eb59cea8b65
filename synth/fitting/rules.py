"""Which rows of a table break a declared rule. No model is needed."""

import logging
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from synth.columns.values import Values, row_hashes
from synth.constraints.rules import RuleReader, named_columns, rule_error
from synth.dataset.split import chosen_rows
from synth.encoding.columns import Columns
from synth.errors import SourceInvalidError
from synth.fitting.building.columns import build_format
from synth.fitting.counted.statistics import CountedStatistics
from synth.parsing import arrow
from synth.parsing.schema import serialized
from synth.spec.columns import Protection
from synth.spec.fitting import FitSpec
from synth.spec.rules import AnyRule, CombinationRule, UniqueRule

log = logging.getLogger(__name__)


def broken_rows(rule: AnyRule, table: pa.Table, source: pa.Table | None = None) -> np.ndarray:
    """A mask of the rows that break `rule`; for `unique`, those that repeat an earlier row.

    A combination rule that lists none allows those in `source`, and without it any.
    """
    names = named_columns(rule, table.column_names)
    if refused := [name for name in names if not arrow.is_supported(table[name].type)]:
        raise rule_error(rule, f"{refused[0]!r} is nested or binary.")
    table = table.select(names)
    if isinstance(rule, UniqueRule):
        return _repeated_rows(table)
    if isinstance(rule, CombinationRule) and rule.allowed is None:
        return _unseen_rows(table, table if source is None else source.select(names))
    columns = _unprotected_columns(table)
    frame = columns.read(table)
    constraints = RuleReader(columns, frame).constraints(rule)
    return ~np.logical_and.reduce([constraint.holds(frame) for constraint in constraints])


def obedient_rows(rules: Sequence[AnyRule], table: pa.Table, *, warn: bool = False) -> pa.Table:
    """The rows that break no rule, which are the ones to learn from."""
    is_broken = np.zeros(len(table), bool)
    for rule in rules:
        is_broken |= tolerated_rows(rule, table, warn=warn)
    return chosen_rows(table, ~is_broken) if is_broken.any() else table


def _unprotected_columns(table: pa.Table) -> Columns:
    """Formats that hold every value of `table`. Never to be stored."""
    statistics = CountedStatistics(table, FitSpec(protection=Protection(min_rows=1)), None)
    formats = {name: build_format(statistics, name) for name in table.column_names}
    schema = serialized(table.schema.remove_metadata())
    return Columns(arrow_schema=schema, treatments=[], formats=formats, fakers={})


def tolerated_rows(rule: AnyRule, table: pa.Table, *, warn: bool) -> np.ndarray:
    """The rows that break the rule, unless they are too many."""
    broken = broken_rows(rule, table)
    if broken.sum() > rule.tolerance * len(table):
        raise SourceInvalidError(
            f"{_count_in_words(rule, broken)}, and its tolerance is {100 * rule.tolerance:g}%. "
            "Repair the source or the rule, or raise the rule's tolerance."
        )
    if warn and broken.any():
        log.warning("%s; they are not learned from.", _count_in_words(rule, broken))
    return broken


def _count_in_words(rule: AnyRule, broken: np.ndarray) -> str:
    return (
        f"{broken.sum():,} of {len(broken):,} source rows ({100 * broken.mean():.2g}%) "
        f"break the rule {rule.describe()}"
    )


def _hashed(columns: list[pa.ChunkedArray]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's hash, and whether it has no null."""
    codes = [arrow.codes(column) for column in columns]
    is_whole = np.logical_and.reduce([own >= 0 for own in codes])
    return row_hashes([Values.of(own) for own in codes]), is_whole


def _repeated_rows(table: pa.Table) -> np.ndarray:
    hashes, is_repeat = _hashed(table.columns)
    is_repeat[np.unique(hashes, return_index=True)[1]] = False
    return is_repeat


def _unseen_rows(table: pa.Table, source: pa.Table) -> np.ndarray:
    pairs = zip(table.columns, source.columns, strict=True)
    hashes, is_whole = _hashed([pa.chunked_array(list(map(arrow.plain, pair))) for pair in pairs])
    return is_whole[: len(table)] & ~np.isin(hashes[: len(table)], hashes[len(table) :])
