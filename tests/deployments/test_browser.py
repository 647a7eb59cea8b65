"""The pages of Prefect and MLflow in headless Chromium."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from prefect_synth.flows.blocks import SpecBlock
from prefect_synth.tasks.tracking.record import Record
from tests.harness import wait_until, whole_release

LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
PHONE, HEIGHT = 390, 720


@pytest.fixture
def page(stack):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs `chromium` on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=[LOOPBACK_ONLY])
        page = browser.new_page(viewport={"width": 1280, "height": HEIGHT})
        page.set_default_timeout(120_000)
        page.goto(f"{stack.url}/v2/")
        page.locator("input[type=password]").fill(stack.password)
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Deployments").first.wait_for()
        yield page


def press(page, button, method, path):
    """The server's answer to the request that the button sends."""
    with page.expect_response(lambda one: one.request.method == method and path in one.url) as sent:
        page.get_by_role("button", name=button).click()
    assert sent.value.ok, sent.value.text()
    return sent.value


@pytest.mark.slow
def test_a_run_submitted_from_the_form_publishes_and_its_page_shows_the_scores(stack, table, page):
    table.configure(gate={"max_attack": 1})
    stack.synth("deploy", table.spec)
    name = f"release/{table.name}"
    page.goto(f"{stack.url}/v2/deployments/deployment/{stack.deployment(name)['id']}/run")
    page.get_by_role("spinbutton", name="Rows").fill("321")
    page.get_by_role("button", name="Select Model").click()
    page.get_by_role("option", name="clbn").click()
    page.get_by_role("option").first.wait_for(state="detached")

    run = press(page, "Submit", "POST", "/create_flow_run").json()
    assert stack.final_state(run["id"])["type"] == "COMPLETED", stack.logs(run["id"])
    release = whole_release(table.folder)
    assert (release.rows, release.model) == (321, "clbn")

    page.goto(f"{stack.url}/v2/runs/flow-run/{run['id']}?tab=Artifacts")
    page.get_by_text("Scorecard", exact=True).first.click()
    page.get_by_role("cell", name="Detection AUC").wait_for()

    shown = stack.shown(run["id"])
    page.goto(re.findall("<(.*)>", shown["MLflow run"])[-1])
    page.get_by_role("link", name=release.release_id).first.wait_for()

    page.goto(re.findall("<(.*)>", shown["Report"])[0])
    report = page.frame_locator("iframe")
    report.get_by_text("Can this be shared?").wait_for()
    changes = report.get_by_role("heading", name="Since the last release")
    assert changes.bounding_box()["y"] > HEIGHT
    report.locator("nav").get_by_text("Changes").click()
    wait_until(lambda: changes.bounding_box()["y"] < HEIGHT)

    for file in ("report.html", "data_docs/output/index.html"):
        assert_fits_a_phone(page, Record(run_id=release.mlflow_run_id).read_text(file))
    assert_fits_a_phone(page, (table.folder.location / "latest/card.html").read().decode())


def assert_fits_a_phone(page, text):
    page.goto("about:blank")
    page.set_viewport_size({"width": PHONE, "height": HEIGHT})
    page.set_content(text)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE


@pytest.mark.slow
def test_saving_a_wrong_spec_starts_a_check_that_names_the_fault(stack, table, page):
    stack.synth("deploy", table.spec)
    name = SpecBlock.name_for(table.name)
    block = stack.call(f"/block_types/slug/synth-table-spec/block_documents/name/{name}")
    page.goto(f"{stack.url}/v2/blocks/block/{block['id']}/edit")
    page.locator(".cm-content").get_by_text('"source"').click()
    page.keyboard.press("ControlOrMeta+a")  # `fill` selects the text behind the editor's back.
    page.keyboard.insert_text("source: [/a")
    saved = press(page, "Save", "PATCH", block["id"]).request.post_data_json
    assert saved["data"] == {"yaml": "source: [/a"}

    (run,) = wait_until(lambda: stack.runs(f"check/{table.name}"))
    state = stack.final_state(run["id"])
    assert state["type"] == "FAILED"
    assert f"The block {name}: line 1 is not YAML" in state["message"]


@pytest.mark.slow
def test_saves_at_the_same_moment_all_succeed_for_a_client_that_never_asks_again(stack):
    kind = stack.call("/block_types/slug/secret")["id"]
    (schema,) = stack.call(
        "/block_schemas/filter", block_schemas={"block_type_id": {"any_": [kind]}}
    )
    block = stack.call(
        "/block_documents/", name="busy", data={}, block_type_id=kind, block_schema_id=schema["id"]
    )

    def save(value):
        return stack.api.patch(f"/block_documents/{block['id']}", json={"data": {"value": value}})

    with ThreadPoolExecutor(3) as pool:
        assert {answer.status_code for answer in pool.map(save, range(30))} == {204}
