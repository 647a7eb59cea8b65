"""The loader of a registered model. MLflow stores a copy of this file in place of a pickle.

Every later version has to run the stored copy, so it imports public names only.
"""

import base64
import datetime as dt
import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

# Where the package is installed, its own library must be the one that the process imports.
if not find_spec("prefect_synth"):
    sys.path.insert(0, str(Path(__file__).with_name("synth.zip")))

from synth import DatabaseSynthesizer, InputError

DEFAULTS: dict[str, Any] = {"rows": 1000, "seed": -1, "where": [], "shares": []}


class Sampler:
    """`predict(None, params={"rows": 100, "seed": 1, "where": ["age>=30"]})` samples that many
    rows or families: a DataFrame, or for a database a dict of them.

    `predict(frame)` completes each row of the frame.
    """

    def __init__(self, folder: str) -> None:
        self._model = DatabaseSynthesizer.load(folder)

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> Any:
        asked, given = DEFAULTS | (params or {}), _as_frame(model_input)
        rows, where, shares = asked["rows"], list(asked["where"]), _shares(asked["shares"])
        seed = None if asked["seed"] is None or asked["seed"] < 0 else asked["seed"]
        if given.shape == (0, 0):
            return _answer(self._model.sample(rows, seed=seed, where=where, shares=shares))
        if where or shares or rows not in (DEFAULTS["rows"], len(given)):
            raise InputError(
                "Each row of the input is completed, so rows, where and shares do not apply. "
                "To sample new rows, pass None, or in a request no records."
            )
        return _answer(self._model.complete(given.reset_index(drop=True), seed=seed), given.index)


def _load_pyfunc(data_path: str) -> Sampler:
    """MLflow calls this."""
    return Sampler(data_path)


def _as_frame(model_input: Any) -> pd.DataFrame:
    """MLflow's server hands over a request's `inputs` as dicts of arrays."""
    if isinstance(model_input, pd.DataFrame):
        return model_input
    if hasattr(model_input, "columns") and hasattr(model_input, "__arrow_c_stream__"):
        return pa.table(model_input).to_pandas(types_mapper=pd.ArrowDtype)
    given = _plain(model_input)
    if isinstance(given, dict) and given and not any(isinstance(v, list) for v in given.values()):
        given = [given]
    is_records = isinstance(given, list) and all(isinstance(row, dict) for row in given)
    if not (given is None or is_records or isinstance(given, dict)):
        raise InputError("Pass a DataFrame of rows to complete, or None to sample new rows.")
    return pd.DataFrame(given, dtype=object)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(one) for key, one in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return value.tolist() if hasattr(value, "tolist") else value


def _shares(texts: list[str]) -> dict[str, dict[object, float]]:
    shares: dict[str, dict[object, float]] = {}
    for text in texts:
        condition, _, fraction = text.rpartition(":")
        try:
            column, value = condition.split("=", 1)
            shares.setdefault(column.strip(), {})[value.strip()] = float(fraction)
        except ValueError:
            raise InputError(f"The share {text!r}: write it like fraud=true:0.5") from None
    return shares


def _answer(drawn: pa.Table | dict[str, pa.Table], index: pd.Index | None = None) -> Any:
    if isinstance(drawn, dict):
        return {name: _answer(table) for name, table in drawn.items()}
    # Set in MLflow's server, which cannot write a dict of frames, a decimal or a null as JSON.
    if "__pyfunc_model_path__" in os.environ:
        text = json.dumps(drawn.to_pylist(), default=_as_text)
        return json.loads(text, parse_constant=lambda not_finite: None)
    is_plain = index is not None and _has_index(drawn)
    frame = drawn.to_pandas(types_mapper=_dtype, ignore_metadata=is_plain)
    return frame if index is None else frame.set_axis(index)


def _dtype(kind: pa.DataType) -> pd.ArrowDtype | None:
    """Python's times have no nanoseconds."""
    return pd.ArrowDtype(kind) if kind == pa.time64("ns") else None


def _has_index(table: pa.Table) -> bool:
    """Whether pandas would move some of its columns into the index."""
    stored = (table.schema.pandas_metadata or {}).get("index_columns", [])
    return any(isinstance(one, str) for one in stored)


def _as_text(value: object) -> str:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, dt.date | dt.time) else str(value)
