"""Links that only the meaning of the columns shows, in rows drawn at default settings.

    python benchmarks/links.py DATA

DATA holds diabetes.parquet and retail.parquet.
"""

import logging
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from synth import Synthesizer

DIED = [11, 19, 20, 21]  # The discharge codes that mean it.
CLIPPED = 5  # Protection leaves out the extremes of so many people.


def drawn(real: pd.DataFrame, seed: int) -> pd.DataFrame:
    return Synthesizer(seed=seed).fit(real).sample(len(real), seed=seed).to_pandas()


def impossible_stays(stays: pd.DataFrame) -> str:
    codes = stays[["diag_1", "diag_2", "diag_3"]].apply(pd.to_numeric, errors="coerce")
    pregnant = stays[((codes >= 630) & (codes < 680)).any(axis=1)]
    dead = stays[stays.discharge_disposition_id.isin(DIED)]
    return (
        f"{(pregnant.gender == 'Male').sum()} of {len(pregnant)} pregnancies are men's, and "
        f"{(dead.readmitted != 'NO').sum()} of {len(dead)} who died are readmitted"
    )


def revenue(lines: pd.DataFrame) -> float:
    return float((lines.Quantity * lines.UnitPrice).mean())


def clipped(lines: pd.DataFrame) -> pd.DataFrame:
    people = lines.groupby(lines.CustomerID.astype("string").fillna("i" + lines.InvoiceNo))

    def within(name: str) -> pd.Series:
        lows, highs = np.sort(people[name].min()), np.sort(people[name].max())
        return lines[name].clip(lows[CLIPPED - 1], highs[-CLIPPED])

    return lines.assign(Quantity=within("Quantity"), UnitPrice=within("UnitPrice"))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    diabetes, retail = (
        pd.read_parquet(Path(sys.argv[1], f"{n}.parquet")) for n in ("diabetes", "retail")
    )
    print("Real:", impossible_stays(diabetes))
    print("Synthetic:", impossible_stays(drawn(diabetes, 0)))
    print(f"Revenue a line: {revenue(retail):.2f}, clipped {revenue(clipped(retail)):.2f}")
    print("Synthetic:", [round(revenue(drawn(retail, seed)), 2) for seed in range(5)])
