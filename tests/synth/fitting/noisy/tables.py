"""A table with a column for each way in which a fit reads rows, and people to add to it."""

import datetime as dt
import decimal

import numpy as np
import pyarrow as pa

from synth import Synthesizer

LONE_TEXT, LONE_NUMBER = "Zanzibar", 987_654_321
QUICK = {"components": 16, "steps": 4, "rounds": 5}


def private(epsilon=4, protection=(), options=QUICK, **keys):
    return Synthesizer(protection={"epsilon": epsilon, **dict(protection)}, options=options, **keys)


def clinic(rows=3000, visits=1):
    rng = np.random.default_rng(0)
    ward = rng.choice(["east", "north", "west"], rows, p=[0.5, 0.3, 0.2])
    days = rng.integers(0, 700, rows).tolist()
    born = [dt.date(1990, 1, 1) + dt.timedelta(day) for day in days]
    return pa.table(
        {
            "patient_id": np.arange(rows) // visits + 1000,
            "ward": ward,
            "bed": pa.array(rng.choice(["low", "high"], rows)).dictionary_encode(),
            "fee": np.where(ward == "east", 0, rng.integers(100, 900, rows)),
            "weight": pa.array(rng.normal(70, 9, rows).round(1), mask=rng.random(rows) < 0.2),
            "urgent": rng.random(rows) < np.where(ward == "west", 0.9, 0.1),
            "seen": pa.array(born),
            "paid": [f"{day:%d.%m.%Y}" for day in rng.permutation(born)],
            "tip": pa.array(
                [decimal.Decimal(d) / 100 for d in rng.permutation(days).tolist()],
                pa.decimal128(12, 2),
            ),
            "email": [f"user{at}@clinic.test" for at in range(rows)],
        }
    )


def stranger(schema, rows=1):
    """One person who is unlike all others in every column."""
    cells = {
        "patient_id": 7,
        "ward": LONE_TEXT,
        "bed": LONE_TEXT,
        "fee": -LONE_NUMBER,
        "weight": LONE_NUMBER + 0.12345,
        "urgent": None,
        "seen": dt.date(1700, 1, 1),
        "paid": LONE_TEXT,
        "tip": decimal.Decimal(LONE_NUMBER),
        "email": None,
    }
    return pa.Table.from_pylist([cells] * rows, schema)


def with_first(added, table):
    """At the start, where they shift every other row's number and every level's index."""
    return pa.concat_tables([added, table]).unify_dictionaries().combine_chunks()
