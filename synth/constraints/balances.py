"""A running balance: a column that is its value in the row before, plus or minus an amount."""

from collections.abc import Collection, Iterator
from fractions import Fraction
from itertools import permutations
from typing import Literal

import numpy as np

from synth.columns.values import Frame, State, Values
from synth.constraints.base import Formula
from synth.constraints.joined_search import MIN_FAMILIES, JoinedSearch, rounding_slack
from synth.constraints.search import TRIAL_ROWS
from synth.context.keys import previous_key, shown
from synth.context.tokens import LEVELS, level_token
from synth.encoding.histogram import Histogram
from synth.storage.stored import Numbers

MAX_SIGN_LEVELS = 30
# Rows of one day often come in no fixed order, so many real balances seem not to add up.
MIN_SHARE_MET = 0.6
HIGH = 0.99


class Balance(Formula):
    """The `sources` are the balance before, the amount, and perhaps a column that gives its sign.

    The sign is minus for the `debits` among that column's values. `ratio` turns the amount's ticks
    into the column's. With `opens_empty` a first row starts from zero; else its value is learned.
    """

    kind: Literal["balance"] = "balance"
    ratio: Fraction
    debits: Numbers
    always_debit: bool = False
    opens_empty: bool = False

    def change(self, frame: Frame) -> np.ndarray:
        amount, *signs = (frame[key] for key in self.sources[1:])
        ratio = int(self.ratio) if self.ratio.denominator == 1 else float(self.ratio)
        is_debit = np.full(len(amount), self.always_debit)
        if signs:
            is_debit = signs[0].present & np.isin(signs[0].numbers, self.debits)
        return np.where(is_debit, -amount.numbers, amount.numbers) * ratio

    def compute(self, frame: Frame) -> Values:
        before = frame[self.sources[0]]
        has_start = before.present | ((before.states == State.UNUSED) & self.opens_empty)
        is_covered = frame[self.column].present & has_start
        return Values.of(before.numbers + self.change(frame)).marked(~is_covered, State.UNUSED)

    def is_expected(self, drawn: Frame, support: Histogram) -> np.ndarray:
        """Whether the sum is overdrawn, or among the highest, just when the drawn balance is.

        A model cannot weigh an amount against a balance exactly, but knows that those are rare.
        """
        summed, own = (
            (one.numbers < 0) + 2 * (level_token(one, support).codes >= HIGH * LEVELS)
            for one in (self.applied(drawn), drawn[self.column])
        )
        return np.asarray(summed == own)

    def agrees(self, computed: Values, actual: Values, frame: Frame) -> np.ndarray:
        slack = rounding_slack(actual.numbers[actual.present])
        return np.asarray(np.abs(computed.numbers - actual.numbers) <= slack)

    def words(self) -> str:
        amounts = ", signed by ".join(map(shown, self.sources[1:]))
        return f"{shown(self.column)} is a running balance of {amounts}"


def find_balances(real: JoinedSearch, fixed: Collection[str]) -> list[Balance]:
    """`fixed` columns are worked out in another way."""
    found: dict[str, Balance] = {}
    for column, amount in permutations(real.numbers, 2):
        if column in (*fixed, *found) or amount in found or not real.can_set(column, amount):
            continue
        unsigned = Balance(
            column=column,
            sources=[previous_key(column), amount],
            ratio=real.scales[amount].unit / real.scales[column].unit,
            debits=np.zeros(0, int),
        )
        if _moves_by_its_amount(real, unsigned):
            is_first = real.places == 0
            best = max(_signings(real, unsigned), key=lambda one: _share_met(real, one, ~is_first))
            if _share_met(real, best, ~is_first) >= MIN_SHARE_MET:
                opens_empty = _share_met(real, best, is_first) >= MIN_SHARE_MET
                found[column] = best.model_copy(update={"opens_empty": opens_empty})
    return list(found.values())


def _moves_by_its_amount(real: JoinedSearch, balance: Balance) -> bool:
    trial = real.at(balance.subjects, np.flatnonzero(real.places > 0)[:TRIAL_ROWS])
    own, before = (trial[key].numbers for key in balance.subjects[:2])
    amounts, slack = np.abs(balance.change(trial)), rounding_slack(own)
    is_met = (np.abs(np.abs(own - before) - amounts) <= slack)[amounts > 4 * slack]
    return len(is_met) >= MIN_FAMILIES and bool(is_met.mean() >= MIN_SHARE_MET)


def _signings(real: JoinedSearch, unsigned: Balance) -> Iterator[Balance]:
    yield unsigned
    yield unsigned.model_copy(update={"always_debit": True})
    own, before, amount = (real[key].numbers for key in unsigned.subjects)
    votes = np.sign(own - before) * np.sign(amount) * (real.places > 0)
    for name, support in real.supports.items():
        signs, levels = real[name], support.exact
        if 1 < len(levels) <= MAX_SIGN_LEVELS and real.can_set(unsigned.column, name):
            is_debit = [votes[signs.present & (signs.numbers == one)].sum() < 0 for one in levels]
            signed = {"sources": [*unsigned.sources, name], "debits": levels[is_debit]}
            yield unsigned.model_copy(update=signed)


def _share_met(real: JoinedSearch, balance: Balance, is_chosen: np.ndarray) -> float:
    own, before = (real[key] for key in balance.subjects[:2])
    rows = own.present & is_chosen
    misses = np.abs(own.numbers - before.numbers - balance.change(real))[rows]
    return float(np.mean(misses <= rounding_slack(own.numbers[rows]))) if rows.any() else 0.0
