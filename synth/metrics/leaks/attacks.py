"""The attacks on whole rows of the learned columns. Each sets training rows beside held ones."""

from collections.abc import Sequence

import numpy as np

from synth.metrics.features import Feature, Matrices, encode, to_points
from synth.metrics.figures import Figure, Privacy
from synth.metrics.inputs import Inputs
from synth.metrics.leaks.copies import copies, count_kinds
from synth.metrics.leaks.inference import inference
from synth.metrics.leaks.membership import membership
from synth.metrics.leaks.neighbours import NEAR, nearest
from synth.metrics.leaks.oversampling import favoured_people
from synth.metrics.leaks.records import repeated_records
from synth.metrics.leaks.regions import in_same_regions
from synth.metrics.leaks.singling_out import singling_out
from synth.metrics.noise import share_beside, wilson
from synth.metrics.subsets import MAX_ROWS, Tables, shuffled_subsets
from synth.seeds import derive_rng
from synth.spec.columns import Role

MAX_QUERIES = 2_000
MAX_POOL_CELLS = 2_000_000
MAX_REFERENCE_ROWS = 10_000


class Attacks:
    def __init__(self, inputs: Inputs, features: Sequence[Feature], matrices: Matrices) -> None:
        self._inputs, self._features = inputs, features
        # A subset of all rows, and one with a single real row for each person.
        self._rows = self._people = matrices
        if inputs.victims is not inputs.whole.tables:
            subsets = shuffled_subsets(inputs.victims, inputs.seed)
            self._people = Matrices(*(encode(features, table) for table in subsets))

    def privacy(self) -> Privacy | None:
        """None if the holdout repeats training rows, and so is no baseline."""
        inputs, readers = self._inputs, [feature.reader for feature in self._features]
        kinds = count_kinds(readers, inputs.apart)
        if (found := copies(kinds)).shares_rows:
            return None
        train, holdout, synthetic = self._points(inputs.whole.tables, self._rows)
        near_copies = share_beside(_is_near(synthetic, train), _is_near(holdout, train))
        train_rows = len(train)
        if self._people is not self._rows:
            train, holdout, synthetic = self._points(inputs.victims, self._people)
        by_distance, by_density = membership(train[:MAX_QUERIES], holdout, synthetic)
        ours, real = (
            singling_out(self._features, one, derive_rng(inputs.seed, "singling out"))
            for one in (self._people, self._people._replace(synthetic=self._people.train))
        )
        return Privacy(
            exact_copies=found.exact,
            unique_copies=found.unique,
            near_copies=near_copies,
            favoured_people=favoured_people(train, holdout, synthetic, train_rows),
            closer_to_train=_closer_to_train(synthetic[:MAX_QUERIES], train, holdout),
            membership_distance=by_distance,
            membership_density=by_density,
            singling_out=ours and ours.model_copy(update={"real": real and real.real}),
            singling_out_control=ours and ours.real,
            repeated_records=list(repeated_records(readers, inputs.apart, kinds)),
        )

    def inference(self, name: str, role: Role) -> Figure | None:
        """How well the other columns give away a training row's value in the column `name`."""
        if len(self._features) < 2:
            return None
        secret = [feature.reader.name for feature in self._features].index(name)
        return inference(self._features, self._people, secret, role == Role.TIME)

    def _points(self, tables: Tables, subsets: Matrices) -> list[np.ndarray]:
        features, rng = self._features, derive_rng(self._inputs.seed, "regions")
        most = min(MAX_ROWS, MAX_POOL_CELLS // len(features))
        pools = in_same_regions(features, tables, most, rng) if len(tables.train) > most else None
        pairs = zip(pools or subsets, (most, min(most, MAX_REFERENCE_ROWS), most), strict=True)
        return [to_points(features, pool[:size]) for pool, size in pairs]


def _is_near(rows: np.ndarray, train: np.ndarray) -> np.ndarray:
    """A row beside a natural duplicate has two nearest rows, and so points at no one."""
    distances, _ = nearest(rows[:MAX_QUERIES], train, 2)
    return distances[:, 0] < NEAR * distances[:, 1]


def _closer_to_train(rows: np.ndarray, train: np.ndarray, holdout: np.ndarray) -> Figure:
    size = min(len(train), len(holdout))
    to_train, to_holdout = (nearest(rows, pool[:size])[0].round(6) for pool in (train, holdout))
    share = float(np.mean((to_train < to_holdout) + (to_train == to_holdout) / 2))
    # Which real rows fell on each side varies too, not only which synthetic rows were drawn.
    effective = max(1, round(1 / (1 / len(rows) + 1 / size)))
    return Figure(value=share, real=0.5, interval=wilson(share, effective))
