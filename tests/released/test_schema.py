"""Today's model folder keeps to its schema, whatever the classes that read it are called."""

import json

from synth import DatabaseSynthesizer
from synth.fitted import sequence
from tests.released.folder_schema import SCHEMA_FILE, schema_of_the_code, shape
from tests.released.test_version_2 import V2


def test_the_code_writes_what_the_schema_says():
    """A renamed field needs an alias. Any other change to a released format needs a new version."""
    assert shape(schema_of_the_code()) == shape(json.loads(SCHEMA_FILE.read_text()))


def test_renaming_a_class_leaves_the_schema_alone_and_renaming_a_field_does_not():
    text = SCHEMA_FILE.read_text()
    renamed = [json.loads(text.replace(name, "Other")) for name in ("TableEntry", "encoding")]
    assert [shape(one) == shape(json.loads(text)) for one in renamed] == [True, False]


def test_a_network_finds_its_tokens_by_name(tmp_path, monkeypatch):
    DatabaseSynthesizer.load(V2 / "history").save(tmp_path)
    before = DatabaseSynthesizer.load(tmp_path).sample(30, seed=0)
    visit = sequence.TokenSequence.visit

    def with_a_new_token(self, batch):
        batch.tokens["added by a later release"] = None
        visit(self, batch)

    monkeypatch.setattr(sequence.TokenSequence, "visit", with_a_new_token)
    assert DatabaseSynthesizer.load(tmp_path).sample(30, seed=0) == before
