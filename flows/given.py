"""The spec that a user's own flow hands to one of ours."""

from pathlib import Path
from typing import Any

from synth.spec.reading import load_spec
from synth.spec.whole import Spec

GivenSpec = Spec | dict[str, Any] | str | Path
"""A Spec, a dict of its keys, or the path of a YAML spec or of the source itself."""


def as_spec(given: GivenSpec) -> Spec:
    if isinstance(given, Spec):
        return given
    return Spec.parse(given) if isinstance(given, dict) else load_spec(str(given))
