"""Scores of a synthetic database. A third of the real families are kept back as test families.

A family is a root row with all the rows that it owns.

broken      how many keys repeat, and how many foreign keys point at nothing
backwards   the share of steps at which an ordered table's order falls, at worst, in %
counts      the KS distance of the number of rows for each parent, at worst, in %
detection   AUC of boosted trees that tell synthetic families from test families
by_table    the same, from the root's columns and one child table
membership  AUC of telling training families from test families by the nearest synthetic family
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from scipy.stats import ks_2samp

from referee.attacks import detection, membership
from referee.database import Frames, Link, Schema
from referee.summaries import Summariser

TEST_SHARE = 1 / 3
MIN_DETECTION_FAMILIES = 100
MAX_DETECTION_FAMILIES = 3_000
MIN_FEATURE_VALUES = 30


def split(source: Path, folder: Path) -> None:
    schema = Schema.of(source)
    frames = schema.read(source)
    is_test = np.random.default_rng(0).random(len(frames[schema.root])) < TEST_SHARE
    for side, roots in (("train", ~is_test), ("test", is_test)):
        (folder / side).mkdir(parents=True, exist_ok=True)
        masks = rows_of(roots, schema, frames)
        for name in schema.tables:
            table = pq.read_table(source / f"{name}.parquet")
            kept = table.filter(np.asarray(masks[name])) if name in masks else table
            pq.write_table(kept, folder / side / f"{name}.parquet")
        shutil.copyfile(source / "schema.json", folder / side / "schema.json")


def rows_of(roots: np.ndarray, schema: Schema, frames: Frames) -> dict[str, np.ndarray]:
    """Which rows go with these roots. A table that is left out goes whole to both sides."""
    masks = {schema.root: roots}
    for child, column, parent in schema.ownership():
        masks[child] = frames[child][column].isin(frames[parent][schema.key(parent)][masks[parent]])
    for child, column, parent in [link for name in masks for link in schema.lookups(name)]:
        refers_to_itself = any(link.parent == parent for link in schema.links(parent))
        if parent not in masks and parent not in schema.public and not refers_to_itself:
            used = frames[child][column][masks[child]]
            masks[parent] = frames[parent][schema.key(parent)].isin(used)
    return masks


def score(folder: Path, synthetic_folder: Path) -> dict:
    schema = Schema.of(folder / "train")
    real, held, drawn = map(schema.read, (folder / "train", folder / "test", synthetic_folder))
    train, test, synthetic = (
        Summariser(schema, real, frames).families() for frames in (real, held, drawn)
    )
    links = list(schema.ownership())
    return {
        "broken": broken_keys(schema, drawn),
        "backwards": round(100 * max(backward_share(schema, drawn, link) for link in links), 2),
        "counts": round(100 * max(count_distance(schema, real, drawn, link) for link in links), 2),
        "detection": family_detection(test, synthetic),
        "by_table": {
            link.child: family_detection(test.filter(regex=f"^[^/]*$|^{link.child}/"), synthetic)
            for link in schema.owned_by(schema.root)
        },
        "membership": round(membership(*(f.astype(float) for f in (train, test, synthetic))), 3),
    }


def family_detection(test: pd.DataFrame, synthetic: pd.DataFrame) -> float | None:
    if len(test) < MIN_DETECTION_FAMILIES:
        return None
    telling = test.columns[(test.nunique() > 1) & (test.count() >= MIN_FEATURE_VALUES)]
    return round(detection(test[telling], synthetic[telling], MAX_DETECTION_FAMILIES), 3)


def broken_keys(schema: Schema, frames: Frames) -> int:
    repeats = [frames[name][key].duplicated() for name in frames if (key := schema.key(name))]
    orphans = [
        ~frames[child][column].dropna().isin(frames[parent][schema.key(parent)])
        for name in frames
        for child, column, parent in schema.links(name)
    ]
    return int(sum(flags.sum() for flags in repeats + orphans))


def backward_share(schema: Schema, frames: Frames, link: Link) -> float:
    if not (order := schema.order(link.child)):
        return 0.0
    rows = frames[link.child]
    return float((rows.groupby(link.column)[order].shift() > rows[order]).mean())


def count_distance(schema: Schema, real: Frames, drawn: Frames, link: Link) -> float:
    def children(frames: Frames) -> pd.Series:
        parents = frames[link.parent][schema.key(link.parent)]
        return parents.map(frames[link.child][link.column].value_counts()).fillna(0)

    return float(ks_2samp(children(real), children(drawn), method="asymp").statistic)
