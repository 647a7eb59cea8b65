"""The first release's maker of people's names, as today's."""

from typing import Any

Json = dict[str, Any]
# It stored no variety, so it gets that of a column with too few names to tell one.
_VARIED = {"kind": "varied names", "variety": 100, "is_hashed_whole": True}


def with_varied_names(entry: Json) -> Json:
    """The stored hashes stay as they are, so the real names are still never made up."""
    makers = entry["encoding"]["transformer"]["columns"]["inventors"]
    makers |= {name: own | _VARIED for name, own in makers.items() if own["kind"] == "names"}
    return entry
