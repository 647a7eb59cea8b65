"""The stages from the live release to a checked sample, which both sample flows run."""

from collections.abc import Sequence

from prefect_synth.tasks.runtime.results import Sampled
from prefect_synth.tasks.stages.claim import claimed
from prefect_synth.tasks.stages.fetch_champion import Request, fetch_champion, recall_method
from prefect_synth.tasks.stages.gate_sample import gate_sample, score_sample
from prefect_synth.tasks.stages.load import load
from prefect_synth.tasks.stages.publish import publish_sample
from prefect_synth.tasks.stages.sample_champion import sample_champion
from prefect_synth.tasks.stages.split import split
from prefect_synth.tasks.stages.validate_output import validate_sample
from synth.spec.whole import Spec


def more_rows(spec: Spec, rows: int, where: Sequence[str], seed: int | None) -> Sampled:
    with claimed(spec) as workspace:
        champion = fetch_champion(spec, Request(rows, where, seed), workspace)
        source = load(champion.spec, champion.as_of, workspace)
        method = recall_method(champion, source)
        output = sample_champion(champion, method, workspace)
        if champion.release.privacy:
            # The guarantee covers these rows. If a check of real rows could refuse them, each
            # request would put a question to the source that no budget had paid for.
            validate_sample(champion, method, source, output)
            scores = []
        else:
            train, holdout = split(method, workspace)
            validate_sample(champion, method, train, output)
            scores = score_sample(champion, method, train, holdout, output, workspace)
        approved = gate_sample(champion, scores, output)
        return publish_sample(approved, output, champion)
