import pyarrow as pa

from synth.columns.public_lists import area_lists
from synth.dataset.folding import ROWS
from synth.fitting.deciding import decide_dataset
from synth.release.continuity import Growth, continued
from synth.release.series.stand_ins import stand_ins_of, with_earlier_stand_ins
from synth.spec.fitting import FitSpec
from synth.synthesizer.engine import Engine

COUNTRIES, SPEC = area_lists()[0][1].to_pylist(), FitSpec(model="independent")
PEOPLE = COUNTRIES[:5] * 40 + COUNTRIES[5:25] * 3


def test_a_newcomer_from_a_made_up_country_moves_no_row():
    old = Engine(SPEC).fit({ROWS: pa.table({"country": PEOPLE})})
    live = old.sample(260, seed=1)
    made_up = next(one for one in live[ROWS]["country"].to_pylist() if one not in PEOPLE)

    def decided(newcomers):
        today = {ROWS: pa.table({"country": PEOPLE + [made_up] * newcomers})}
        released = stand_ins_of(old.decisions)
        return today, with_earlier_stand_ins(decide_dataset(today, SPEC), today, released)

    today, decisions = decided(1)
    engine = Engine(SPEC).fit(today, decisions=decisions)
    assert continued(engine, live, Growth(261, 1), source=today, seed=2).tables == live
    assert made_up not in engine.sample(2000, seed=1)[ROWS]["country"].to_pylist()
    # Once enough people live there, it is a category like any other.
    assert made_up not in stand_ins_of(decided(5)[1])[ROWS]["country"]
