"""From any kind of source, one more person changes what is published only through a mechanism."""

import datetime as dt
import io
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from synth.sources.sql import PASSWORD_VARIABLE
from tests.postgres import PASSWORD, postgres_server
from tests.replay import Tape
from tests.synth.fitting.noisy.sources import LONE, SOURCES, Place, visits, with_odd_person
from tests.synth.fitting.noisy.tables import private
from tests.synth.quick_fits import stored_text

BY_PERSON = {"person": "who", "rows_per_person": 2}
QUICKEST = {"components": 4, "steps": 2, "rounds": 2}


@pytest.fixture(scope="module")
def postgres_url():
    with postgres_server() as url, pytest.MonkeyPatch.context() as patch:
        patch.setenv(PASSWORD_VARIABLE, PASSWORD)
        yield url


def published(source, folder):
    model, file = private(40, BY_PERSON, QUICKEST).fit(source), io.BytesIO()
    rows = model.sample(200, seed=0)
    pq.write_table(rows, file)
    assert {"1", "2"} <= set(map(str, rows["ward"].to_pylist()))
    return rows.schema.serialize().to_pybytes(), file.getvalue(), stored_text(model, folder)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", SOURCES)
def test_an_odd_person_changes_nothing_but_the_answers(kind, seed, tmp_path, request, monkeypatch):
    monkeypatch.setattr("synth.sources.sql._BATCH_CELLS", 600)
    (write, oddities), rng = SOURCES[kind], np.random.default_rng([seed, *kind.encode()])
    rows, tape, got = visits(rng), Tape(), []
    neighbour = with_odd_person(rows, oddities, rng)
    for at, (own, playing) in enumerate([(rows, tape.recording), (neighbour, tape.replaying)]):
        (folder := tmp_path / f"source{at}").mkdir()
        source = write(own, Place(folder, request.getfixturevalue))
        with playing():
            got.append(published(source, tmp_path / f"model{at}"))
    assert tape.moved > 2
    assert [before == after for before, after in zip(*got, strict=True)] == [True] * 3
    assert LONE not in str(got[1])


def test_python_objects_are_learned_as_text_and_dtypes_are_kept(caplog):
    days = [dt.date(2020, 1, 1 + at % 28) for at in range(3000)]
    frame = pd.DataFrame({"loose": days, "typed": pd.array(days, pd.ArrowDtype(pa.date32()))})
    rows = private(8, options=QUICKEST).fit(frame).sample(50, seed=0)
    assert rows.schema.field("typed").type == pa.date32()
    assert all(re.fullmatch(r"20\d\d-\d\d-\d\d", day) for day in rows["loose"].to_pylist())
    assert "'loose' holds Python objects" in caplog.text
    assert frame.loose.tolist() == days
