"""The audit's likelihood attack on a whole table, and on its target's rarest class alone.

    python benchmarks/exposure.py TABLE.parquet [TARGET] [--quality best]

`synth audit` reads at most 50,000 rows, which is too few for longer training or for a rare class's
own network to begin. Each row counts as a person here.
"""

import argparse

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.metrics import roc_auc_score

from synth import Synthesizer


def show(
    label: str,
    models: list[Synthesizer],
    rows: pa.Table,
    is_member: np.ndarray,
    is_rare: np.ndarray | None,
) -> None:
    ratios = models[0].log_prob(rows) - models[1].log_prob(rows)
    print(f"{label}: {roc_auc_score(is_member, ratios):.3f}")
    if is_rare is not None:
        rare = roc_auc_score(is_member[is_rare], ratios[is_rare])
        print(f"  of the rarest class's {is_rare.sum()} rows: {rare:.3f}")


def in_rarest_class(rows: pa.Table, target: str) -> np.ndarray:
    labels = rows[target].to_pandas()
    return (labels == labels.value_counts().idxmin()).to_numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table")
    parser.add_argument("target", nargs="?")
    parser.add_argument("--quality", default="default", choices=["default", "best"])
    args = parser.parse_args()
    table = pq.read_table(args.table)
    table = table.take(np.random.default_rng(0).permutation(len(table)))
    size, keys = len(table) * 2 // 5, {"target": args.target, "protection": {"person": False}}
    members, reference, outsiders = table[:size], table[size : 2 * size], table[2 * size :]
    rows = pa.concat_tables([members, outsiders])
    is_rare = in_rarest_class(rows, args.target) if args.target else None
    judged = rows, np.arange(len(rows)) < size, is_rare
    models = [Synthesizer(quality=args.quality, **keys).fit(one) for one in (members, reference)]
    show("From the model folder", models, *judged)
    copies = [Synthesizer(**keys).fit(model.sample(size, seed=0)) for model in models]
    show("From the rows", copies, *judged)


if __name__ == "__main__":
    main()
