"""The format of `ledger.json`.

Consumers can read its folder, so it holds budgets, times and column names, and nothing of the rows.
"""

import datetime as dt
import hashlib
import math
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, TypeAdapter

from synth.privacy.spending import Budget, Charge
from synth.spec.columns import Protection
from synth.spec.privacy import Guarantee
from synth.storage.stored import Stored


class Lifetime(BaseModel):
    epsilon: float
    delta: float


class Unit(Stored):
    """What a fit protects: all the rows of one `person`, or else any `rows` rows.

    Only the costs of one unit add up. A fit for one row tells a hundred times its rho of ten rows,
    and its thresholds may let out a value that only those ten hold.
    """

    person: tuple[str, ...] = ()
    rows: int | None = None

    @classmethod
    def of(cls, guarantee: Guarantee) -> Self:
        if isinstance(guarantee, Protection) and guarantee.person_columns:
            # Each fit's noise follows its own cap, so the cap may change between fits.
            return cls(person=tuple(sorted(set(guarantee.person_columns))))
        return cls(rows=guarantee.rows_per_person or 1)

    def __str__(self) -> str:
        if self.person:
            return f"one person by {', '.join(map(repr, self.person))}"
        return "one row" if self.rows == 1 else f"any {self.rows} rows"


class Entry(BaseModel):
    """One fit, charged in full before it began. `charges` are filled in if it finished."""

    id: str
    at: dt.datetime
    run_id: str
    budget: Budget
    recorded_unit: Unit | None = None
    """Version 1 recorded none."""
    charges: list[Charge] = []

    @property
    def unit(self) -> Unit:
        """With none on record, only the rows that the noise was scaled for, and never a person."""
        return self.recorded_unit or Unit(rows=self.budget.rows_per_person)


class Account(BaseModel):
    """`lifetime` is the last one that a spec declared."""

    format_version: Literal[2] = 2
    lifetime: Lifetime | None = None
    entries: list[Entry] = []
    sha256: str = ""

    @property
    def delta(self) -> float | None:
        """The one at which all fits together are judged, if a spec declared it."""
        return self.lifetime.delta if self.lifetime else None

    @staticmethod
    def parse(text: bytes) -> "Account":
        """Raises a ValueError if the text is damaged, or of a later version."""
        written = _ANY_VERSION.validate_json(text)
        if written.sha256 != written.digest():
            raise ValueError("the digest is wrong")
        return written if isinstance(written, Account) else written.account()

    def text(self) -> str:
        sealed = self.model_copy(update={"sha256": self.digest()})
        return sealed.model_dump_json(indent=2, exclude_none=True) + "\n"

    def digest(self) -> str:
        costs = [
            (e.id, e.budget.rho, e.budget.threshold_delta, e.unit.person, e.unit.rows)
            for e in self.entries
        ]
        return _digest([self.lifetime and dict(self.lifetime), costs])


class _Entry1(Entry):
    lifetime: Lifetime | None = None


class _Version1(BaseModel):
    format_version: Literal[1]
    entries: list[_Entry1]
    sha256: str

    def account(self) -> Account:
        entries = [Entry(**dict(e) | {"budget": _in_full(e.budget)}) for e in self.entries]
        return Account(lifetime=self.entries[-1].lifetime if entries else None, entries=entries)

    def digest(self) -> str:
        costs = [
            (e.id, e.budget.rho, e.budget.threshold_delta, e.lifetime and dict(e.lifetime))
            for e in self.entries
        ]
        return _digest(costs)


def _in_full(budget: Budget) -> Budget:
    """Version 1 left out of its deltas the chance that a noisy count equals its threshold.

    With noise of deviation s and a threshold z deviations up, that is at most (z + 1/z) / s times
    what was counted. There z + 1/z is under 10, and s is least if one query takes all of rho.
    """
    least_deviation = budget.rows_per_person / math.sqrt(2 * budget.rho)
    delta = budget.threshold_delta * (1 + 10 / least_deviation)
    return budget.model_copy(update={"threshold_delta": delta})


def _digest(costs: object) -> str:
    """Against damage, such as a lost entry or a changed digit. It cannot stop a forger."""
    return hashlib.sha256(repr(costs).encode()).hexdigest()


_ANY_VERSION: TypeAdapter[_Version1 | Account] = TypeAdapter(
    Annotated[_Version1 | Account, Field(discriminator="format_version")]
)
