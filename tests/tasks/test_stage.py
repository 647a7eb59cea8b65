import errno

import pytest
from prefect import flow

from prefect_synth.tasks.runtime.stage import stage
from synth.errors import GateRefusedError, SynthError
from synth.tables import SourceChangedError


@pytest.mark.parametrize(
    ("error", "tries"),
    [
        (ConnectionRefusedError(), 3),
        (SourceChangedError("It changed."), 3),
        (GateRefusedError("No."), 1),
        (OSError(errno.ENOSPC, "full"), 1),
        (KeyError("a real cell"), 1),
    ],
)
def test_only_outages_are_retried(prefect_server, monkeypatch, error, tries):
    monkeypatch.setenv("SYNTH_RETRY_SECONDS", "0,0")
    calls = []

    @stage("do the work")
    def work():
        calls.append(1)
        raise error

    with pytest.raises(SynthError) as failure:
        flow(lambda: work(), name="retries")()
    assert len(calls) == tries
    assert "real cell" not in str(failure.value)
