"""Small, quick fits of every model, and a table with every type that the library takes."""

import datetime as dt
import uuid
from decimal import Decimal

import numpy as np
import pyarrow as pa

from synth import Synthesizer
from synth.spec.models import MODELS

_NETWORK = {"batch_size": 64, "mixture_rows": 100}
_GAN = _NETWORK | {"generator_widths": [16], "critic_widths": [16, 8]}
QUICK = {
    "autoregressive": {"width": 8},
    "ctgan": _GAN | {"pack": 10},
    "octgan": _GAN,
    "tvae": _NETWORK | {"widths": [16]},
    "tablegan": _NETWORK | {"channels": 16},
    "veegan": _NETWORK | {"widths": [32], "critic_width": 32},
}
EVERY_MODEL = [name for name in MODELS if name != "marginals"]  # That one needs epsilon.
LAST_DAY = dt.date(9999, 12, 31)
WHOLE_TYPES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
ODD_NAMES = ["a b", "a.b", 'say "x"', "100%", "<script>", "größe 名", "Case", "case", ""]


def fit(table, model="independent", steps=8, **keys):
    table = pa.table(table) if isinstance(table, dict) else table
    known = MODELS[model].model_fields
    budget = {key: steps for key in ("steps", "min_steps", "max_steps") if key in known}
    return Synthesizer(model, options=QUICK.get(model, {}) | budget, **keys).fit(table)


def present(table, name):
    return [value for value in table[name].to_pylist() if value is not None]


def share(table, name, test):
    return np.mean([bool(test(value)) for value in table[name].to_pylist()])


def stored_text(model, folder):
    model.save(folder)
    return "".join(file.read_bytes().decode("latin-1") for file in folder.iterdir())


def every_type(rows=900):
    rng = np.random.default_rng(0)
    columns = _numbers(rng, rows) | _times(rng, rows) | _labels(rng, rows) | _shapes(rng, rows)
    required = {"int8", "float32", "flag", "text"}
    fields = [pa.field(name, own.type, name not in required) for name, own in columns.items()]
    return pa.table(list(columns.values()), schema=pa.schema(fields))


def _numbers(rng, rows):
    gaps = rng.random(rows) < 0.2
    columns = {}
    for kind in [*WHOLE_TYPES, "float16", "float32", "float64"]:
        numbers = rng.integers(0, 12 if "64" in kind else 100, rows)
        values = (numbers if "int" in kind else rng.normal(size=rows)).astype(kind)
        columns[kind] = pa.array(values)
        columns[f"{kind} with nulls"] = pa.array(
            rng.permutation(values), mask=rng.permutation(gaps)
        )
    offsets = rng.integers(0, 10**5, rows).tolist()
    fine = [Decimal(f"{10**27 + n}.{rng.integers(10**9):09d}") for n in offsets]
    return columns | {
        "over 2^53": pa.array([2**53 + n for n in offsets], pa.int64(), mask=gaps),
        "near the top": pa.array([2**64 - 1 - n for n in rng.permutation(offsets).tolist()], "u8"),
        "money": pa.array([Decimal(n) / 100 for n in offsets[::-1]], pa.decimal128(18, 2)),
        "fine": pa.array(fine[1:] + fine[:1], pa.decimal128(38, 9)),
        "price": pa.array(rng.lognormal(3, 1, rows).round(2)),
        "unrounded": pa.array(rng.uniform(-1, 1, rows)),
    }


def _times(rng, rows):
    def hours():
        return 1_700_000_000 // 3600 + rng.integers(0, 9000, rows)

    columns = {}
    for unit, ticks in {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}.items():
        zone = "Europe/Berlin" if unit in ("s", "us") else None
        columns[f"hours in {unit}"] = pa.array(hours() * 3600 * ticks, pa.timestamp(unit, zone))
    old = [dt.date(1500, 1, 1) + dt.timedelta(int(days)) for days in rng.integers(0, 3000, rows)]
    return columns | {
        "old": pa.array([LAST_DAY if at % 3 == 0 else day for at, day in enumerate(old)]),
        "date64": pa.array(hours() // 24 * 86_400_000, pa.date64()),
        "clock": pa.array(rng.integers(0, 1440, rows).astype("i4") * 60, pa.time32("s")),
        "fine clock": pa.array(rng.integers(0, 86_400 * 10**9, rows), pa.time64("ns")),
        "wait": pa.array(rng.integers(-50, 5000, rows) * 1000, pa.duration("ms")),
    }


def _labels(rng, rows):
    def words():
        return rng.choice(["red", "green", "blue"], rows)

    sizes = pa.array(rng.choice([0, 1, 3], rows), pa.int8())
    return {
        "flag": pa.array(rng.random(rows) < 0.5),
        "flag with nulls": pa.array(rng.random(rows) < 0.5, mask=rng.random(rows) < 0.2),
        "text": pa.array(words()),
        "large text": pa.array(words(), pa.large_string()),
        "view": pa.array(words().tolist(), pa.string_view()),
        "dictionary": pa.array(words()).dictionary_encode(),
        "size": pa.DictionaryArray.from_arrays(sizes, ["S", "M", "L", "XL"], ordered=True),
        "uuid": pa.array([uuid.UUID(bytes=rng.bytes(16)).bytes for _ in range(rows)], pa.uuid()),
        "constant": pa.array([7] * rows),
        "all null": pa.nulls(rows, pa.float64()),
        "no type": pa.nulls(rows),
    } | {name: pa.array(rng.random(rows) < 0.5) for name in ODD_NAMES}


def _shapes(rng, rows):
    special = rng.choice([0, np.nan, np.inf, -np.inf], rows, p=[0.7, 0.15, 0.1, 0.05])
    return {"special": pa.array(special + rng.normal(size=rows), mask=rng.random(rows) < 0.1)}
