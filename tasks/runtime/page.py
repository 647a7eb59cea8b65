"""What a run shows on its Prefect page. Users' text stays text there."""

import html
import re
from collections.abc import Mapping

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact

from prefect_synth.tasks.runtime.wording import worded
from synth.spec.release import ReleaseSpec, slug
from synth.spec.whole import Spec
from synth.storage.location import Location


def show_link(spec: Spec, title: str, target: str | Location) -> None:
    show_places(spec, title, {title: target})


def show_places(spec: Spec, title: str, places: Mapping[str, str | Location]) -> None:
    for label, place in places.items():
        get_run_logger().info("%s: %s", label, place)
    create_markdown_artifact(markdown_places(places), artifact_key(spec, title), title)


def markdown_places(places: Mapping[str, str | Location]) -> str:
    """Web addresses as links, and paths as text to copy: a browser follows no link to a file."""
    parts = []
    for label, place in places.items():
        if isinstance(place, str) and re.match("https?://", place):
            parts.append(f"[{label}](<{place}>)")
        else:
            parts.append(f"{label}:\n\n" + re.sub("(?m)^", "    ", str(place)))
    return "\n\n".join(parts)


def markdown_text(words: str) -> str:
    """`words` as Markdown that shows them as they are. The older UI reads no numbered entity."""
    line = html.escape(re.sub(r"\s", " ", worded(words)), quote=False)
    return re.sub(r"[\\`*_\[\]|~#!+$]", r"\\\g<0>", line)


def artifact_key(spec: ReleaseSpec, kind: str) -> str:
    return f"{slug(spec.name)}-{kind.lower().replace(' ', '-')}"
