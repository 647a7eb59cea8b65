"""What a source's content decides: who is held out, and the seed that draws the rows."""

import hashlib
import json
from collections.abc import Mapping
from typing import NamedTuple, Self

from synth.dataset.digest import ContentDigest
from synth.dataset.folding import ROWS
from synth.seeds import derive_seed
from synth.sources.sql_schema import DeclaredSchema
from synth.spec.database import DatabaseSpec


class SourceDigests(NamedTuple):
    """`content` is logged. `secret` never is, so only someone who has the source knows it."""

    content: str
    secret: str

    @classmethod
    def of(
        cls,
        tables: Mapping[str, ContentDigest],
        declared: DeclaredSchema | None,
        spec: DatabaseSpec,
    ) -> Self:
        digests = {name: own.hexdigest() for name, own in tables.items()}
        content = _joined(digests) if spec.tables else digests[ROWS]
        # Under epsilon, a new index must not cost a fit.
        if declared and declared.tables and not spec.protection.epsilon:
            content = _joined({"rows": content, "schema": declared.digest()})
        return cls(content, _joined({n: own.hexdigest("secret") for n, own in tables.items()}))


def holdout_secret(seed: int, source_secret: str) -> str:
    """Made from a table's first source, and then kept. So a first release can be reproduced."""
    return hashlib.sha256(json.dumps([seed, source_secret]).encode()).hexdigest()


def private_seed(seed: int, content: str) -> int:
    """A seed that only someone who has the source can work out.

    Most runs keep seed 0. A reader who could replay the draws behind the published rows could
    solve for the model's bin edges.
    """
    return derive_seed(seed, content)


def _joined(digests: Mapping[str, str]) -> str:
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()
