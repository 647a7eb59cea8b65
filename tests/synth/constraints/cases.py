"""For each kind of constraint, rows that keep it, and a judge that uses pandas alone."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from synth.constraints.balances import Balance
from synth.constraints.calendar_parts import CalendarPart
from synth.constraints.calendar_splits import CalendarSplit
from synth.constraints.clock_sums import ClockSum
from synth.constraints.echoes import Echo
from synth.constraints.elapsed import Elapsed
from synth.constraints.equalities import Equality
from synth.constraints.exclusions import Exclusions
from synth.constraints.extremes import Extreme
from synth.constraints.gaps import Gap
from synth.constraints.group_ranges import GroupRange
from synth.constraints.limits import Combinations, Within
from synth.constraints.lookups import Lookup
from synth.constraints.not_applicable import NotApplicable, NullWhen
from synth.constraints.one_hots import OneHot
from synth.constraints.orderings import Ordering
from synth.constraints.products import Product
from synth.constraints.sibling_totals import SiblingTotal
from synth.constraints.sums import Sum
from synth.constraints.totals import Total

ROWS = 800
FAMILIES = {
    "root": "people",
    "public": ["products"],
    "tables": {
        "people": {"key": "id"},
        "products": {"key": "product"},
        "orders": {"key": "order", "parents": {"buyer": "people", "payee": "people"}},
        "lines": {"parents": {"order": "orders", "product": "products"}},
        "parcels": {"parents": {"order": "orders"}},
    },
}


def shuffled(values):
    return values.sample(frac=1, random_state=0).to_numpy()


class Case(NamedTuple):
    """`column` is the one that `damage` changes to break the constraint.

    Within a row, `make` gives that column from `_columns`, and `keeps` judges one table. Across
    rows, the column is in `table` of `families`, and `keeps` judges that table among the others.
    """

    kind: type
    keeps: Callable
    make: Callable | None = None
    column: str = "y"
    table: str | None = None
    damage: Callable = shuffled
    rule: dict | None = None
    is_encoding: bool = False
    """Any row can be put in its terms, so it has nothing to check. `keeps` says what it is for."""


def rows(case):
    rng = np.random.default_rng(0)
    start = pd.to_datetime(rng.integers(0, 3000, ROWS), unit="D")
    columns = {
        "a": rng.integers(10, 900, ROWS),
        "b": rng.integers(10, 900, ROWS),
        "group": rng.integers(0, 4, ROWS),
        "clock": _written(rng.integers(0, 1440, ROWS)),
        "start": start,
        "end": start + pd.to_timedelta(rng.integers(0, 3000, ROWS), unit="D"),
    }
    table = pd.DataFrame(columns)
    return table.assign(y=case.make(table, rng))


def _written(minutes):
    return minutes % 1440 // 60 * 100 + minutes % 60


def _formula(kind, compute):
    return Case(kind, lambda t: t.y == compute(t), lambda t, rng: compute(t))


def _flags(table, rng):
    table["x"] = table.group == 0
    return table.group == 1


def _null_in_group_0(table, rng):
    return pd.Series(rng.random(ROWS)).mask(table.group == 0)


def _another_group(table, rng):
    return (table.group + rng.integers(1, 4, ROWS)) % 4


WITHIN_A_ROW = {
    "calendar part": _formula(CalendarPart, lambda t: t.start.dt.month),
    "clock sum": _formula(ClockSum, lambda t: _written(t.clock // 100 * 60 + t.clock % 100 + t.a)),
    "elapsed": _formula(Elapsed, lambda t: (t.end - t.start).dt.days // 7),
    "lookup": _formula(Lookup, lambda t: t.group.map(dict(enumerate("wxyz")))),
    "product": _formula(Product, lambda t: t.a * t.b),
    "sum": _formula(Sum, lambda t: t.a + t.b),
    "ordering": Case(
        Ordering, lambda t: t.a < t.y, lambda t, rng: t.a + rng.integers(1, 900, ROWS)
    ),
    "exclusion": Case(Exclusions, lambda t: t.y != t.group, _another_group),
    "one hot": Case(OneHot, lambda t: ~(t.x & t.y), _flags),
    "not applicable": Case(NotApplicable, lambda t: t.y.isna() == (t.group == 0), _null_in_group_0),
    "group range": Case(
        GroupRange,
        lambda t: t.y // 100 == t.group,
        lambda t, rng: 100 * t.group + rng.uniform(45, 55, ROWS),
    ),
    "gap": Case(
        Gap,
        lambda t: (t.y - t.a).between(1, 5).all(),
        lambda t, rng: t.a + rng.integers(1, 6, ROWS),
        is_encoding=True,
    ),
    "echo": Case(
        Echo,
        lambda t: 0.25 < (t.y == t.a).mean() < 0.45,
        lambda t, rng: np.where(rng.random(ROWS) < 0.35, t.a, rng.integers(10, 900, ROWS)),
        is_encoding=True,
    ),
    "calendar split": Case(
        CalendarSplit,
        lambda t: (t.y.dt.day_of_week == 2).all(),
        lambda t, rng: pd.to_datetime(7 * rng.integers(0, 900, ROWS) + 6, unit="D"),
        damage=lambda dates: np.resize(dates[:3], len(dates)),
        is_encoding=True,
    ),
    "range rule": Case(
        Within,
        lambda t: t.y.between(0, 500),
        lambda t, rng: rng.integers(0, 501, ROWS),
        damage=lambda values: 2 * values,
        rule={"range": "y", "min": 0, "max": 500},
    ),
    "combination rule": Case(
        Combinations, lambda t: t.y != t.group, _another_group, rule={"combination": ["y", "group"]}
    ),
    "null rule": Case(
        NullWhen,
        lambda t: t.y.isna() | (t.group != 0),
        _null_in_group_0,
        rule={"null_in": "y", "when": "group=0"},
    ),
}


def families(people=120):
    rng = np.random.default_rng(0)
    joined, town = rng.integers(0, 700, people), rng.choice(list("ABCD"), people)
    buyer = np.repeat(np.arange(people), rng.integers(1, 6, people))
    payee, prices = rng.integers(0, people, len(buyer)), rng.integers(100, 5000, 20)
    order = np.repeat(np.arange(len(buyer)), rng.integers(1, 4, len(buyer)))
    lines = pd.DataFrame({"order": order, "product": rng.integers(0, 20, len(order))})
    lines["line"] = lines.groupby("order").cumcount() + 1
    lines["price"], lines["pieces"] = prices[lines["product"]], rng.integers(1, 9, len(order))
    orders = pd.DataFrame({"order": range(len(buyer)), "buyer": buyer, "payee": payee})
    for name, whose in {"placed": buyer, "paid": payee}.items():
        orders[name] = pd.to_datetime(joined[whose] + rng.integers(0, 300, len(buyer)), unit="D")
    orders["town"], orders["points"] = town[buyer], rng.integers(-50, 90, len(buyer))
    orders["balance"] = orders.groupby("buyer").points.cumsum()
    orders["total"] = (lines.price * lines.pieces).groupby(order).sum()
    orders["most"] = lines.groupby("order").pieces.max()
    parcels = pd.DataFrame({"order": np.repeat(orders.order.to_numpy(), 2)})
    pieces = lines.groupby("order").pieces.sum().to_numpy()
    first = rng.integers(0, pieces + 1)
    parcels["packed"] = np.column_stack([first, pieces - first]).ravel()
    return {
        "people": pd.DataFrame(
            {"id": range(people), "town": town, "joined": pd.to_datetime(joined, unit="D")}
        ),
        "products": pd.DataFrame({"product": range(20), "price": prices}),
        "orders": orders,
        "lines": lines,
        "parcels": parcels,
    }


def _of(tables, link, column):
    return tables["orders"][link].map(tables["people"].set_index("id")[column])


def _adds_up(tables):
    orders = tables["orders"]
    before = orders.groupby("buyer").balance.shift(fill_value=0)
    # A tick of rounding is allowed in numbers of this size.
    return (orders.balance - before - orders.points).abs() <= (orders.balance.abs().median() >= 100)


def _is_total(tables):
    orders, lines = tables["orders"], tables["lines"]
    sums = (lines.price * lines.pieces).groupby(lines.order).sum()
    return (orders.total - orders.order.map(sums)).abs() <= orders.order.map(
        lines.order.value_counts()
    )


def _is_greatest(tables):
    orders = tables["orders"]
    return orders.most == orders.order.map(tables["lines"].groupby("order").pieces.max())


def _is_all_packed(tables):
    lines, parcels = tables["lines"], tables["parcels"]
    pieces = parcels.order.map(lines.groupby("order").pieces.sum())
    return parcels.groupby("order").packed.transform("sum") == pieces


def _across(kind, table, column, keeps):
    return Case(kind, keeps, column=column, table=table)


ACROSS_ROWS = {
    "after an ancestor": _across(
        Ordering, "orders", "placed", lambda t: t["orders"].placed >= _of(t, "buyer", "joined")
    ),
    "after a second parent": _across(
        Ordering, "orders", "paid", lambda t: t["orders"].paid >= _of(t, "payee", "joined")
    ),
    "copy of an ancestor": _across(
        Equality, "orders", "town", lambda t: t["orders"].town == _of(t, "buyer", "town")
    ),
    "copy of a public row": _across(
        Equality,
        "lines",
        "price",
        lambda t: t["lines"].price == t["lines"]["product"].map(t["products"].price),
    ),
    "counter": _across(
        Sum,
        "lines",
        "line",
        lambda t: t["lines"].line == t["lines"].groupby("order").cumcount() + 1,
    ),
    "balance": _across(Balance, "orders", "balance", _adds_up),
    "total": _across(Total, "orders", "total", _is_total),
    "extreme": _across(Extreme, "orders", "most", _is_greatest),
    "sibling total": _across(SiblingTotal, "parcels", "packed", _is_all_packed),
}
CASES = WITHIN_A_ROW | ACROSS_ROWS
