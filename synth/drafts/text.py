"""The YAML that every draft has in common."""

import json
import re
from collections.abc import Sequence

from synth.spec.source import SourceOptions
from synth.spec.whole import Spec

_HEAD = """\
# Review this, then run: synth release THIS_FILE
source: {source}
{options}\
name: {name}
model: {model}
# out: releases             # a folder, or a URI such as s3://bucket/releases
# max_minutes: 10           # a ceiling on training
# keep: 10                  # delete older releases
# schedule: {{cron: "0 2 * * *", timezone: UTC}}
"""
MAX_ALIGNED = 48


def head(spec: Spec) -> str:
    given = spec.model_dump(include=set(SourceOptions.model_fields), exclude_defaults=True)
    options = "".join(f"{key}: {json.dumps(value)}\n" for key, value in given.items())
    return _HEAD.format(
        source=quoted(spec.source), options=options, name=quoted(spec.name), model=spec.model
    )


def commented(lines: Sequence[tuple[str, str]]) -> str:
    """Each line with its comment, if it has one. A name in a comment cannot end the line."""
    width = min(max((len(line) for line, why in lines if why), default=0), MAX_ALIGNED)
    return "".join(
        f"{line:<{width}}  # {' '.join(why.splitlines())}\n" if why else f"{line}\n"
        for line, why in lines
    )


def quoted(text: str) -> str:
    if re.fullmatch(r"[\w/][\w./-]*", text) and text.lower() != "null":
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())
