"""The schema of model.json, apart from the names of the classes that read it."""

import json
from pathlib import Path

from pydantic import create_model

from synth.synthesizer import folder

SCHEMA_FILE = Path(folder.__file__).with_name("model.schema.json")
NOTES = {"title", "description", "default", "discriminator"}


def schema_of_the_code():
    """The spec is left open: it has the keys of a spec file, which the manual defines."""
    model = create_model("Description", __base__=folder.Description, spec=(dict, ...))
    return _without_notes(model.model_json_schema(by_alias=True))


def shape(schema):
    """Each definition under the number of its first use, in place of its name."""
    numbers, shapes = {}, {}

    def visit(part):
        if isinstance(part, list):
            return list(map(visit, part))
        if not isinstance(part, dict):
            return part
        if "$ref" not in part:
            return {key: visit(part[key]) for key in sorted(part) if key != "$defs"}
        if (name := part["$ref"].rpartition("/")[2]) not in numbers:
            numbers[name] = len(numbers)
            shapes[numbers[name]] = visit(schema["$defs"][name])
        return numbers[name]

    return visit(schema), shapes


def _without_notes(part, is_fields=False):
    if isinstance(part, list):
        return list(map(_without_notes, part))
    if not isinstance(part, dict):
        return part
    kept = {key: own for key, own in part.items() if is_fields or key not in NOTES}
    return {k: _without_notes(own, k == "properties" and not is_fields) for k, own in kept.items()}


if __name__ == "__main__":
    schema = schema_of_the_code()
    parts = ",\n".join(f'"{name}": {json.dumps(own)}' for name, own in schema.pop("$defs").items())
    SCHEMA_FILE.write_text(json.dumps(schema)[:-1] + ',\n"$defs": {\n' + parts + "\n}}\n")
