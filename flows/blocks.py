"""The package's Prefect block. Every Prefect server and worker imports this, so it stays light."""

import hashlib
import re

from prefect.blocks.core import Block
from pydantic import Field

from synth.errors import InputError
from synth.spec.reading import parse_spec
from synth.spec.whole import Spec


class SpecBlock(Block):
    """The spec of one table that prefect-synth releases. Each run reads it afresh."""

    _block_type_name = "Synth Table Spec"
    _block_type_slug = "synth-table-spec"

    yaml: str = Field(
        title="Spec",
        description="The spec as YAML, with absolute paths. An edit holds from the next run until "
        "the next `synth deploy`. The name, the schedule and the pools change only by deploying.",
    )

    @staticmethod
    def name_for(table: str) -> str:
        """Block names allow only lower-case letters, digits and dashes."""
        if re.fullmatch(r"[a-z0-9][a-z0-9-]*", table):
            return table
        slug = re.sub(r"[^a-z0-9]+", "-", table.lower())
        return f"{slug}-{hashlib.sha256(table.encode()).hexdigest()[:6]}".lstrip("-")

    @classmethod
    def spec_of(cls, table: str) -> Spec:
        name = cls.name_for(table)
        try:
            block = cls.load(name)
        except ValueError:
            raise InputError(f"There is no spec for {table!r}. Run `synth deploy`.") from None
        assert isinstance(block, cls)
        try:
            spec = parse_spec(block.yaml).overridden(name=table)
        except InputError as error:
            raise InputError(f"The block {name}: {error}") from None
        if not all(path.startswith("/") or "://" in path for path in (spec.source, spec.out)):
            raise InputError(f"The block {name}: source and out must be absolute paths or URIs.")
        return spec
