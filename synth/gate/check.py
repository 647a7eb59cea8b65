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
    remedy: str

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
    def asks(self) -> str:
        return self.question.asks.format(", ".join(self.columns))

    @property
    def subject(self) -> str:
        names = ", ".join(map(repr, self.columns))
        subject = f"{self.check} in {names}" if names else self.check
        return subject if self.table is None else f"{subject} of table {self.table!r}"

    def __str__(self) -> str:
        if self.figure is None:
            return f"{self.subject}: could not be computed. {self.remedy}"
        limit = "" if self.limit is None else f", threshold {self.limit:.4g}"
        return f"{self.subject}: {self.figure.value:.4g}{limit}. {self.remedy}"
