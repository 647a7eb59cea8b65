"""Version 1 of a database, in the kinds of constraint that no stored fixture happens to have."""

from pydantic import TypeAdapter

from synth.constraints.plan import AcrossRows
from synth.fitted.table import Stage
from synth.synthesizer.migrations.constraints import with_one_list_of_constraints

DAYS = {"measures": "date", "unit": "86400", "zone": None}
PAYEE = ["orders", ["to"], "people"]


def bound(column, is_upper, link):
    above = {"table": "people", "column": column, "scale": DAYS}
    return {"column": "day", "scale": DAYS, "above": above, "is_upper": is_upper, "link": link}


def test_each_kind_is_read_with_the_words_and_the_stage_that_it_had():
    signed = {"amount": "sum", "ratio": "1", "sign_by": "type", "debits": [1]}
    old = {
        "bounds": [bound("left", True, None)],
        "links": [{"link": PAYEE, "bound": bound("since", False, PAYEE)}],
        "copies": [{"column": "payee", "table": "people", "source": "name", "link": PAYEE}],
        "running": [{"column": "balance"} | signed],
        "totals": [{"column": "items", "child": "lines", "factors": [], "ratio": "1"}],
    }
    new = with_one_list_of_constraints({"encoding": old})["encoding"]
    read = TypeAdapter(list[AcrossRows]).validate_python(new["constraints"])
    assert {one.words(): Stage.of(one) for one in read} == {
        "'day' is never after 'left' of people": Stage.TEST,
        "'day' is never before 'since' of the row at which orders.to points": Stage.LINKING,
        "'payee' equals 'name' of people": Stage.BEFORE_ROW,
        "'balance' is a running balance of 'sum', signed by 'type'": Stage.AFTER_ROW,
        "'items' counts its rows of lines": Stage.AFTER_CHILDREN,
    }
    assert (read[2].origin[0].link, new["links"]) == ("orders.to", [{"link": PAYEE}])
