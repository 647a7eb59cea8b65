"""A spec from YAML text, a YAML file, or a bare source with flags."""

import itertools
import json
import re
from pathlib import Path
from typing import Any

import yaml

from synth.errors import InputError
from synth.spec.whole import Spec

MAX_SPEC_BYTES = 1 << 20
_JSON_SCALAR = re.compile(r"true|false|-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?")
_PROTECTION_FLAGS = ("person", "epsilon")
_RELATIVE_DATABASE = re.compile(r"((?:sqlite|duckdb)[+\w]*:///)(?!/)(.+)")
_FREE_FORM_KEYS = ("options", "kwargs", "suite_parameters", "job_variables")


class _Dumper(yaml.SafeDumper):
    """It also quotes text such as 1E3, which is no number to YAML but is one to `_value`."""


_Dumper.add_implicit_resolver("!json", re.compile(rf"(?i)({_JSON_SCALAR.pattern})$"), None)


def is_spec_file(source: str) -> bool:
    return source.lower().endswith((".yaml", ".yml"))


def load_spec(source: str, **flags: Any) -> Spec:
    """The spec that a command's SOURCE stands for, with its flags laid over it.

    Paths come out absolute. Those in a file are relative to that file, and flags to the caller.
    """
    given = _anchored({key: value for key, value in flags.items() if value is not None}, Path())
    protection = {key: given.pop(key) for key in _PROTECTION_FLAGS if key in given}
    defaults = _anchored({"out": Spec.model_fields["out"].default}, Path())
    if not is_spec_file(source):
        bare = _anchored({"source": source}, Path())
        return Spec.parse(_protected(defaults | bare | given, protection))
    try:
        written = _anchored(_keys(_read(source)), Path(source).expanduser().parent)
        return Spec.parse(_protected(defaults | written | given, protection))
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def parse_spec(text: str) -> Spec:
    return Spec.parse(_keys(text))


def dump_spec(spec: Spec) -> str:
    """For a run's record, and so without the job variables, which may hold a password."""
    keys = spec.model_dump(mode="json", exclude_unset=True, exclude={"pools": {"job_variables"}})
    first = {key: keys[key] for key in ("name", "source", "out") if key in keys}
    return yaml.dump(first | keys, Dumper=_Dumper, sort_keys=False, allow_unicode=True)


def _read(source: str) -> bytes:
    try:
        with Path(source).expanduser().open("rb") as file:
            content = file.read(MAX_SPEC_BYTES + 1)
    except OSError as error:
        raise InputError(f"{error.strerror}. Give the path of a local YAML spec.") from None
    if len(content) > MAX_SPEC_BYTES:
        raise InputError("a spec can be at most 1 MB.")
    return content


def _keys(text: str | bytes) -> dict[str, Any]:
    try:
        node = yaml.compose(text, yaml.SafeLoader)
        if node and _size(node, {}) > MAX_SPEC_BYTES:
            raise InputError("with its aliases written out, a spec can hold at most 1 MB.")
        keys = node and _value(node, typed=False)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"line {line} is not YAML: {error.problem}. Use plain spaces, not tabs or no-break "
            "spaces, and quote values that hold * { or a colon."
        ) from None
    except yaml.YAMLError:
        raise InputError("this is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise InputError("it is nested too deeply, or an anchor refers to itself.") from None
    if not isinstance(keys, dict):
        raise InputError("a spec is `key: value` lines. `synth init SOURCE` drafts one.")
    return keys


def _size(node: yaml.Node, known: dict[int, int]) -> int:
    """About its length in characters. A few lines of aliases can stand for billions."""
    if isinstance(node, yaml.ScalarNode):
        return len(node.value) + 1
    if id(node) not in known:
        is_mapping = isinstance(node, yaml.MappingNode)
        parts = itertools.chain(*node.value) if is_mapping else node.value
        known[id(node)] = 1 + sum(_size(part, known) for part in parts)
    return known[id(node)]


def _value(node: yaml.Node, typed: bool) -> Any:
    """Scalars stay text until a field gives them a type, so that `no`, `2024` and `007` can name
    columns. Where no field will (`typed`), JSON's numbers and booleans are read as such."""
    if isinstance(node, yaml.SequenceNode):
        return [_value(item, typed) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        return _mapping(node, typed)
    assert isinstance(node, yaml.ScalarNode)
    if node.tag.endswith(":null"):
        return None
    if typed and node.style is None and _JSON_SCALAR.fullmatch(node.value.lower()):
        return json.loads(node.value.lower())
    return _text(node)


def _text(node: yaml.ScalarNode) -> str:
    """JSON escapes a character such as an emoji in two halves, which YAML leaves apart."""
    return str(node.value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _mapping(node: yaml.MappingNode, typed: bool) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for key, value in node.value:
        line = key.start_mark.line + 1
        if not isinstance(key, yaml.ScalarNode):
            raise InputError(f"line {line}: a key must be text; put it in quotes.")
        if _text(key) in own:
            raise InputError(f"line {line}: {key.value!r} is given twice; keep one.")
        if key.tag.endswith(":merge") and isinstance(value, yaml.MappingNode):
            merged |= _mapping(value, typed)
        elif value.value != "" or value.style:  # A key with nothing after it is left out.
            own[_text(key)] = _value(value, typed or key.value in _FREE_FORM_KEYS)
    return merged | own


def _protected(keys: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    """A flag such as --person replaces one key of `protection`, and leaves the others."""
    written = keys.get("protection", {})
    return keys | {"protection": written | flags} if flags and isinstance(written, dict) else keys


def _anchored(keys: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A deployed run starts in a temporary directory, so it needs absolute paths."""
    for section in ("expectations", "export"):
        if isinstance(inner := keys.get(section), dict):
            keys = keys | {section: _anchored(inner, folder)}
    return keys | {
        key: _absolute(path, folder)
        for key in ("source", "out", "output", "export", "url")
        if isinstance(path := keys.get(key), str) and path
    }


def _absolute(path: str, folder: Path) -> str:
    if database := _RELATIVE_DATABASE.fullmatch(path):
        return database[1] + _absolute(database[2], folder)
    return path if "://" in path else str(folder.resolve() / Path(path).expanduser())
