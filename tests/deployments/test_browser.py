"""The Prefect UI in headless Chromium."""

import shutil

import pytest

from tests.harness import whole_release

LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture
def page(stack):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs `chromium` on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium, args=[LOOPBACK_ONLY]).new_page()
        page.set_default_timeout(120_000)
        page.goto(f"{stack.url}/v2/")
        page.locator("input[type=password]").fill(stack.password)
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Deployments").first.wait_for()
        yield page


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
    with page.expect_response("**/create_flow_run") as submitted:
        page.get_by_role("button", name="Submit").click()

    run = submitted.value.json()
    assert stack.final_state(run["id"])["type"] == "COMPLETED", stack.logs(run["id"])
    release = whole_release(table.folder)
    assert (release.rows, release.model) == (321, "clbn")

    page.goto(f"{stack.url}/v2/runs/flow-run/{run['id']}?tab=Artifacts")
    page.get_by_text("Scorecard", exact=True).first.click()
    page.get_by_role("cell", name="Detection AUC").wait_for()
