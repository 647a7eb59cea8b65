"""How many of the values that stand for one real person or household come out."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth.columns.people import declared_person, joint_codes
from synth.columns.sharing import differ_between_people, shared_rows
from synth.metrics.emptiness import is_empty
from synth.metrics.figures import Figure
from synth.metrics.inputs import Inputs
from synth.metrics.leaks.holders import Cells, Holder, HolderSearch
from synth.metrics.noise import LEARNED_ODDS, most_share, wilson
from synth.metrics.values import Reader
from synth.parsing import arrow
from synth.seeds import derive_rng
from synth.spec.columns import Fake

# A column parts train from the holdout if at most this share of the holdout's rows meet train's.
MAX_MET = 0.05
MIN_BASELINE = 10
MIN_SHARED = 0.8
# The rule of three bounds a share of which no case was seen.
UNSEEN_MEETINGS, MAX_UNSEEN_SHARE = 3, 0.2
_PERSONAL = (Fake.EMAIL, Fake.PHONE, Fake.CARD, Fake.IBAN, Fake.NAME)


class OwnValues:
    """Of the decisions it trusts what the spec says. A guess can only add a check."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs, self._tables = inputs, inputs.whole.tables
        train, holdout, synthetic = self._tables
        self._is_train = np.arange(len(train) + len(holdout)) < len(train)
        self._synthetic: dict[str, np.ndarray] = {}
        self._columns = [self._cells(name) for name in synthetic.column_names]
        rng = derive_rng(inputs.seed, "holders")
        self._search = HolderSearch(self._columns, set(inputs.decisions.public), rng)

    def figures(self) -> dict[str, Figure]:
        """By column. With `person: false` the spec says that rows which share a value are many."""
        decisions = self._inputs.decisions
        if decisions.protection.person is False or decisions.min_rows == 1:
            return {}
        holders = list(self._search.holders())
        found = {
            one.key.name: self._figure(one) for one in holders if not self._is_shared(one, holders)
        }
        return {name: figure for name, figure in found.items() if figure}

    def _cells(self, name: str) -> Cells:
        reader = Reader.of(name, self._tables.train[name])
        values = pa.concat_arrays([reader.read(table) for table in self._tables])
        real = len(self._is_train)
        is_blank = np.concatenate([is_empty(table[name]) for table in self._tables])
        levels = pc.unique(values[:real].filter(~is_blank[:real])).sort()
        codes = pc.index_in(values, levels).fill_null(-1).to_numpy().astype(np.int64)
        self._synthetic[name] = codes[real:]
        plain = [arrow.plain(table[name]) for table in self._tables[:2]]
        column = pa.concat_arrays([plain[0], plain[1].cast(plain[0].type, safe=False)])
        numbers = (
            levels.to_numpy().clip(-1e100, 1e100) + reader.origin if reader.is_numeric else None
        )
        return Cells(name, column, codes[:real], numbers)

    def _is_shared(self, holder: Holder, holders: list[Holder]) -> bool:
        """Whether it is shown to be many people's, as a product is and a doctor is not."""
        key, decisions = holder.key, self._inputs.decisions
        is_personal = any(t.name == key.name and t.fake in _PERSONAL for t in decisions.treatments)
        has_date = any(arrow.is_time(trait.column.type) for trait in holder.traits)
        if key.is_id or is_personal or has_date or self._parts_the_tables(key):
            return False
        # Whoever split the rows by a column took that for the person.
        people = [one for one in holders if self._parts_the_tables(one.key)]
        if people and not any(key in one.traits for one in people):
            return True
        shares = (shared_rows(key.codes, one, decisions.min_rows) for one in self._sure_people())
        return any(share >= MIN_SHARED for share in shares)

    def _sure_people(self) -> Iterator[np.ndarray]:
        """Those whom the spec names, and those whom a column of personal data tells apart."""
        if person := declared_person(self._inputs.decisions.protection):
            real = [table.select(person.columns) for table in self._tables[:2]]
            yield person.number(pa.concat_tables(real, promote_options="permissive"))
        for one in (one for one in self._columns if differ_between_people(one.values)):
            # An address that repeats and fixes nothing is of somebody else, such as a recipient.
            is_own = len(one.counts) >= MIN_SHARED * one.counts.sum() or self._search.traits(one)
            if is_own or arrow.is_time(one.column.type):
                yield one.codes

    def _parts_the_tables(self, key: Cells) -> bool:
        held = key.codes[~self._is_train]
        met = self._in_train(key)[held[held >= 0]]
        return len(met) >= MIN_BASELINE and bool(met.mean() <= MAX_MET)

    def _in_train(self, key: Cells) -> np.ndarray:
        return np.bincount(key.codes[self._is_train] + 1, minlength=len(key.counts) + 1)[1:] > 0

    def _figure(self, holder: Holder) -> Figure | None:
        """The share of train's values that come out: alone, or for a number with its traits too."""
        key, in_train = holder.key, self._in_train(holder.key)
        comes_out = np.bincount(self._synthetic[key.name] + 1, minlength=len(in_train) + 1)[1:] > 0
        if not in_train.any():
            return None
        if key.numbers is None:
            figure, strangers = self._beside(comes_out, in_train), np.count_nonzero(~in_train)
            if holder.is_certain or figure.chance or not strangers:
                return figure
            # That none of a few of the holdout's comes out does not show that none could.
            return figure.allowing(min(UNSEEN_MEETINGS / strangers, MAX_UNSEEN_SHARE))
        figures = [
            self._beside(self._records_out(holder, 0), in_train, self._records_out(holder, 1))
        ]
        if key.is_whole and not key.is_dense:
            figures.append(self._beside(comes_out, in_train, self._neighbours_out(key)))
        return max(figures, key=lambda figure: figure.excess)

    def _records_out(self, holder: Holder, shift: int) -> np.ndarray:
        """For each value, whether a row comes out with its traits and the value `shift` on."""
        key, real = holder.key, len(self._is_train)
        own = np.where(key.codes >= 0, (key.codes + shift) % len(key.counts), -2)
        parts = [np.append(own, self._synthetic[key.name]) + 1]
        parts += [np.append(one.codes, self._synthetic[one.name]) for one in holder.traits]
        records = joint_codes(parts)
        is_out = np.isin(records[:real], records[real:])
        return np.bincount(key.codes + 1, is_out, len(key.counts) + 1)[1:] > 0

    def _neighbours_out(self, key: Cells) -> np.ndarray:
        """Whether the number after each real one comes out, which shows what chance does."""
        assert key.numbers is not None
        reader = Reader.of(key.name, self._tables.train[key.name])
        drawn = reader.numbers(self._tables.synthetic)
        return np.isin(key.numbers - reader.origin + key.step, drawn)

    def _beside(
        self, comes_out: np.ndarray, in_train: np.ndarray, decoys: np.ndarray | None = None
    ) -> Figure:
        """Chance is what the `decoys` show, or the holdout's own values, as namesakes' do."""
        ours, tests = comes_out[in_train], self._inputs.width
        baselines = [one for one in (comes_out[~in_train], decoys) if one is not None and one.any()]
        chances = [
            most_share(one.mean(), len(one), len(ours), tests, LEARNED_ODDS) for one in baselines
        ]
        return Figure(
            value=ours.mean(),
            real=max((one.mean() for one in baselines), default=0.0),
            chance=max(chances, default=0.0),
            interval=wilson(ours.mean(), len(ours)),
        )
