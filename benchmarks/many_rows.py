"""How often `copies of a few people` refuses sound rows, and planted copies, among many rows.

    python benchmarks/many_rows.py DATA [TABLE ...] [--seeds 3]

Each seed takes 100, 400 and 1,600 people of a table, holds a fifth out, and fits the default
model. Its rows, and other real rows where the table has enough, are 3 and 20 times as many. Plants
go into the model's rows, with their floats moved by 1% of a deviation.
"""

import argparse
import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from synth.fitting.deciding import decide_dataset
from synth.metrics.inputs import Inputs
from synth.metrics.leaks.attacks import Attacks
from synth.metrics.learned import Learned
from synth.metrics.subsets import Tables
from synth.spec.columns import Role
from synth.spec.database import DatabaseSpec
from synth.spec.gate import GatePolicy, Key
from synth.synthesizer.engine import Engine

TABLES = ["adult", "beijing", "diabetes", "intrusion", "magic", "shoppers", "telco", "titanic"]
SIZES, TIMES = (100, 400, 1600), (3, 20)


def planted(rows: pa.Table, copies: pa.Table, train: pa.Table, model: Engine) -> pa.Table:
    rng = np.random.default_rng(0)
    for one in (one for one in model.treatments if one.role.is_modelled):
        values = copies[one.name]
        if one.role == Role.NUMBER and pa.types.is_floating(values.type):
            noise = rng.normal(0, np.nanstd(train[one.name]) / 100, len(values))
            values = pa.chunked_array([values.to_numpy() + noise]).cast(values.type)
        column = pa.chunked_array(values.chunks + rows[one.name][len(values) :].chunks)
        rows = rows.set_column(rows.column_names.index(one.name), one.name, column)
    return rows


def trials(table: pa.Table, size: int, seed: int) -> Iterator[tuple[str, bool]]:
    rng, model = np.random.default_rng(seed), Engine(DatabaseSpec(seed=seed))
    whose = decide_dataset({"rows": table}, model.spec).tables["rows"].people(table)
    whose = np.arange(len(table)) if whose is None else whose
    place = rng.permutation(whose.max() + 1)[whose]
    if place.max() < size:
        return

    def people(first: float, last: float) -> pa.Table:
        return table.filter((first * size <= place) & (place < last * size))

    train, holdout = people(0, 0.8), people(0.8, 1)
    decisions = decide_dataset({"rows": people(0, 1)}, model.spec)
    model.fit_transformer({"rows": train}, decisions=decisions).train({"rows": train})

    def is_refused(rows: pa.Table) -> bool:
        inputs = Inputs.of(Tables(train, holdout, rows), decisions.tables["rows"], seed)
        learned = Learned(inputs)
        found = Attacks(inputs, learned.features, learned.matrices).privacy()
        return found.favoured_people.excess > GatePolicy().setting(Key.COPIES, True).value

    for times in TIMES:
        if place.max() >= (1 + times) * size:
            yield "fresh", is_refused(people(1, 1 + times))
        rows, order = model.sample(times * size, seed=seed)["rows"], rng.permutation(len(train))
        yield "model", is_refused(rows)
        plants = {f"{count} people": order[:count] for count in (5, 10, 25)}
        for name, chosen in (
            plants | {"one in a tenth": order[:1].repeat(len(rows) // 10)}
        ).items():
            yield name, is_refused(planted(rows, train.take(chosen), train, model))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", nargs="*", default=TABLES)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    for size in SIZES:
        tried, refused = Counter(), Counter()
        for name in args.tables:
            table = pq.read_table(args.data / f"{name}.parquet")
            table = table.take(np.random.default_rng(0).permutation(len(table))[:40_000])
            for seed in range(args.seeds):
                for kind, is_refused in trials(table, size, seed):
                    tried[kind] += 1
                    refused[kind] += is_refused
        print(size, *(f"{kind}: {refused[kind]}/{n}" for kind, n in tried.items()), flush=True)


if __name__ == "__main__":
    main()
