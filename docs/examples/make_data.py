"""Write the made-up tables that the manual's examples read, into the current folder."""

from pathlib import Path

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
CITIES = {"Berlin": "DE", "Hamburg": "DE", "Paris": "FR", "Lyon": "FR", "Madrid": "ES"}
NEW_YEAR = pd.Timestamp("2025-01-01")


def days(counts: np.ndarray) -> pd.TimedeltaIndex:
    return pd.to_timedelta(counts, unit="D")


def orders(count: int = 3_000) -> pd.DataFrame:
    city = rng.choice(list(CITIES), count, p=[0.35, 0.2, 0.25, 0.1, 0.1])
    placed = NEW_YEAR + days(rng.integers(0, 180, count))
    cents = rng.lognormal(8.3, 0.7, count).round()
    tax = (0.2 * cents).round()
    age = rng.normal(42, 13, count).clip(18, 90).astype(int)
    risk = -1.5 + 1.2 * np.log(cents / 4000) - 0.04 * (age - 42)
    columns = {
        "order_id": 100_000 + np.arange(count),
        "email": [f"buyer{number}@mail.test" for number in rng.permutation(count)],
        "age": age,
        "city": city,
        "country": [CITIES[name] for name in city],
        "placed": placed.date,
        "shipped": (placed + days(rng.poisson(2, count))).date,
        "net": cents / 100,
        "tax": tax / 100,
        "gross": (cents + tax) / 100,
        "returned": rng.random(count) < 1 / (1 + np.exp(-risk)),
    }
    return pd.DataFrame(columns)


def visits(patients: int = 600) -> pd.DataFrame:
    who = np.repeat(np.arange(patients), 1 + rng.poisson(3, patients))
    gaps = pd.Series(rng.integers(7, 60, len(who))).groupby(who).cumsum()
    columns = {
        "patient_id": [f"H{number}" for number in rng.integers(10**6, 10**7, patients)[who]],
        "sex": rng.choice(["F", "M"], patients)[who],
        "seen_at": (NEW_YEAR + days(gaps.to_numpy())).date,
        "ward": rng.choice(["east", "north", "west"], len(who), p=[0.5, 0.3, 0.2]),
        "pulse": (rng.normal(72, 9, patients)[who] + rng.normal(0, 3, len(who))).astype(int),
    }
    return pd.DataFrame(columns)


def shop(count: int = 600) -> dict[str, pd.DataFrame]:
    joined = NEW_YEAR + days(rng.integers(0, 90, count))
    who = np.repeat(np.arange(count), rng.poisson(3, count))
    products = {"product_id": [1, 2, 3, 4], "label": ["tea", "coffee", "cocoa", "juice"]}
    customers = {
        "customer_id": 1 + np.arange(count),
        "segment": rng.choice(["home", "office"], count, p=[0.7, 0.3]),
        "joined": joined.date,
    }
    purchases = {
        "purchase_id": 1 + np.arange(len(who)),
        "customer_id": 1 + who,
        "product_id": rng.choice([1, 2, 3, 4], len(who), p=[0.3, 0.4, 0.1, 0.2]),
        "bought": (joined[who] + days(rng.integers(0, 90, len(who)))).date,
        "quantity": 1 + rng.poisson(1, len(who)),
    }
    tables = {"products": products, "customers": customers, "purchases": purchases}
    return {name: pd.DataFrame(columns) for name, columns in tables.items()}


if __name__ == "__main__":
    orders().to_parquet("orders.parquet")
    visits().to_parquet("visits.parquet")
    Path("shop").mkdir(exist_ok=True)
    for name, table in shop().items():
        table.to_parquet(f"shop/{name}.parquet")
