"""A family as one row of features: its root's columns, and a summary of each table below it."""

from dataclasses import dataclass

import pandas as pd

from referee.database import Frames, Link, Schema
from referee.features import encode, is_category, is_numeric

MAX_CATEGORIES = 30
COMMON_CATEGORIES = 3
MAX_DISTINCT_SHARE = 0.2  # Text with more distinct values is a name or an id, and is left out.


@dataclass(frozen=True)
class Summariser:
    schema: Schema
    train: Frames
    frames: Frames

    def families(self) -> pd.DataFrame:
        return pd.concat([self._values(self.schema.root), self._below(self.schema.root)], axis=1)

    def _values(self, table: str) -> pd.DataFrame:
        """A table's own values, and those of the rows that it looks up."""
        keys = [self.schema.key(table), *(link.column for link in self.schema.links(table))]
        real = self.train[table].drop(columns=keys, errors="ignore")
        kept = [
            name
            for name, column in real.items()
            if is_numeric(column) or column.nunique() < MAX_DISTINCT_SHARE * len(real)
        ]
        own = encode(self.frames[table], real[kept], MAX_CATEGORIES)
        return pd.concat([own, *map(self._looked_up, self.schema.lookups(table))], axis=1)

    def _looked_up(self, link: Link) -> pd.DataFrame:
        keys = self.frames[link.parent][self.schema.key(link.parent)]
        by_key = self._values(link.parent).set_axis(keys)[~keys.duplicated().to_numpy()]
        wanted = self.frames[link.child][link.column]
        return by_key.reindex(wanted).set_axis(wanted.index).add_prefix(f"{link.column}.")

    def _below(self, table: str) -> pd.DataFrame:
        """For each row of a table, the summaries of the rows that it owns."""
        rows = self.frames[table]
        parts = [rows[[]]]
        for link in self.schema.owned_by(table):
            summary = self._summary(link).reindex(rows[self.schema.key(table)])
            summary["count"] = summary["count"].fillna(0)
            parts.append(summary.set_axis(rows.index).add_prefix(f"{link.child}/"))
        return pd.concat(parts, axis=1)

    def _summary(self, link: Link) -> pd.DataFrame:
        rows, order = self.frames[link.child], self.schema.order(link.child)
        rows = rows.sort_values(order, kind="stable") if order else rows
        owners = rows[link.column]
        features = {"count": owners.value_counts()}
        for name, column in self._values(link.child).loc[rows.index].items():
            figures = _spread(column, owners) | (_course(column, owners) if order else {})
            features |= {f"{name} {what}": figure for what, figure in figures.items()}
        below = self._below(link.child).astype(float).groupby(owners).mean()
        # Rounding keeps the order of a sum from setting two equal means apart.
        return pd.concat([pd.DataFrame(features), below], axis=1).round(6)


def _spread(column: pd.Series, owners: pd.Series) -> dict[str, pd.Series]:
    groups = column.groupby(owners)
    if is_category(column):
        shares = {
            f"share {code}": (column == code).groupby(owners).mean()
            for code in range(COMMON_CATEGORIES)
        }
        return shares | {"first": groups.first(), "distinct": groups.nunique()}
    figures = {how: groups.agg(how) for how in ("mean", "std", "min", "max", "nunique")}
    return figures | {"nulls": column.isna().groupby(owners).mean()}


def _course(column: pd.Series, owners: pd.Series) -> dict[str, pd.Series]:
    """How a column moves from each of an owner's rows to the next."""
    groups = column.astype(float).groupby(owners)
    steps = groups.diff().abs()
    repeats = {"repeats": steps.eq(0).where(steps.notna()).astype(float).groupby(owners).mean()}
    if is_category(column):
        return repeats
    ends = {"first": groups.first(), "last": groups.last()}
    return repeats | ends | {"step": steps.groupby(owners).mean()}
