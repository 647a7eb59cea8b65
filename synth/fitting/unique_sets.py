"""Find the unique sets of a flat table, among its learned columns and its made-up ids."""

import numpy as np
import pyarrow as pa

from synth.columns.people import People
from synth.constraints.unique_sets import Member, UniqueSearch, UniqueSet, codes_of
from synth.encoding.columns import Columns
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


def with_unique_sets(built: Transformer, table: pa.Table, decisions: Decisions) -> Transformer:
    found = flat_unique_sets(built, table, decisions)
    return built.model_copy(update={"plan": built.plan.model_copy(update={"unique_sets": found})})


def flat_unique_sets(built: Transformer, table: pa.Table, decisions: Decisions) -> list[UniqueSet]:
    columns, people = built.columns, decisions.people(table)
    ids = [name for name, faker in columns.fakers.items() if isinstance(faker, Grouped)]
    codes = table_codes(
        columns, table, [*ids, *(n for n in columns.formats if n not in columns.fakers)]
    )
    # A person's own values, such as a date of birth, differ only by the luck of who is there.
    codes = {n: own for n, own in codes.items() if n in ids or _varies_within(own, people)}
    search = UniqueSearch(
        codes, np.arange(len(table)) if people is None else people, decisions.min_rows
    )
    most = most_rows(len(table))
    return [
        one if set(ids) & set(one.columns) else one.model_copy(update={"most_rows": most})
        for one in map(UniqueSet.of, search.sets(built.plan.unique))
    ]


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
