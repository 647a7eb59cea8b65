"""What was decided for a column."""

from synth.spec.columns import Fake, Role
from synth.storage.stored import Stored


class Treatment(Stored):
    """A column's role, and for a key or text what it is filled with. The reason quotes no cell."""

    name: str
    role: Role
    reason: str
    fake: Fake | None = None
    is_chosen: bool = False
    """The spec gives its role or its kind of made-up value."""
    is_public: bool = False
    """Every value is kept, however rare."""
    counted_by: list[str] = []
    """The columns that tell who holds its values, if it describes a second person."""
    avoids_real: bool = False
    """A number that may be an id: its distribution is learned, and no real value is drawn."""
    describes: list[str] = []
    """In a database, the columns that number other people to whom its values may belong."""
    is_worked_out: bool = False
    """In a database, it follows from other rows, so no relation within a row may rebuild it."""
    parts: list[str] = []
    """For a full name, the columns that it is put together from."""
    separator: str = ""
    is_unshared: bool = False
    """Free text that is blank, since too little of it is shared to learn from."""
    otherwise: tuple[Role, Fake | None] | None = None
    """For free text that the spec does not ask for, what it is if it is not learned."""

    @property
    def must_be_blank(self) -> bool:
        """One that is blank only by a guess may yet be found to copy another table's column."""
        return self.is_chosen and self.fake == Fake.BLANK

    @property
    def word(self) -> str:
        """The decision in one of a spec's words."""
        is_plain_key = self.role == Role.KEY and self.fake == Fake.CODE
        return str(self.role if is_plain_key or self.role == Role.PROSE else self.fake or self.role)
