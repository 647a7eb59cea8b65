"""The built-in demo table: made-up card payments that look like production data."""

import datetime as dt

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.seeds import derive_rng

TARGET = "disputed"
# Each kind of merchant: its share, its code, its median amount, and the share that is online.
_MERCHANTS = {
    "groceries": (0.34, 5411, 28.0, 0.1),
    "restaurants": (0.24, 5812, 22.0, 0.2),
    "fuel": (0.14, 5541, 45.0, 0.0),
    "clothing": (0.13, 5651, 60.0, 0.5),
    "electronics": (0.09, 5732, 140.0, 0.7),
    "travel": (0.06, 4722, 320.0, 0.9),
}
_COUNTRIES = {"DE": 0.55, "FR": 0.2, "NL": 0.12, "ES": 0.08, "PL": 0.04, "IS": 0.01}
_FIRST_DAY = dt.datetime(2025, 1, 1, tzinfo=dt.UTC)


def example_table(rows: int = 8_000, seed: int = 0) -> pa.Table:
    """A key, zoned timestamps, skewed decimals, nulls that depend on a status, and a target."""
    rng = derive_rng(seed, "example")
    shares, codes, medians, online_shares = map(np.array, zip(*_MERCHANTS.values(), strict=True))
    merchant = rng.choice(len(shares), rows, p=shares)
    online = rng.random(rows) < online_shares[merchant]
    amount = rng.lognormal(np.log(medians[merchant]), 0.8)
    age = np.clip(rng.normal(np.where(online, 35, 47), 12), 18, 90).astype(np.int16)
    paid = _daytime_seconds(rng, rows)
    pending = rng.random(rows) < np.where(online, 0.2, 0.05)
    settled = paid + rng.gamma(3, 8 * 3600, rows).astype(int) + 60
    tipped = (codes[merchant] == 5812) & (rng.random(rows) < 0.7)
    risk = -3.2 + 1.8 * online + 0.9 * np.log(amount / 40) - 0.03 * (age - 40)
    instant = pa.timestamp("ms", "Europe/Berlin")
    return pa.table(
        {
            "payment_id": 10_000_000 + rng.choice(90_000_000, rows, replace=False),
            "paid_at": pa.array(paid * 1000, instant),
            "status": np.where(pending, "pending", "settled"),
            "settled_at": pa.array(settled * 1000, instant, mask=pending),
            "merchant_kind": np.array(list(_MERCHANTS))[merchant],
            "merchant_code": codes[merchant].astype(np.int32),
            "country": rng.choice(list(_COUNTRIES), rows, p=list(_COUNTRIES.values())),
            "online": online,
            "amount": _money(amount),
            "tip": _money(np.where(tipped, amount * rng.uniform(0.05, 0.15, rows), 0)),
            "customer_age": pa.array(age, mask=rng.random(rows) < 0.08),
            TARGET: rng.random(rows) < 1 / (1 + np.exp(-risk)),
        }
    )


def _daytime_seconds(rng: np.random.Generator, rows: int) -> np.ndarray:
    """Half a year of moments, with a peak at lunch and one in the evening."""
    hours = rng.normal(rng.choice([11.5, 17.5], rows), 2) % 24
    days = rng.integers(0, 181, rows)
    return (_FIRST_DAY.timestamp() + days * 86_400 + hours * 3600).astype(np.int64)


def _money(amounts: np.ndarray) -> pa.Array:
    return pc.round(pa.array(amounts), 2).cast(pa.decimal128(12, 2))
