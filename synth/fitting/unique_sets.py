"""Find the unique sets of a flat table, among its learned columns and its made-up ids."""

import numpy as np
import pyarrow as pa

from synth.columns.people import People
from synth.columns.values import Values
from synth.constraints.unique_sets import Member, UniqueSearch, UniqueSet, codes_of
from synth.dataset.keys import repeats
from synth.dataset.subset import uniform_rows
from synth.encoding.columns import Columns
from synth.encoding.scale import scales_of
from synth.fakers.kinds import Grouped
from synth.fitted.decisions import Decisions
from synth.fitted.transformer import Transformer
from synth.parsing import arrow

# Learned values are kept apart in a sample up to this many times the size of the training rows,
MAX_GROWTH = 1.5
# and up to this size, since the work grows with the square of the number of blocks.
MAX_ROWS = 250_000
# A column is a person's own if it changes in at most this share of their rows.
MAX_CHANGED = 0.05
NEIGHBOURS = 10


def with_unique_sets(built: Transformer, table: pa.Table, decisions: Decisions) -> Transformer:
    found = flat_unique_sets(built, table, decisions)
    return built.model_copy(update={"plan": built.plan.model_copy(update={"unique_sets": found})})


def flat_unique_sets(built: Transformer, table: pa.Table, decisions: Decisions) -> list[UniqueSet]:
    columns, people, typed = built.columns, decisions.people(table), decisions.typed(table)
    ids = [name for name, faker in columns.fakers.items() if isinstance(faker, Grouped)]
    learned = [name for name in columns.formats if name not in columns.fakers]
    codes = table_codes(columns, typed, ids + learned)
    # A person's own values, such as a date of birth, differ only by the luck of who is there.
    codes = {n: own for n, own in codes.items() if n in ids or _varies_within(own, people)}
    whose = np.arange(len(table)) if people is None else people
    search = UniqueSearch(codes, whose, decisions.min_rows)
    alone = [
        [name]
        for name in scales_of(columns)
        if name in codes and [name] not in built.plan.unique and search.is_distinct(name)
        if search.is_beyond_chance(
            repeats(codes[name]), _jittered_repeats(columns.read_column(typed, name))
        )
    ]
    # The gate sees only so many rows of a larger sample, and must not take them for a small one.
    scored_rows = uniform_rows(len(columns.written_schema))
    bounded = {"most_rows": min(most_rows(len(table)), scored_rows - 1)}
    return [
        one if set(ids) & set(one.columns) else one.model_copy(update=bounded)
        for one in map(UniqueSet.of, [*alone, *search.sets(built.plan.unique + alone, ids)])
    ]


def _jittered_repeats(values: Values) -> np.ndarray:
    """Which would repeat, were each put anywhere on their grid between its near neighbours."""
    rows, found = np.flatnonzero(values.present), np.zeros(len(values), bool)
    if values.numbers.dtype.kind == "i" and len(rows) > 2 * NEIGHBOURS:
        ticks = np.sort(values.numbers[rows])
        ticks = ticks // max(np.gcd.reduce(np.diff(ticks)), 1)
        low, high = ticks[: -2 * NEIGHBOURS], ticks[2 * NEIGHBOURS :]
        drawn = np.random.default_rng(0).integers(low, high, endpoint=True)
        found[rows[: len(drawn)]] = repeats(np.unique(drawn, return_inverse=True)[1])
    return found


def most_rows(learned: int) -> int:
    """Rounded, so that it does not count the real rows."""
    return min(int(float(f"{MAX_GROWTH * learned:.2g}")), MAX_ROWS)


def table_codes(columns: Columns, table: pa.Table, names: list[str]) -> dict[Member, np.ndarray]:
    """A value too rare to keep has no code, since all such values are written alike."""
    typed = columns.forms.read(table)
    return {
        name: arrow.codes(typed[name])
        if name in columns.fakers
        else codes_of(columns.read_column(typed, name))
        for name in names
    }


def _varies_within(codes: np.ndarray, people: People) -> bool:
    if people is None:
        return True
    any_of_theirs = np.zeros(people.max(initial=0) + 1, codes.dtype)
    any_of_theirs[people] = codes
    return bool(np.mean(codes != any_of_theirs[people]) > MAX_CHANGED)
