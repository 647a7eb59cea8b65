"""What it costs to look for people, and for copied groups of columns and broken relations.

    OMP_NUM_THREADS=1 python benchmarks/people.py DATA

DATA holds adult.parquet. The larger tables are drawn from its model. Times are CPU seconds.
"""

import logging
import sys
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from synth import Synthesizer
from synth.dataset.split import split_holdout
from synth.inference.decisions import decide
from synth.inference.people import find_people
from synth.metrics.inputs import Inputs
from synth.metrics.leaks.identifiers import Identifiers
from synth.metrics.leaks.own_values import OwnValues
from synth.metrics.relations import broken_relations
from synth.metrics.subsets import Tables


def seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def drawn(model: Synthesizer, rows: int, copies: int, seed: int) -> pa.Table:
    samples = [model.sample(rows, seed=100 * seed + at) for at in range(copies)]
    return pa.table({f"{n}{at}": s[n] for at, s in enumerate(samples) for n in s.column_names})


def line(real: pa.Table, synthetic: pa.Table) -> str:
    spec = Synthesizer().spec
    inputs = Inputs.of(Tables(*split_holdout(real, 0.2, 0), synthetic), decide(real, spec), 0)

    def check() -> None:
        identifiers = Identifiers(inputs)
        for name in real.column_names:
            identifiers.in_column(name)
        identifiers.in_groups()
        OwnValues(inputs).figures()
        broken_relations(inputs)

    times = seconds(lambda: find_people(real, spec)), seconds(check)
    return f"| {len(real):,} x {real.num_columns} | {times[0]:.2f} | {times[1]:.2f} |"


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    adult = pq.read_table(Path(sys.argv[1], "adult.parquet"))
    fitted = Synthesizer().fit(adult)
    print(line(adult, fitted.sample(len(adult), seed=0)))
    for shape in ((10 * len(adult), 1), (len(adult), 10)):
        print(line(drawn(fitted, *shape, seed=1), drawn(fitted, *shape, seed=2)), flush=True)
