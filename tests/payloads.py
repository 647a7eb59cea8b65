"""A table of events, each with a JSON payload."""

import json

import numpy as np
import pyarrow as pa

ITEMS = {"pen": 2.5, "ink": 7.25, "pad": 4.0}


def payload(n, rng):
    plan = str(rng.choice(["free", "pro"]))
    one = {"plan": plan, "user": {"email": f"zq{n}@mail.org", "age": int(rng.integers(20, 70))}}
    if plan == "pro":
        one["seats"] = [int(rng.integers(1, 4)), "many", None][rng.integers(3)]
    bought = rng.choice(list(ITEMS), rng.integers(3), replace=False).tolist()
    return one | {"items": [{"sku": sku, "price": ITEMS[sku]} for sku in bought]}


def payloads(count, seed=0):
    rng = np.random.default_rng(seed)
    return [payload(n + seed * count, rng) for n in range(count)]


def as_table(documents, **others):
    return pa.table({**others, "payload": [json.dumps(one) for one in documents]})


def documents_of(table):
    return [json.loads(cell) for cell in table["payload"].to_pylist()]
