"""How the papers prepare each of their six real tables, and which models they train on it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.base import BaseEstimator

from synth.errors import InputError
from synth.metrics import predictors
from synth.metrics.adaboost import RealAdaBoost
from synth.seeds import derive_rng

ATTACKS = {
    "normal": "normal",
    "dos": "back land neptune pod smurf teardrop",
    "probe": "ipsweep nmap portsweep satan",
    "r2l": "ftp_write guess_passwd imap multihop phf spy warezclient warezmaster",
    "u2r": "buffer_overflow loadmodule perl rootkit",
}
"""The attack types of the KDD Cup 1999."""


@dataclass(frozen=True)
class Protocol:
    """`test_rows` are drawn at random from the first `rows`, unless `test_is_last`.

    Left out, they are a fifth of the table. `codes` are integer columns that name categories.
    """

    target: str
    metric: predictors.Metric
    models: Callable[[int], dict[str, BaseEstimator]]
    rows: int | None = None
    test_rows: int | None = None
    test_is_last: bool = False
    dropped: tuple[str, ...] = ()
    codes: tuple[str, ...] = ()
    relabel: Callable[[pa.ChunkedArray], pa.ChunkedArray] | None = None

    def split(self, name: str, table: pa.Table, seed: int) -> tuple[pa.Table, pa.Table]:
        """The same training and test rows for every model."""
        needed = [self.target, *self.dropped, *self.codes]
        test_rows = self.test_rows or len(table) // 5
        if set(needed) - set(table.column_names) or len(table) <= max(test_rows, 10):
            raise InputError(
                f"The papers' {name} table has the columns {', '.join(needed)} and more than "
                f"{test_rows:,} rows, and this one does not. Give a table of your own by its path."
            )
        table = table.drop_columns(list(self.dropped)).slice(0, self.rows)
        if self.relabel:
            position = table.column_names.index(self.target)
            table = table.set_column(position, self.target, self.relabel(table[self.target]))
        if not self.test_is_last:
            table = table.take(derive_rng(seed, "split", name).permutation(len(table)))
        cut = len(table) - test_rows
        return table.slice(0, cut), table.slice(cut)


def attack_types(labels: pa.ChunkedArray) -> pa.ChunkedArray:
    type_of = {attack: kind for kind, attacks in ATTACKS.items() for attack in attacks.split()}
    type_of |= {kind: kind for kind in ATTACKS}
    found = pc.index_in(pc.utf8_rtrim(labels.cast(pa.string()), "."), pa.array(type_of))
    if found.null_count:
        raise InputError("intrusion has labels from outside the KDD Cup 1999 training file.")
    return pc.take(pa.array(type_of.values()), found)


def log_shares(shares: np.ndarray) -> np.ndarray:
    return np.log(shares.clip(1, 20_000))


def _large_binary_models(seed: int) -> dict[str, BaseEstimator]:
    return predictors.multiclass_models(seed) | {"adaboost": RealAdaBoost()}


PROTOCOLS = {
    "adult": Protocol("income", "f1", predictors.binary_models, rows=32_561, test_rows=10_000),
    "census": Protocol(
        "income",
        "f1",
        _large_binary_models,
        test_rows=99_762,
        test_is_last=True,
        dropped=("instance_weight",),
        codes=("detailed_industry_recode", "detailed_occupation_recode"),
    ),
    "credit": Protocol("Class", "f1", _large_binary_models, test_rows=20_000, dropped=("Time",)),
    "covertype": Protocol("Cover_Type", "macro_f1", predictors.multiclass_models),
    "intrusion": Protocol("label", "macro_f1", predictors.multiclass_models, relabel=attack_types),
    "news": Protocol("shares", "r2", predictors.regression_models),
}
