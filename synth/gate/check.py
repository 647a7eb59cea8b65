"""One check: a question, the figure that answers it, and how that stands to its limit."""

from enum import StrEnum, auto

from pydantic import BaseModel, ConfigDict, computed_field

from synth.gate.questions import Question
from synth.metrics.figures import Figure
from synth.spec.gate import Key


class State(StrEnum):
    PASSED = auto()
    FAILED = auto()
    """Past its limit. With no figure, the score could not be computed."""
    LOOSENED = auto()
    """Within a limit that the spec made looser than the usual one."""
    OFF = auto()
    """The spec switched it off."""
    NOT_RUN = auto()
    """It was not asked for, or had nothing to read."""


class Direction(StrEnum):
    AT_MOST = auto()
    AT_LEAST = auto()


class Check(BaseModel):
    model_config = ConfigDict(frozen=True)

    question: Question
    check: str
    """Its name, for people. Several names can share a question."""
    columns: list[str] = []
    table: str | None = None
    """The table, in a database."""
    figure: Figure | None = None
    limit: float | None = None
    direction: Direction = Direction.AT_MOST
    key: Key | None = None
    """The key under `gate:` that sets the limit."""
    state: State
    refuses: bool = True
    """Whether failing it stops the rows. If not, a failure is a warning."""
    about: str = ""
    """The relation that it tests, in words, or why its score is missing."""
    remedy: str = ""
    """What could change this run, if it failed."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def column(self) -> str | None:
        """The column, if the check is of exactly one."""
        return self.columns[0] if len(self.columns) == 1 else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def value(self) -> float | None:
        return self.figure.value if self.figure else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def threshold(self) -> float | None:
        """The limit, by the name under which `synth score --json` has always given it."""
        return self.limit

    @property
    def is_judged(self) -> bool:
        return self.state not in (State.OFF, State.NOT_RUN)

    @property
    def has_failed(self) -> bool:
        return self.state is State.FAILED

    @property
    def cannot_fail(self) -> bool:
        """It passed, but chance explains any figure, as for the shape of a made-up column."""
        return self.state is State.PASSED and bool(self.figure and self.figure.chance == 1)

    @property
    def asks(self) -> str:
        return self.question.asks.format(", ".join(self.columns))

    @property
    def subject(self) -> str:
        names = ", ".join(map(repr, self.columns))
        subject = f"{self.check} in {names}" if names else self.check
        return subject if self.table is None else f"{subject} of table {self.table!r}"

    @property
    def kind(self) -> str:
        topic = self.question.topic
        return "leak" if topic.is_leak else "quality" if topic.is_quality else "evidence"

    @property
    def reading(self) -> str:
        """The figure, and on which side of its limit it is."""
        if self.figure is None:
            return "could not be computed"
        if self.limit is None:
            return f"{self.figure.value:.3g}"
        value, limit = _told_apart(self.figure.value, self.limit)
        if self.direction is Direction.AT_LEAST:
            return f"{value}, {'under' if self.has_failed else 'meeting'} the minimum of {limit}"
        return f"{value}, {'over' if self.has_failed else 'within'} the limit of {limit}"

    @property
    def finding(self) -> str:
        """What its failure means, where the name does not say."""
        words = self.question.finding if self.figure else Question.MISSING_SCORE.finding
        return words.format(self.about) if self.about or "{}" not in words else ""

    @property
    def tolerance_needed(self) -> float:
        """The least value of its key under which it passes."""
        if self.figure is None:
            return 0.0
        if self.key is Key.EFFICACY_LOSS:
            return (self.figure.real or 0.0) - self.figure.value
        return self.figure.excess

    def __str__(self) -> str:
        key = f", gate.{self.key}" if self.key else ""
        return f"{self.subject}: {self.reading} ({self.kind}{key})."


def _told_apart(value: float, limit: float) -> tuple[str, str]:
    """With the fewest digits, from three, at which the two differ."""
    least = max(3, len(f"{max(abs(value), abs(limit)):.0f}"))
    pairs = [(f"{value:,.{n}g}", f"{limit:,.{n}g}") for n in range(least, least + 12)]
    return next((pair for pair in pairs if pair[0] != pair[1]), pairs[0])
