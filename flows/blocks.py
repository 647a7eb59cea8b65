"""The package's Prefect block. Every Prefect server and worker imports this, so it stays light."""

import hashlib
import json
from typing import Self

from prefect.blocks.core import Block
from pydantic import Field, ValidationError, field_validator

from prefect_synth.tasks.runtime.lasting import local_path
from synth.errors import InputError
from synth.spec.reading import parse_spec
from synth.spec.release import slug
from synth.spec.whole import Spec


class SpecBlock(Block):
    """The spec of one table that prefect-synth releases. Each run reads it afresh."""

    _block_type_name = "Synth Table Spec"
    _block_type_slug = "synth-table-spec"

    yaml: str = Field(
        title="Spec",
        description="JSON or YAML, with absolute paths. Saving starts a run of 'check', which "
        "fails if the spec is wrong: see Runs. An edit holds until the next 'synth deploy', and "
        "only that changes the name, the schedule and the pools.",
        # Prefect's one editor of many lines is for JSON, which is YAML too.
        json_schema_extra={"format": "json-string"},
    )

    @field_validator("yaml")
    @classmethod
    def _is_a_spec(cls, text: str) -> str:
        spec = parse_spec(text)
        places = spec.source, spec.out, *([spec.export.url] if spec.export else [])
        if any(path and not path.is_absolute() for path in map(local_path, places)):
            raise InputError("source, out and export must be absolute paths or URIs.")
        return text

    @classmethod
    def of(cls, spec: Spec) -> Self:
        keys = spec.model_dump(mode="json", exclude_unset=True)
        return cls(yaml=json.dumps(keys, indent=2, ensure_ascii=False))

    @staticmethod
    def name_for(table: str) -> str:
        return slug(table)

    @classmethod
    def spec_of(cls, table: str, is_release: bool = False) -> Spec:
        """The spec for a deployed run, once it is known that this run has the table's storage."""
        from prefect_synth.tasks.stages.check_storage import check_storage

        spec = cls.as_written(table).overridden(name=table)
        check_storage(spec, may_mark=is_release)
        return spec

    @classmethod
    def as_written(cls, table: str) -> Spec:
        name = cls.name_for(table)
        try:
            block = cls.load(name)
        except ValueError:
            raise InputError(f"There is no spec for {table!r}. Run `synth deploy`.") from None
        except RuntimeError as error:
            if not isinstance(error.__cause__, ValidationError):
                raise
            cause = error.__cause__.errors()[0]["msg"].removeprefix("Value error, ")
            raise InputError(f"The block {name}: {cause}") from None
        assert isinstance(block, cls)
        return parse_spec(block.yaml)


def deployed_version(spec: Spec) -> str:
    """A digest of each key that only `synth deploy` reads. It is the deployments' version, from
    which a check can tell that one was edited."""
    keys = spec.model_dump(mode="json", include={"name", "schedule", "pools"})
    del keys["pools"]["wait_minutes"]
    texts = {key: json.dumps(own, sort_keys=True).encode() for key, own in sorted(keys.items())}
    return " ".join(f"{key}:{hashlib.sha256(text).hexdigest()[:8]}" for key, text in texts.items())
