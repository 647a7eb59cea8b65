"""Columns as floats, which every score reads. A category is a pandas categorical of its codes."""

import numpy as np
import pandas as pd
from pandas.api import types

MAX_CATEGORIES = 250  # Boosted trees take at most 255.


def is_numeric(column: pd.Series) -> bool:
    if types.is_bool_dtype(column):
        return False
    return types.is_numeric_dtype(column) or types.is_datetime64_any_dtype(column)


def encode(rows: pd.DataFrame, train: pd.DataFrame, max_categories: int) -> pd.DataFrame:
    """The columns of `train`, as read from `rows`."""
    columns = {
        name: _numbers(rows[name], real)
        if is_numeric(real)
        else _codes(rows[name], real, max_categories)
        for name, real in train.items()
    }
    return pd.DataFrame(columns, index=rows.index)


def _numbers(column: pd.Series, real: pd.Series) -> pd.Series:
    if types.is_datetime64_any_dtype(real):
        epoch = pd.Timestamp("1970-01-01", tz="UTC")
        return (pd.to_datetime(column, utc=True) - epoch) / pd.Timedelta(seconds=1)
    return column.astype(float)


def _codes(column: pd.Series, real: pd.Series, limit: int) -> pd.Categorical:
    """0 for the commonest real value, and one last code for all that are rarer or unknown."""
    values, known = (one.astype("string").fillna("\0") for one in (column, real))
    commonest = known.value_counts().index[:limit]
    other = len(commonest)
    codes = commonest.get_indexer(values) % (other + 1)
    return pd.Categorical.from_codes(codes, range(other + 1))


def is_category(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def category_mask(features: pd.DataFrame) -> list[bool]:
    return [is_category(column) for _, column in features.items()]


def matrix(features: pd.DataFrame) -> np.ndarray:
    return features.astype(float).to_numpy()


def filled(column: pd.Series) -> np.ndarray:
    """Floats in which a null is the lowest value, so that they can be ranked."""
    return column.astype(float).fillna(-np.finfo(float).max).to_numpy()
