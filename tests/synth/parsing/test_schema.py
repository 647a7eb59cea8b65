import pyarrow as pa
import pytest

from synth import Synthesizer
from synth.parsing.schema import plain_schema
from tests.synth.quick_fits import stored_text

MARKED = pa.field("item", pa.string(), nullable=False, metadata={"levels": "MARKER"})
NESTED = [
    pa.struct([MARKED]),
    pa.list_(MARKED),
    pa.large_list(pa.struct([MARKED])),
    pa.list_(MARKED, 2),
    pa.list_view(MARKED),
    pa.map_(MARKED.with_name("key"), pa.list_(MARKED), keys_sorted=True),
    pa.dictionary(pa.int8(), pa.struct([MARKED]), ordered=True),
]


@pytest.mark.parametrize("kind", NESTED, ids=str)
def test_no_field_keeps_its_metadata_at_any_depth(kind):
    schema = pa.schema({"outer": pa.struct({"inner": kind})})
    assert b"MARKER" in schema.serialize().to_pybytes()
    assert b"MARKER" not in plain_schema(schema).serialize().to_pybytes()
    assert plain_schema(schema) == schema


def test_a_fields_metadata_does_not_reach_a_model_or_its_rows(tmp_path):
    def stored(field):
        cells = pa.array([{"inner": {"item": "a"}}] * 50, pa.struct({"inner": pa.struct([field])}))
        model = Synthesizer("independent").fit(pa.table({"outer": cells}))
        assert b"MARKER" not in model.sample(5).schema.serialize().to_pybytes()
        return stored_text(model, tmp_path / str(bool(field.metadata)))

    assert stored(MARKED) == stored(MARKED.remove_metadata())
