"""Advice is written for a shell. On the page of a run that a form started, it names the UI's own
fields, keys and deployments."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from synth.errors import SynthError

IN_THE_UI = {
    "--accept-changes": "Accept changes in the release's form",
    "--fresh": "Fresh in the release's form",
    "--person": "`protection.person` in the spec's block",
    "`synth history`": "the table's releases under Artifacts",
    "`synth rollback`": "the table's rollback deployment",
}
# Users' own text is quoted, so no space comes before it.
_SHELL_WORDS = re.compile(rf"(?<!\S)({'|'.join(map(re.escape, IN_THE_UI))})(?![\w'-])")
_is_from_a_form = ContextVar("is_from_a_form", default=False)


@contextmanager
def worded_for_a_form() -> Iterator[None]:
    token = _is_from_a_form.set(True)
    try:
        yield
    finally:
        _is_from_a_form.reset(token)


def is_from_a_form() -> bool:
    return _is_from_a_form.get()


def worded(text: str) -> str:
    return _SHELL_WORDS.sub(lambda one: IN_THE_UI[one[0]], text) if is_from_a_form() else text


def reword(error: SynthError) -> None:
    error.args = (worded(str(error)),)
