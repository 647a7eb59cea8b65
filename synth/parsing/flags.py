"""True and false as text."""

import pyarrow as pa
import pyarrow.compute as pc

from synth.parsing.texts import trimmed


class Flags:
    type = pa.bool_()

    def read(self, texts: pa.Array) -> pa.Array:
        """Null where the text is neither."""
        words = pa.array(["false", "true"], texts.type)
        return pc.index_in(pc.ascii_lower(trimmed(texts)), words).cast(self.type)
