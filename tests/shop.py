"""A small made-up database with each kind of link, and a history."""

import datetime as dt

import numpy as np
import pyarrow as pa

SCHEMA = {
    "root": "customers",
    "public": ["products"],
    "tables": {
        "products": {"key": "product_id"},
        "staff": {"key": "staff_id", "parents": {"boss_id": "staff"}},
        "customers": {"key": "customer_id", "parents": {"staff_id": "staff"}},
        "cards": {"key": "customer_id", "parents": {"customer_id": "customers"}},
        "orders": {"key": "order_id", "parents": {"customer_id": "customers"}, "order": "placed"},
        "lines": {
            "key": ["order_id", "line"],
            "parents": {"order_id": "orders", "product_id": "products"},
        },
    },
}
QUICK = {"options": {"steps": 60}}


def _dates(days):
    return pa.array([dt.date(2022, 1, 1) + dt.timedelta(int(day)) for day in days])


def _places(sizes):
    return np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)


def _running(values, sizes):
    sums = np.append(0, values.cumsum())
    return sums[1:] - np.repeat(sums[sizes.cumsum() - sizes], sizes)


def shop(people=400, seed=0):
    """Gold customers order more. An order's total is its lines' sum, and `spent` runs up."""
    rng = np.random.default_rng(seed)
    ids = np.array([f"C-{n}" for n in rng.choice(90_000, people, replace=False) + 10_000])
    is_gold, joined = rng.random(people) < 0.3, rng.integers(0, 400, people)
    orders = rng.poisson(np.where(is_gold, 5, 1.2))
    count = int(orders.sum())
    lines = rng.integers(1, 4, count)
    product = rng.choice(12, lines.sum(), p=np.arange(12, 0, -1) / 78)
    amount = rng.integers(100, 5000, lines.sum())
    total = np.add.reduceat(amount, lines.cumsum() - lines)
    placed = np.repeat(joined, orders) + _running(rng.integers(0, 40, count), orders)
    has_card = rng.random(people) < 0.5
    tables = {
        "products": {"product_id": np.arange(12) + 1, "title": list("ABCDEFGHIJKL")},
        "staff": {
            "staff_id": np.arange(60) + 1,
            "boss_id": pa.array(np.arange(60) // 6, mask=np.arange(60) < 6),
            "desk": rng.choice(["north", "south"], 60),
        },
        "customers": {
            "customer_id": ids,
            "staff_id": pa.array(rng.integers(1, 61, people), mask=rng.random(people) < 0.2),
            "tier": np.where(is_gold, "gold", "plain"),
            "joined": _dates(joined),
        },
        "cards": {"customer_id": ids[has_card], "points": rng.integers(0, 900, has_card.sum())},
        "orders": {
            "order_id": np.arange(count, dtype=np.int32) + 5000,
            "customer_id": np.repeat(ids, orders),
            "placed": _dates(placed),
            "total": total,
        },
        "lines": {
            "order_id": np.repeat(np.arange(count, dtype=np.int32) + 5000, lines),
            "line": _places(lines) + 1,
            "product_id": product + 1,
            "amount": amount,
        },
    }
    return {name: pa.table(columns) for name, columns in tables.items()}


def statements(people=400, seed=0):
    """A history. `mood` mostly stays as it was, and `balance` adds up the amounts."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 12, people)
    rows = int(sizes.sum())
    amount = rng.integers(-400, 900, rows)
    turns = _running(
        (rng.random(rows) < 0.1) | (_places(sizes) == 0) & (rng.random(rows) < 0.5), sizes
    )
    days = np.repeat(rng.integers(0, 200, people), sizes) + _running(
        rng.integers(1, 9, rows), sizes
    )
    return pa.table(
        {
            "account": np.repeat(rng.choice(10**6, people, replace=False) + 10**6, sizes),
            "region": np.repeat(rng.choice(["east", "west", "south"], people), sizes),
            "day": _dates(days),
            "mood": np.where(turns % 2, "calm", "busy"),
            "amount": amount,
            "balance": _running(amount, sizes),
        }
    )
