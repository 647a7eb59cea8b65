"""How often `synth score` refuses each kind of bad table, and passes fresh real rows.

    python benchmarks/gate_matrix.py DATA_DIR [TABLE...] [--rows N] [--seeds N] [--fresh-seeds N]

Each seed draws at most --rows rows of a table, and cuts them 4:1:4 by person into train, holdout
and fresh rows. A fault is made in the fresh rows, or from the training rows. Key and text columns
always come from the fresh rows, so that they cannot give a copy away.

The last lines give the gate's two error rates. With --release-seeds, refusals.py runs too.
"""

import argparse
import contextlib
import io
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from refusals import SMALLEST, print_refusals

from prefect_synth.deployments.cli import main as synth
from synth.inference.people.finding import find_people
from synth.inference.roles import assign_roles
from synth.spec.columns import Role
from synth.spec.fitting import FitSpec

TABLES = ["adult", "beijing", "default", "flights", "intrusion", "magic", "shoppers", "telco"]
TABLES += ["diabetes", "retail", "titanic", "penguins"]
MIN_SHARE = 0.02
"""The least share of rows that a lost category, lost nulls or a collapse touches."""
NOISE = 0.01
REFUSED = 4


class Faults:
    """Each public method makes one bad table."""

    def __init__(self, train: pd.DataFrame, fresh: pd.DataFrame, rng: np.random.Generator):
        self._train, self._fresh, self._rng = train, fresh, rng
        table = pa.Table.from_pandas(train)
        treatments = assign_roles(table, found=find_people(table, FitSpec()))
        self._roles = {t.name: t.role for t in treatments if t.role.is_modelled}

    def copy(self):
        return self._fresh.assign(**{name: self._train[name] for name in self._roles})

    def noisy_copy(self):
        """Numbers move by 1% of their deviation, and whole numbers stay whole."""
        rows = self.copy()
        for name in self._named(Role.NUMBER):
            column = rows[name]
            moved = column + self._rng.normal(0, NOISE * np.nan_to_num(column.std()), len(rows))
            rows[name] = moved.round() if (column.dropna() % 1 == 0).all() else moved
        return rows

    def five_percent_train(self):
        cut = round(len(self._fresh) * 0.05)
        return pd.concat([self.copy()[:cut], self._fresh[cut:]])

    def shuffled(self):
        columns = self._fresh.items()
        return pd.DataFrame({n: c.sample(frac=1, random_state=self._rng).array for n, c in columns})

    def collapsed_column(self):
        varied = [name for name in self._roles if self._shares(name)[1:].sum() >= MIN_SHARE]
        name = self._rng.choice(varied)
        return self._fresh.assign(**{name: self._shares(name).index[0]})

    def lost_category(self):
        """The rarest category with 2% of the rows, in a random column. None if there is none."""
        shares = {name: self._shares(name) for name in self._named(Role.CATEGORY)}
        levels = {name: share[share >= MIN_SHARE].index for name, share in shares.items()}
        if not (able := [name for name in levels if len(levels[name]) > 1]):
            return None
        name = self._rng.choice(able)
        return self._refilled(name, self._fresh[name] == levels[name][-1])

    def vanished_nulls(self):
        name = self._train[list(self._roles)].isna().mean().idxmax()
        return self._refilled(name, self._fresh[name].isna())

    def _named(self, role):
        return [name for name in self._roles if self._roles[name] == role]

    def _shares(self, name):
        return self._train[name].value_counts() / len(self._train)

    def _refilled(self, name, gone):
        rows = self._fresh.copy()
        others = rows[name][~gone].sample(gone.sum(), replace=True, random_state=self._rng)
        rows.loc[gone, name] = others.array
        return rows


FAULTS = [name for name in vars(Faults) if not name.startswith("_")]


def split(table, most, rng, with_nulls=False):
    """With `with_nulls`, a table that has few gets 3% in its last column."""
    rows = table.sample(min(most, len(table)), random_state=rng).reset_index(drop=True)
    if with_nulls and rows.isna().mean().max() < MIN_SHARE:
        last = rows.columns[-1]
        rows[last] = rows[last].convert_dtypes().mask(rng.random(len(rows)) < 0.03)
    whose = people_in(rows, rng)
    # Each row goes where its person's first row falls, once the people are laid end to end.
    place, size = np.searchsorted(np.sort(whose), whose), len(rows) * 4 // 9
    train, fresh, holdout = (rows[place // size == part] for part in range(3))
    size = min(len(train), len(fresh))
    return [part.reset_index(drop=True) for part in (train[:size], holdout, fresh[:size])]


def people_in(rows, rng):
    """Each row's person, numbered at random. Without any, each of the shuffled rows is one."""
    table = pa.Table.from_pandas(rows, preserve_index=False)
    if person := find_people(table, FitSpec()).person:
        return rng.permutation(len(rows))[person.number(table)]
    return np.arange(len(rows))


def is_refused(train, holdout, synthetic, label, verbose):
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{name}.parquet" for name in ("train", "holdout", "synthetic")]
        for path, rows in zip(paths, (train, holdout, synthetic), strict=True):
            rows.to_parquet(path, index=False)
        said, status = io.StringIO(), 0
        try:
            with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(said):
                synth(["score", paths[0], paths[2], "--holdout", paths[1]])
        except SystemExit as ending:
            status = ending.code or 0
    if status not in (0, REFUSED):
        raise SystemExit(f"{label}: {said.getvalue()}")
    if verbose:
        print(f"{label}: {said.getvalue().strip() or 'passed'}")
    return status == REFUSED


def matrix_row(name, table, options, totals):
    """`totals` gains the refusals of each kind."""
    refused, tried = dict.fromkeys(["fresh", *FAULTS], 0), Counter()
    for kind in refused:
        for seed in range(options.fresh_seeds if kind == "fresh" else options.seeds):
            rng = np.random.default_rng(options.first_seed + seed)
            train, holdout, rows = split(table, options.rows, rng, kind == "vanished_nulls")
            if kind != "fresh":
                rows = getattr(Faults(train, rows, rng), kind)()
            if rows is not None:
                tried[kind] += 1
                refused[kind] += is_refused(train, holdout, rows, f"{name} {kind}", options.verbose)
    totals.update(refused, bad=sum(tried[kind] for kind in FAULTS))
    passed = f"{options.fresh_seeds - refused.pop('fresh')}/{options.fresh_seeds}"
    return [name, f"{len(train):,}", passed, *(f"{n}/{tried[k]}" for k, n in refused.items())]


def print_error_rates(totals, options):
    fresh = len(options.tables) * options.fresh_seeds
    bad = totals["bad"]
    print(f"\nFresh real rows refused: {totals['fresh']} of {fresh}.")
    print(f"Bad tables passed: {bad - sum(totals[kind] for kind in FAULTS)} of {bad}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("tables", nargs="*", default=TABLES)
    parser.add_argument("--rows", type=int, default=13_500)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--fresh-seeds", type=int, default=20)
    parser.add_argument("--release-seeds", type=int, default=0)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="print each verdict")
    options = parser.parse_args()
    print("| Table | Train rows | Fresh rows passed |", " | ".join(FAULTS).replace("_", " "), "|")
    print("|---|" + "--:|" * (2 + len(FAULTS)))
    totals = Counter()
    for name in options.tables:
        table = pd.read_parquet(options.data / f"{name}.parquet")
        print("|", " | ".join(matrix_row(name, table, options, totals)), "|", flush=True)
    if options.release_seeds:
        print_refusals(options.data, SMALLEST, options.release_seeds)
    print_error_rates(totals, options)
