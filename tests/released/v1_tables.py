"""The tables and figures behind the model folders of version 1."""

import datetime as dt
import uuid

import numpy as np
import pyarrow as pa

ROWS = 300


def small():
    """`size` and `is_gift` agree in nine rows of ten, which only trained weights can know."""
    rng = np.random.default_rng(0)
    is_large = rng.random(ROWS) < 0.5
    return {
        "size": np.where(is_large, "L", "S"),
        "is_gift": is_large ^ (rng.random(ROWS) < 0.1),
        "net": rng.permutation(5000)[:ROWS],
    }


def whole():
    """Every kind of relation and of made-up value that a folder can store."""
    rng, columns, each = np.random.default_rng(1), small(), range(ROWS)
    placed = [
        dt.datetime(2024, 1, 1) + dt.timedelta(hours=int(n)) for n in rng.integers(9000, size=ROWS)
    ]
    tax, lane, hour = (
        rng.integers(9, size=ROWS),
        rng.integers(3, size=ROWS),
        rng.integers(1, 20, ROWS),
    )
    wait, lag = rng.integers(60, size=(2, ROWS))
    return columns | {
        "tax": tax,
        "gross": columns["net"] + tax,
        "paid": np.where(rng.random(ROWS) < 0.4, columns["net"], rng.integers(5000, size=ROWS)),
        "placed": placed,
        "shipped": [
            moment + dt.timedelta(hours=int(n)) for moment, n in zip(placed, lag, strict=True)
        ],
        "month": [moment.month for moment in placed],
        "label": np.char.lower(columns["size"]),
        **{f"lane {at}": lane == at for at in range(3)},
        "due": hour * 100 + 30,
        "wait": wait,
        "left": (hour + (30 + wait) // 60) * 100 + (30 + wait) % 60,
        "note": pa.array([f"note number {n}" for n in each], mask=columns["size"] == "S"),
        "id": np.arange(ROWS),
        "code": [f"A-{n:04d}" for n in each],
        "mail": [f"p{n}@corp.test" for n in each],
        "ip": [f"192.0.2.{n % 250}" for n in each],
        "uuid": [str(uuid.UUID(int=n)) for n in each],
        "surname": ["Xyzzy"] * ROWS,
        "address": ["1 Mill Road"] * ROWS,
    }


def figures(model):
    frame = model.sample(4000, seed=0).to_pandas()
    return {
        "agreement": ((frame["size"] == "L") == frame.is_gift).mean(),
        "low net": (frame.net < 1500).mean(),
    }
