"""The report in headless Chromium, alone and in a sandboxed frame such as MLflow's."""

import html
import shutil

import pytest

from tests.synth.release.reports.test_ticks import judged, rendered

PHONE, HEIGHT = 390, 720


@pytest.fixture(scope="module")
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs `chromium` on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        yield browser.new_page(viewport={"width": PHONE, "height": HEIGHT})


@pytest.fixture(scope="module")
def report():
    return rendered("related", *judged("related", 0)[:2])["report"]


@pytest.mark.slow
def test_the_menu_works_by_keyboard_and_the_page_fits_a_phone(page, report, tmp_path):
    (file := tmp_path / "report.html").write_text(report)
    page.goto(file.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE
    for _ in range(page.locator("nav a").count()):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert 0 <= page.get_by_role("heading", name="Since the last").bounding_box()["y"] < HEIGHT


@pytest.mark.slow
def test_in_a_sandboxed_frame_a_click_and_tab_both_reach_a_heading(page, report):
    frame = f'<iframe sandbox="allow-scripts" height="700" data-page="{html.escape(report)}">'
    page.goto("about:blank")
    page.set_content(frame + "</iframe>")
    page.locator("iframe").evaluate(
        "f => f.src = URL.createObjectURL(new Blob([f.dataset.page], {type: 'text/html'}))"
    )
    inner = page.frame_locator("iframe")
    inner.locator("nav").get_by_text("People").click()
    page.keyboard.press("Tab")
    heading = inner.get_by_role("heading", name="What the privacy checks found")
    assert heading.locator("input:focus").count() == 1
    assert heading.bounding_box()["y"] < HEIGHT
