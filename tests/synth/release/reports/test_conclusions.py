import numpy as np
import pyarrow as pa

import synth
from synth.inference.decisions import decide
from synth.release.reports.conclusions import UNNAMED, conclusions
from synth.spec.fitting import FitSpec

PERSON = {"person": "id"}


def visits(seed, effect=2.0):
    """The ward MARKER has 200 rows and a huge effect, but only two people."""
    rng, rows = np.random.default_rng(seed), np.arange(1200)
    ward = np.where(rows < 200, "MARKER", rng.choice(["east", "<b>west"], 1200, p=[0.6, 0.4]))
    odds = np.exp(effect * (ward == "<b>west") + 5 * (ward == "MARKER") - 2)
    return pa.table(
        {
            "id": np.where(rows < 200, rows % 2, rows) + 10**7 * (seed + 1),
            "ward": ward,
            "ending": np.where(rng.random(1200) < odds / (1 + odds), "back", "home"),
        }
    )


def test_the_report_names_common_values_alone_and_the_scorecard_none():
    train = visits(0)
    result = synth.evaluate(
        train, visits(1, effect=0), holdout=visits(2), target="ending", protection=PERSON
    )
    page = " ".join(result._repr_html_().split())
    assert "keep 0 of the 1 effect that is clear" in page
    assert "<code>ward</code> is “&lt;b&gt;west”, not “east”" in page
    assert "is “back” rather than “home”" in page
    assert "MARKER" not in page
    assert not any(word in result.scores.model_dump_json() for word in ("west", "home", "MARKER"))
    assert (result.metrics()["effects/kept"], result.metrics()["effects/kept_real"]) == (0, 1)

    found = result.scores.effects
    rare = found.model_copy(update={"effects": [found.effects[0].model_copy(update={"level": 2})]})
    [line] = conclusions(rare, decide(train, FitSpec.parse({"protection": PERSON})), train)
    assert line.change.startswith(UNNAMED)


def test_a_historys_report_has_the_section_too():
    def history(seed):
        people, days = np.divmod(np.arange(1000), 4)
        table = visits(seed).slice(200).set_column(0, "id", [people + 10**7 * (seed + 1)])
        return table.append_column("day", [days])

    train, holdout, fresh = map(history, range(3))
    keys = {"history": {"of": "id", "order": "day"}, "target": "ending"}
    page = synth.evaluate(train, fresh, holdout=holdout, **keys)._repr_html_()
    assert "<code>ward</code> is “&lt;b&gt;west”, not “east”" in page
