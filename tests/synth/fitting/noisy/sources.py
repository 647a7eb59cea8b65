"""One table of visits in every kind of source, and odd people to add to it.

Each kind has the cells that it can hold, and is written as its usual writer would write it:
with types that follow from the rows, wherever that writer infers them.
"""

import csv
import datetime as dt
import json
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlalchemy as sa

from synth.sources.opening import read_table
from synth.spec.source import SourceOptions
from tests.postgres import PASSWORD

LONE = "Zanzibar"
ROWS = 1500
# One more level takes pandas past an 8-bit index, and Polars past an unsigned one.
PANDAS_LEVELS, POLARS_LEVELS = 126, 255
NEW_YEAR = dt.datetime(2020, 1, 1)
TYPED_ODDITIES = {
    "who": ["NA", "guest", LONE],
    "ward": [LONE, f"{LONE};a;b;c;d;e;f;g;h", f'"{LONE}"\n|', "00501", None],
    "dose": [1e300, 0.123456789, float("inf"), -0.0, None],
    "fee": [Decimal("98765432.125"), Decimal("0.001"), None],
    "seen": [dt.datetime(9999, 12, 31), dt.datetime(1000, 1, 1, 1, 1, 1, 1), None],
    "note": [{"code": LONE}, None],
}
UNTYPED_ODDITIES = {
    "dose": [LONE, 2**62, b"\xff", "1,5"],
    "fee": [LONE, 0.1, Decimal("1e40")],
    "seen": [LONE, 1_700_000_000, dt.date(2020, 1, 1)],
    "note": [{"code": "a", LONE: 1}, [1, 2], 7],
}
SCHEMA = pa.schema(
    {
        "who": pa.string(),
        "ward": pa.string(),
        "dose": pa.float64(),
        "fee": pa.decimal128(12, 3),
        "seen": pa.timestamp("us"),
        "note": pa.struct({"code": pa.string()}),
    }
)


def visits(rng):
    return [
        {
            "who": f"p{at // 2}",
            "ward": str(rng.choice(["1", "2"]) if at >= PANDAS_LEVELS - 2 else at + 3),
            "dose": float(rng.integers(1, 4)),
            "fee": Decimal(int(rng.integers(10, 13))),
            "seen": NEW_YEAR + dt.timedelta(int(rng.integers(300))),
            "note": {"code": str(rng.choice(["a", "b"]) if at >= POLARS_LEVELS - 2 else at)},
        }
        for at in range(ROWS)
    ]


def with_odd_person(rows, oddities, rng):
    """They have more rows than any cap, and between them every odd cell, in a random order.

    Each of their rows is there once more with no id.
    """
    oddities = {
        name: [own[at] for at in rng.permutation(len(own))] for name, own in oddities.items()
    }
    who, rows = oddities["who"][0], list(rows)
    for at in range(max(map(len, oddities.values()))):
        cells = {name: own[at % len(own)] for name, own in oddities.items()}
        rows.insert(int(rng.integers(len(rows) + 1)) if at else 0, cells | {"who": who})
        rows.insert(int(rng.integers(len(rows) + 1)), cells | {"who": None})
    return rows


def arrow(rows, place):
    table = pa.Table.from_pylist(rows, SCHEMA)
    return table.set_column(1, "ward", table["ward"].dictionary_encode())


def spark_parquet(rows, place):
    table, file = pa.Table.from_pylist(rows, SCHEMA), place.folder / "t.parquet"
    pq.write_table(table, file, use_deprecated_int96_timestamps=True, store_schema=False)
    return str(file)


def pandas_parquet(rows, place):
    frame = pa.Table.from_pylist(rows, SCHEMA).to_pandas(types_mapper=pd.ArrowDtype)
    frame = frame.drop(columns="note").assign(ward=pd.Categorical([row["ward"] for row in rows]))
    frame.attrs["rows"] = len(rows)
    frame.to_parquet(file := place.folder / "t.parquet")
    return str(file)


def hive(rows, place):
    pq.write_to_dataset(pa.Table.from_pylist(rows, SCHEMA), place.folder, ["ward"])
    return str(place.folder)


def delta(rows, place):
    table = pa.Table.from_pylist(rows, SCHEMA)
    pytest.importorskip("deltalake").write_deltalake(place.folder, table, partition_by=["ward"])
    return str(place.folder)


def csv_file(rows, place):
    with (place.folder / "t.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, SCHEMA.names)
        writer.writeheader()
        writer.writerows(rows)
    return file.name


def pandas_objects(rows, place):
    frame = pd.DataFrame(rows, dtype=object)
    return frame.astype({"ward": "category"}).set_index("seen")


def polars_enums(rows, place):
    polars = pytest.importorskip("polars")
    codes = sorted({row["note"]["code"] for row in rows if row["note"]})
    kinds = {"ward": polars.Categorical, "note": polars.Struct({"code": polars.Enum(codes)})}
    return polars.from_arrow(pa.Table.from_pylist(rows, SCHEMA)).cast(kinds)


def polars_parquet(rows, place):
    polars_enums(rows, place).write_parquet(file := place.folder / "t.parquet")
    return str(file)


def sqlite(rows, place, **keys):
    def held(cell):
        return cell if isinstance(cell, int | float | bytes | None) else str(cell)

    url = f"sqlite:///{place.folder}/t.db"
    _fill(url, "TEXT", [{name: held(cell) for name, cell in row.items()} for row in rows])
    return read_table(url, SourceOptions(**keys), infer_types=False)


def postgres(rows, place, **keys):
    url = place.fixture("postgres_url")
    rows = [row | {"note": json.dumps(row["note"])} for row in rows]
    _fill(sa.make_url(url).set(password=PASSWORD), "JSONB", rows)
    return read_table(url, SourceOptions(**keys), infer_types=False)


def _fill(url, json_type, rows):
    columns = f"who TEXT, ward TEXT, dose FLOAT, fee NUMERIC, seen TIMESTAMP, note {json_type}"
    insert = sa.text("INSERT INTO t VALUES (:who, :ward, :dose, :fee, :seen, :note)")
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql("DROP TABLE IF EXISTS t")
        connection.exec_driver_sql(f"CREATE TABLE t ({columns})")
        connection.execute(insert, rows)


@dataclass
class Place:
    folder: Path
    fixture: Callable


ANY_ODDITIES = {name: own + UNTYPED_ODDITIES.get(name, []) for name, own in TYPED_ODDITIES.items()}
POSTGRES_ODDITIES = TYPED_ODDITIES | {
    "fee": [Decimal("1e40"), Decimal("0.1234567890123"), Decimal("NaN")],
    "note": ANY_ODDITIES["note"],
}
SOURCES = {
    "arrow": (arrow, TYPED_ODDITIES),
    "spark parquet": (spark_parquet, TYPED_ODDITIES),
    "pandas parquet": (pandas_parquet, TYPED_ODDITIES),
    "polars parquet": (polars_parquet, TYPED_ODDITIES),
    "hive": (hive, TYPED_ODDITIES),
    "delta": (delta, TYPED_ODDITIES),
    "csv": (csv_file, ANY_ODDITIES),
    "pandas": (pandas_objects, ANY_ODDITIES),
    "polars": (polars_enums, TYPED_ODDITIES),
    "sqlite table": (partial(sqlite, table="t"), ANY_ODDITIES),
    "sqlite query": (partial(sqlite, query="SELECT * FROM t"), ANY_ODDITIES),
    "postgres table": (partial(postgres, table="t"), POSTGRES_ODDITIES),
    "postgres query": (partial(postgres, query="SELECT * FROM t"), POSTGRES_ODDITIES),
}
