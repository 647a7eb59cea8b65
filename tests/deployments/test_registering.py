import pytest
from prefect import get_client

from prefect_synth.flows.blocks import SpecBlock
from synth.errors import InputError
from synth.spec.reading import load_spec


@pytest.mark.parametrize(
    ("keys", "cause"),
    [({"pools": {"gpu": "Prefect-gpu"}}, "'Prefect-gpu'"), ({"schedule": "0 25 * * *"}, "0 25")],
)
def test_what_prefect_would_refuse_registers_nothing(synth, project, keys, cause):
    project.configure(**keys)
    outcome = synth("deploy", project.spec)
    assert (outcome.status, cause in outcome.error) == (2, True)
    with pytest.raises(InputError, match="There is no spec"):
        SpecBlock.spec_of(project.name)


def test_the_block_holds_the_spec_and_a_bad_edit_is_named(synth, project):
    project.configure(columns={"größe 🙂": "drop", "no": {"sensitive": True}}, max_minutes=1e-7)
    assert synth("deploy", project.spec).status == 0
    assert SpecBlock.spec_of(project.name).model_dump() == load_spec(str(project.spec)).model_dump()
    with pytest.raises(ValueError, match="did you mean 'rows'"):
        SpecBlock(yaml="source: /a\nrowz: 1")
    with get_client(sync_client=True) as client:  # as the UI saves it, with no check
        block = client.read_block_document_by_name(project.name, "synth-table-spec")
        edit = {"data": {"yaml": "source: /a\nrowz: 1"}}
        client.request("PATCH", f"/block_documents/{block.id}", json=edit)
    with pytest.raises(InputError, match=f"^The block {project.name}: unknown key 'rowz'"):
        SpecBlock.spec_of(project.name)


def test_only_the_release_decides_how_long_a_training_may_take_to_start(synth, project):
    assert synth("deploy", project.spec).status == 0
    with get_client(sync_client=True) as client:
        (tag,) = client.read_deployment_by_name(f"train/{project.name}").tags
        watched = {
            kind: f"prefect.tag.{tag}"
            in automation.trigger.match_related.get("prefect.resource.id")
            for kind in ("runs", "starts")
            for automation in client.read_automations_by_name(f"prefect-synth: crash silent {kind}")
        }
    assert watched == {"runs": True, "starts": False}
