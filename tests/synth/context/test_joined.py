"""A row joined to its context, against answers worked out by hand."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest

from synth.columns.values import State, Values
from synth.constraints.orderings import Ordering, find_orderings
from synth.constraints.search import Search
from synth.context.joined import JoinedRows, Rows
from synth.context.keys import PLACE, Join, To, children_key, previous_key, shown
from synth.dataset.folding import ROWS
from synth.dataset.graph import Graph, Link
from synth.dataset.tables import Dataset
from synth.encoding.scale import Scale
from synth.fitting.counted.histograms import fit_histogram
from synth.spec.database import DatabaseSpec
from synth.synthesizer.engine import Engine
from tests.shop import statements

NO_ROW, NULL = "no row", None
WHOLE = Scale(measures="number", unit=Fraction(1))
ABOUT = {
    "makers": {"key": "id"},
    "products": {"key": "id", "parents": {"maker": "makers"}},
    "people": {"key": "id"},
    "orders": {"key": "id", "parents": {"buyer": "people", "payee": "people"}},
    "lines": {"parents": {"order": "orders", "product": "products"}},
}
TABLES = {
    "makers": {"id": [1, 2], "land": ["NO", "PE"]},
    "products": {"id": [1, 2], "maker": [2, 1]},
    "people": {"id": [1, 2, 3], "age": [30, None, 50]},
    "orders": {
        "id": [1, 2, 3, 4, 5],
        "buyer": [1, 1, 1, 2, None],
        "payee": [3, None, 2, 1, 1],
        "day": [5, None, 9, 4, 7],
    },
    "lines": {
        "order": [1, 1, 4, 5],
        "product": [1, 2, None, 2],
        "n": [2, 3, 1, 4],
        "each": [9] * 4,
    },
}
PEOPLE, ORDERS = Join(To.ANCESTOR, "people"), Join(To.ANCESTOR, "orders")
PAYEE = Join.along(Link("orders", ("payee",), "people"))


def joined(name):
    graph = Graph(root="people", public=["makers", "products"], tables=ABOUT)
    dataset = Dataset(graph, {table: pa.table(own) for table, own in TABLES.items()})
    rows = {
        table: Rows(owners, {key: values(own) for key, own in TABLES[table].items()})
        for table, owners in dataset.owners.items()
    }
    return JoinedRows(graph, name, rows, dataset.parents, dataset.tables)


def values(cells):
    is_null = np.array([cell is None for cell in cells])
    return Values.of(np.array([cell or 0 for cell in cells])).marked(is_null, State.NULL)


def cells(own):
    absent = {State.NULL: NULL, State.UNUSED: NO_ROW}
    return [absent.get(state, n) for n, state in zip(own.numbers, own.states, strict=True)]


@pytest.mark.parametrize(
    ("table", "key", "expected"),
    [
        ("orders", "day", [5, NULL, 9, 4, 7]),
        ("orders", PLACE, [0, 1, 2, 0, 0]),
        ("orders", previous_key("day"), [NO_ROW, 5, NULL, NO_ROW, NO_ROW]),
        ("orders", previous_key(previous_key("day")), [NO_ROW, NO_ROW, 5, NO_ROW, NO_ROW]),
        ("orders", PEOPLE.key("age"), [30, 30, 30, NULL, NO_ROW]),
        ("orders", PAYEE.key("age"), [50, NO_ROW, NULL, 30, 30]),
        ("orders", children_key("lines"), [2, 0, 0, 1, 1]),
        ("orders", children_key("lines", ["n", "each"]), [45, 0, 0, 9, 36]),
        ("orders", previous_key(children_key("lines")), [NO_ROW, 2, 0, NO_ROW, NO_ROW]),
        ("people", children_key("orders"), [3, 1, 0]),
        ("lines", PEOPLE.key("age"), [30, 30, NULL, NO_ROW]),
        ("lines", ORDERS.key(PAYEE.key("age")), [50, 50, 30, 30]),
    ],
    ids=lambda value: shown(value) if isinstance(value, str) else "",
)
def test_a_key_gives_the_other_rows_value_for_all_rows_or_some(table, key, expected):
    rows = joined(table)
    assert cells(rows[key]) == expected
    assert cells(rows.at([key], np.array([2, 0, 2]))[key]) == [expected[at] for at in (2, 0, 2)]


def test_written_values_are_reached_through_public_rows():
    product = Join.along(Link("lines", ("product",), "products"))
    maker = Join.along(Link("products", ("maker",), "makers"))
    lands = joined("lines").written(product.key(maker.key("land")))
    assert lands.to_pylist() == ["PE", "NO", None, "NO"]


def test_rows_are_seen_as_they_stand():
    rows = joined("orders")
    assert cells(rows.before("day"))[1] == 5
    rows.frame["day"].numbers[0] = 6
    assert cells(rows.before("day"))[1] == 6


def test_an_ordering_with_the_row_before_is_enforced_with_no_code_of_its_own():
    spec = DatabaseSpec.parse(
        {"history": {"of": "account", "order": "day"}, "options": {"steps": 1}}
    )
    fitted = Engine(spec).fit({ROWS: statements(100).drop_columns("balance")}).fitted
    scales = {"lower_scale": WHOLE, "upper_scale": WHOLE}
    rising = Ordering(lower=previous_key("amount"), upper="amount", is_strict=False, **scales)

    def steps(constraints):
        tables = fitted.tables | {ROWS: fitted.tables[ROWS].changed(constraints=constraints)}
        made = Engine(spec, replace(fitted, tables=tables)).sample(100, seed=0)[ROWS].to_pandas()
        return made.groupby("account").amount.diff().dropna()

    assert (steps([]) < 0).mean() > 0.4
    kept = steps([rising])
    assert (len(kept) > 200, kept.min() >= 0) == (True, True)
    assert rising.describe() == ["'amount' of the row before <= 'amount'"]


def test_the_search_within_a_row_finds_an_ordering_with_the_row_before():
    rng, before = np.random.default_rng(0), previous_key("reading")
    readings = rng.integers(0, 9000, (200, 1)) + rng.integers(1, 4000, (200, 4)).cumsum(1)
    own = Rows(np.repeat(np.arange(200), 4), {"reading": Values.of(readings.ravel())})
    rows = replace(joined("orders"), rows={"orders": own})
    frame = {key: rows[key] for key in ("reading", before)}
    counted = fit_histogram(frame["reading"], 5, None, is_continuous=True, nullable=False)
    histograms, scales = dict.fromkeys(frame, counted), dict.fromkeys(frame, WHOLE)
    search = Search(frame, histograms, scales, set(), 5, None, rng, given={before})
    find_orderings(search)
    assert [one.words() for one in search.constraints] == [
        "'reading' of the row before < 'reading'"
    ]
