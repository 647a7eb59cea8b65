"""What the gate says of rebalanced rows: the default model's own, and those with planted copies.

    python benchmarks/shares.py DATA [CASE ...] [--seeds 1] [--plants NAME ...] [--plain]

Each seed splits, fits, samples and judges as a release does, with no server. A plant puts training
rows of the rebalanced class, under made-up keys, in place of synthetic rows of that class.
"""

import argparse
import logging
import time
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from synth.fitting.deciding import decide_dataset
from synth.gate import judge
from synth.metrics.scorecard import score_dataset
from synth.release.series.holdout import HoldoutKey
from synth.spec.database import DatabaseSpec
from synth.spec.gate import GatePolicy
from synth.synthesizer.engine import Engine

CASES = {
    "telco": ("telco", "Churn", "Yes"),
    "titanic": ("titanic", "Embarked", "Q"),
    "shoppers": ("shoppers", "Revenue", True),
    "adult": ("adult", "income", ">50K"),
    "adult-rare": ("adult", "race", "Other"),
    "credit": ("credit", "Class", 1),
}
"""The table, and the class that is brought to half of the rows."""
PLANTS = {"none": 0.0, "all": None, "20%": 0.2, "5%": 0.05, "2%": 0.02}
"""The share of the class's real rows that come out once each. With None, they fill the class."""


def planted(
    rows: pd.DataFrame, real: pd.DataFrame, is_of_class: pd.Series, share: float | None
) -> pd.DataFrame:
    """`real` has the learned columns of the class's training rows."""
    rng, rows = np.random.default_rng(0), rows.copy()
    places = np.flatnonzero(is_of_class)
    count = len(places) if share is None else round(share * len(real))
    copied = np.resize(rng.permutation(len(real)), count)
    for name in real:
        rows.loc[places[:count], name] = real[name].to_numpy()[copied]
    return rows


@lru_cache(1)
def fitted(path: Path, seed: int) -> tuple[Engine, dict, dict]:
    table = pq.read_table(path)
    if path.stem == "credit":  # All its frauds, and a tenth of the rest.
        table = table.filter((table["Class"].to_numpy() == 1) | (np.arange(len(table)) % 10 == 0))
    source = {"rows": table}
    model = Engine(DatabaseSpec(seed=seed))
    decisions = decide_dataset(source, model.spec)
    _, train, holdout = HoldoutKey(secret=f"{seed:064x}").split(source, decisions, 0.2)
    model.fit_transformer(train, decisions=decisions, whole=source).train(train)
    return model, train, holdout


def lines(data: Path, case: str, seed: int, plants: list[str], plain: bool) -> Iterator[str]:
    table, column, value = CASES[case]
    model, train, holdout = fitted(data / f"{table}.parquet", seed)
    decisions, shares = model.decisions, None if plain else {column: {value: 0.5}}
    drawn = model.sample(decisions.roots, seed=seed, shares=shares)["rows"]
    rows, real = drawn.to_pandas(), train["rows"].to_pandas()
    learned = [one.name for one in model.treatments if one.role.is_modelled]
    real = real.loc[real[column] == value, learned]
    yield f"{len(real):,} of {len(train['rows']):,} training rows are in the class"
    for plant in plants:
        own = planted(rows, real, rows[column] == value, PLANTS[plant])
        made, started = {"rows": pa.Table.from_pandas(own, drawn.schema)}, time.process_time()
        scores = score_dataset(train, holdout, made, decisions, seed=seed, shares=shares)
        verdict = judge(scores, GatePolicy(), made_by=model.spec)
        seconds = time.process_time() - started
        failed = ", ".join(dict.fromkeys(check.check for check in verdict.failures)) or "passed"
        yield f"copies: {plant}, scored in {seconds:.1f} CPU seconds: {failed}"
        if plant == "none" and not verdict.passed:
            yield verdict.explain()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--plants", nargs="+", choices=PLANTS, default=list(PLANTS))
    parser.add_argument("--plain", action="store_true", help="at the source's shares, to compare")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    for case in args.cases:
        for seed in range(args.seeds):
            for line in lines(args.data, case, seed, args.plants, args.plain):
                print(f"{case}, seed {seed}: {line}", flush=True)


if __name__ == "__main__":
    main()
