import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select

import serrata
from serrata.rop.screening.report import write_report

NAME = '=<img src=x onerror="document.title=1">'


@pytest.fixture(scope="module")
def report(tmp_path_factory, render_phantom, save_image):
    folder = tmp_path_factory.mktemp("report")
    save_image(folder / "calm #1.jpg", render_phantom().pixels)
    save_image(folder / "ridge.jpg", render_phantom(stage=2, border_dd=5).pixels)
    quoted = NAME.replace('"', '""')
    (folder / "t.csv").write_text(f'image,infant,eye\ncalm #1.jpg,"{quoted}",R\nridge.jpg,Ben,R\n')
    serrata.screen(folder / "t.csv", folder / "out")
    return folder / "out"


@pytest.fixture
def find(browser, report):
    browser.get("about:blank")
    browser.get_log("browser")  # Drop what other pages left in it.
    browser.get((report / "report.html").as_uri())
    return lambda selector: browser.find_elements(By.CSS_SELECTOR, selector)


def test_the_most_urgent_eye_is_first_and_users_text_stays_text(find, report):
    assert [link.text for link in find(".worklist a")] == ["Ben, right eye", f"{NAME}, right eye"]
    assert "\n'=<img" in (report / "eyes.csv").read_text("utf-8-sig").replace('"', "")


def test_every_picture_loads_from_the_folder(browser, find, report):
    images = find("img:not(.heatmap)")
    browser.wait_until(lambda: all(i.get_property("naturalWidth") for i in images))
    assert len(images) == 7
    assert all(image.get_property("src").startswith(report.as_uri()) for image in images)
    assert browser.get_log("browser") == []


@pytest.mark.parametrize("layer", ["zones", "ridge", "vessels"])
def test_each_overlay_can_be_switched_off(find, layer):
    find(f"input[value={layer}]")[0].click()
    images = find("img:not(.heatmap)")
    hidden = {image.get_attribute("class") for image in images if not image.is_displayed()}
    assert hidden == {layer}


def test_a_filter_hides_eyes_and_says_so(find):
    Select(find("#action")[0]).select_by_value("review")
    assert [card.is_displayed() for card in find("article")] == [False, True]
    assert find("#filtered")[0].text == "Filtered: 1 of 2 shown."


def test_a_picture_enlarges_with_its_switches(browser, find):
    find(".picture")[0].click()
    assert find("dialog input")[0].is_displayed()
    find("dialog .picture")[0].click()
    browser.wait_until(lambda: find("body > nav #switches"))
    assert not find("dialog")[0].is_displayed()


def test_heat_map_is_hidden_until_ticked(browser, report):
    screening = serrata.Screening.model_validate_json((report / "results.json").read_bytes())
    overlays = screening.images[1].picture.overlays
    overlays["heatmap"] = overlays["ridge"]
    write_report(report / "heat-map.html", screening, {})
    browser.get((report / "heat-map.html").as_uri())
    heat_map = browser.find_all("img.heatmap")[0]
    assert not heat_map.is_displayed()
    browser.find_displayed("input[value=heatmap]").click()
    assert heat_map.is_displayed()
