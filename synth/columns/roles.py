"""What was decided for a column."""

from synth.spec.columns import Fake, Role
from synth.storage.stored import Stored


class Treatment(Stored):
    """A column's role, and for a key or text what it is filled with. The reason quotes no cell."""

    name: str
    role: Role
    reason: str
    fake: Fake | None = None

    @property
    def word(self) -> str:
        """The decision as a spec would write it."""
        is_plain_key = self.role == Role.KEY and self.fake == Fake.CODE
        return str(self.role if is_plain_key else self.fake or self.role)
