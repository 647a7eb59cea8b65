"""A team's expectations, in the JSON that Great Expectations saves. That library parses them."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from synth.spec.base import Section

MAX_SUITE_BYTES = 1 << 19
# These change no result, and an id changes whenever a suite is saved anew.
_BOOKKEEPING = ("id", "meta", "notes", "rendered_content", "success_on_last_run")
_NEEDS_A_DATABASE = (
    "unexpected_rows_expectation",
    "expect_query_results_to_match_comparison",
    "expect_table_row_count_to_equal_other_table",
)


class Expectation(Section):
    type: str
    kwargs: dict[str, Any] = Field(default_factory=dict)
    description: str | None = None
    severity: Literal["critical", "warning", "info"] = "critical"
    """Only a critical one stops the run when it fails."""
    table: str | None = None
    """Which table of a database it is about; the root by default."""

    @model_validator(mode="before")
    @classmethod
    def _drop_bookkeeping(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if key not in _BOOKKEEPING}

    @field_validator("type")
    @classmethod
    def _runs_on_a_frame(cls, kind: str) -> str:
        if kind in _NEEDS_A_DATABASE:
            raise ValueError(f"{kind} needs a SQL database or a second table; leave it out")
        if "_like_pattern" in kind:
            raise ValueError(f"{kind} needs SQL; use {kind.replace('like_pattern', 'regex')}")
        return kind


class Expectations(Section):
    """Each side is a list of expectations, a whole suite, or the path of a saved suite."""

    source: list[Expectation] = Field(default_factory=list)
    """Checked before training."""
    output: list[Expectation] = Field(default_factory=list)
    """Checked on the written rows, before publishing."""

    @field_validator("source", "output", mode="before")
    @classmethod
    def _entries(cls, given: Any) -> Any:
        """The spec holds a file's content, so its digest and its deployment do too."""
        suite = _saved_suite(given) if isinstance(given, str | Path) else given
        if not isinstance(suite, dict):
            return suite
        if not isinstance(suite.get("expectations"), list):
            raise ValueError("a suite has a list under the key 'expectations'")
        parameters = suite.get("suite_parameters")
        return _filled(suite["expectations"], parameters if isinstance(parameters, dict) else {})


def _saved_suite(path: str | Path) -> Any:
    try:
        if (file := Path(path).expanduser()).stat().st_size > MAX_SUITE_BYTES:
            raise ValueError(f"{path} is over 512 KB, the limit for a suite")
        return json.loads(file.read_bytes())
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from None
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        where = f", at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise ValueError(f"{path} is not a suite in JSON{where}") from None


def _filled(part: Any, parameters: dict[str, Any]) -> Any:
    """With the values that the suite itself gives its parameters."""
    if isinstance(part, list):
        return [_filled(one, parameters) for one in part]
    if not isinstance(part, dict):
        return part
    if (name := str(part.get("$PARAMETER"))) in parameters:
        return parameters[name]
    return {key: _filled(value, parameters) for key, value in part.items()}
