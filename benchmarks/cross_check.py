"""Our attribute inference and singling out beside anonymeter's, on leaks of known size.

    python benchmarks/cross_check.py ADULT.parquet PYTHON

PYTHON is that of an environment with anonymeter and pyarrow. Each figure is a risk:
(success on train - success on the holdout) / (1 - success on the holdout).
"""

import json
import subprocess
import sys
import tempfile

import pandas as pd

ROWS = 6_000
LEAKS = (0.0, 0.25, 0.5, 1.0)
SECRETS = {"occupation": False, "age": True}
"""Whether each is a number."""
PARTS = ("train", "holdout", "synthetic")


def ours(train, holdout, synthetic):
    import pyarrow as pa

    from synth.metrics.scorecard import score
    from synth.spec.columns import ColumnSpec

    tables = (pa.Table.from_pandas(rows) for rows in (train, holdout, synthetic))
    card = score(*tables, columns={name: ColumnSpec(sensitive=True) for name in SECRETS})
    guesses = {column.name: column.inference for column in card.columns}
    rates = [(guesses[name].value, guesses[name].real) for name in SECRETS]
    rates.append((card.privacy.singling_out.value, card.privacy.singling_out_control))
    return [max(0.0, (rate - control) / (1 - control)) for rate, control in rates]


def theirs(train, holdout, synthetic):
    from anonymeter.evaluators import InferenceEvaluator, SinglingOutEvaluator

    tables = {"ori": train, "syn": synthetic, "control": holdout}
    attacks = [
        InferenceEvaluator(
            **tables,
            aux_cols=list(train.columns.drop(name)),
            secret=name,
            regression=is_number,
            n_attacks=1000,
        ).evaluate(n_jobs=1)
        for name, is_number in SECRETS.items()
    ]
    attacks.append(SinglingOutEvaluator(**tables, n_attacks=500, n_cols=4, seed=0).evaluate())
    return [attack.risk().value for attack in attacks]


def in_their_environment(python, tables):
    with tempfile.TemporaryDirectory() as folder:
        for part, rows in zip(PARTS, tables, strict=True):
            rows.to_parquet(f"{folder}/{part}.parquet")
        return json.loads(subprocess.check_output([python, __file__, "--theirs", folder]))


def main(adult, python):
    rows = pd.read_parquet(adult).sample(3 * ROWS, random_state=0)
    train, holdout, fresh = (rows[at : at + ROWS] for at in range(0, len(rows), ROWS))
    print("| Training rows leaked |", " | ".join(SECRETS), "| singling out |\n|--:|--:|--:|--:|")
    for leak in LEAKS:
        cut = round(leak * ROWS)
        mixed = pd.concat([train[:cut], fresh[cut:]])
        tables = [part.reset_index(drop=True) for part in (train, holdout, mixed)]
        pairs = zip(ours(*tables), in_their_environment(python, tables), strict=True)
        print(
            f"| {leak:.0%} |", " | ".join(f"{a:.2f} / {b:.2f}" for a, b in pairs), "|", flush=True
        )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--theirs", folder]:
            print(json.dumps(theirs(*(pd.read_parquet(f"{folder}/{p}.parquet") for p in PARTS))))
        case [adult, python]:
            main(adult, python)
        case _:
            sys.exit(__doc__)
