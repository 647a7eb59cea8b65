import errno

import cloudpickle
import pytest
from prefect import Flow, flow, task

from prefect_synth.tasks.runtime.stage import stage
from synth.errors import GateRefusedError, SynthError
from synth.sources.source import SourceChangedError
from tests.harness import logged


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


def test_a_stage_ends_without_a_line_in_the_log_and_a_users_task_with_one(prefect_server):
    ours, theirs = stage("do nothing")(lambda: None), task(lambda: None, name="their own")
    state = flow(lambda: [ours(), theirs()], name="lines")(return_state=True)
    endings = [line for line in logged(state) if line.startswith("Finished in state")]
    assert len(endings) == 2  # Their task's, and the flow's.


def test_the_flows_can_be_pickled_for_dask():
    from prefect_synth.flows import deployed, release, subflows

    modules = (deployed, release, subflows)
    flows = [one for module in modules for one in vars(module).values() if isinstance(one, Flow)]
    assert len(flows) >= 4
    for one in flows:
        assert cloudpickle.loads(cloudpickle.dumps(one)).name == one.name
