"""What a run shows on its Prefect page. Users' text stays text there."""

import re
from pathlib import Path

from prefect.artifacts import create_link_artifact

from synth.spec.whole import Spec
from synth.storage.location import Location


def show_link(spec: Spec, title: str, target: str | Location) -> None:
    is_path = isinstance(target, Location) and target.is_local
    link = Path(str(target)).as_uri() if is_path else str(target).replace(" ", "%20")
    create_link_artifact(link, markdown_text(str(target)), artifact_key(spec, title), title)


def markdown_text(words: str) -> str:
    """`words` as Markdown that shows them as they are."""
    return re.sub(r"[^\w ,.%']|_", lambda match: f"&#{ord(match[0])};", words)


def artifact_key(spec: Spec, kind: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", f"{spec.name}-{kind}".lower()).strip("-")
