"""The first release's maker of people's names, as today's."""

from typing import Any

Json = dict[str, Any]
# It stored no variety, so it gets that of a column with too few names to tell one.
_VARIED = {"kind": "varied names", "variety": 100, "is_hashed_whole": True}


def with_varied_names(entry: Json) -> Json:
    """The stored hashes stay as they are, so the real names are still never made up."""
    columns = entry["encoding"]["transformer"]["columns"]
    columns["fakers"] = {
        name: own | _VARIED if own["kind"] == "names" else own
        for name, own in columns.pop("inventors").items()
    }
    return entry
