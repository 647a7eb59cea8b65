"""What a release leaves with the private artifacts, and whether the next may carry its rows."""

from typing import Self

from pydantic import BaseModel

from synth.columns.roles import Treatment
from synth.fitting.decisions import DatasetDecisions
from synth.gate import Verdict
from synth.metrics.scores import Scorecard
from synth.release.continuity import Original
from synth.release.manifest import Document, ReleaseId
from synth.spec.columns import Fake

_LEARNED, _AS_ID = "learned", "learned as an id"


class Basis(BaseModel):
    """What all of a release's rows rest on. Rows are carried only while it stays the same."""

    spec: dict[str, str]
    """A digest of each key that says how the model is made and what it may keep."""
    sides: str
    """`HoldoutKey.sides`. A leak check is void if an earlier model learned from its holdout."""
    columns: dict[str, str]

    @classmethod
    def of(cls, spec: dict[str, str], sides: str, decisions: DatasetDecisions) -> Self:
        columns = {
            f"{name}.{one.name}" if decisions.spec.tables else one.name: _origin(one)
            for name in decisions.private
            for one in decisions.of_source(name).released
        }
        return cls(spec=spec, sides=sides, columns=columns)

    def difference_from(self, earlier: Self) -> str | None:
        if keys := _unequal(self.spec, earlier.spec):
            return f"the spec's {', '.join(keys)} changed"
        if self.sides != earlier.sides:
            return "the holdout's key was lost, or other columns now tell who a person is"
        for name in _unequal(self.columns, earlier.columns):
            was, now = (one.columns.get(name, "absent") for one in (earlier, self))
            if (was, now) != (_AS_ID, _LEARNED):  # Those rows are only better protected.
                return f"the column {name!r} was {was}, and is {now}"
        return None


class Findings(BaseModel):
    """What a card says of real rows. While few people have changed, later cards repeat it: the
    same rows scored against one more person would show that person's values."""

    release_id: ReleaseId
    scores: Scorecard
    verdict: Verdict
    relations: list[str]


class State(Document):
    basis: Basis
    rows: int | None
    """The spec's."""
    source_rows: dict[str, int]
    """By table. This and what follows are of the source for which the rows last grew or shrank."""
    cells: int
    sketch: list[int]
    findings: Findings
    stand_ins: dict[str, dict[str, list[str]]] = {}
    """By table and column, the made-up cities and companies that this release may hold."""
    remade: dict[str, Original] = {}
    """By table that is made up, and not learned."""


def _origin(column: Treatment) -> str:
    if not column.role.is_modelled:
        return "blank" if column.fake == Fake.BLANK else "made up"
    return "public" if column.is_public else _AS_ID if column.avoids_real else _LEARNED


def _unequal(ours: dict[str, str], theirs: dict[str, str]) -> list[str]:
    return [key for key in ours | theirs if ours.get(key) != theirs.get(key)]
