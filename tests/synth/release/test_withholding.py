"""An upgrade publishes no text that the live release does not have."""

import json
from pathlib import Path

import pyarrow as pa
import pytest

from synth.dataset.folding import ROWS
from synth.release.manifest import Column, Manifest
from synth.release.withholding import decide_after, learned_texts
from synth.spec.fitting import FitSpec
from synth.storage.location import Location
from tests.tickets import tickets

REAL = tickets(400)
REAL = REAL.append_column("payload", pa.array(json.dumps({"n": n}) for n in range(400)))


def live(columns=REAL.column_names, learned=None):
    first = Manifest.read(Location(Path(__file__).parent / "manifest.json"))
    schema = [Column(name=name, type="string", nullable=True) for name in columns]
    return first.model_copy(update={"columns": schema, "learned_texts": learned})


@pytest.mark.parametrize(
    ("release", "columns", "learned"),
    [
        (None, {}, ["payload", "text"]),
        (live(), {}, []),
        (live(), {"text": "prose"}, ["text"]),
        (live(), {"payload": "json"}, ["payload"]),
        (live(learned=["text"]), {}, ["text"]),
        (live(columns=["topic", "payload"]), {}, ["text"]),
    ],
)
def test_only_the_spec_has_an_old_column_learned(release, columns, learned):
    decided = decide_after(release, {ROWS: REAL}, FitSpec(columns=columns))
    assert learned_texts(decided) == learned
    words = {one.name: one.word for one in decided.of_source(ROWS).treatments}
    for name in {"payload", "text"} - set(learned):
        assert words[name] == "blank"
        assert any(notice.startswith(f"{name!r} stays") for notice in decided.notices)
        assert not any(notice.startswith(f"{name!r} is learned") for notice in decided.notices)


def test_documents_that_repeat_are_judged_as_the_live_release_judged_them():
    cells = {
        "agent": [json.dumps({"email": f"agent{n % 25}@corp.io"}) for n in range(400)],
        "theme": [json.dumps({"dark": n % 3 == 0}) for n in range(400)],
    }
    decided = decide_after(live(list(cells)), {ROWS: pa.table(cells)}, FitSpec())
    assert [one.word for one in decided.of_source(ROWS).treatments] == ["blank", "category"]
