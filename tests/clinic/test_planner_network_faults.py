"""The laser editor in a real browser, with the network dropped at each step."""

import pytest
from selenium.webdriver import Keys

from tests.clinic.network_faults import drop_replies, drop_requests, restore_network


@pytest.fixture
def open_editor(live_server, browser, clinic):
    """Return a function that opens a case as the clinician."""

    def open_case(case):
        browser.get(live_server.url + "/login/")
        browser.execute_script("sessionStorage.clear()")
        for name, cookie in clinic.doctor.cookies.items():
            browser.add_cookie({"name": name, "value": cookie.value})
        browser.get(live_server.url + case.get_absolute_url())

    yield open_case
    restore_network(browser)
    browser.delete_all_cookies()


def wait_for_status(browser, expected):
    browser.wait_until(lambda: browser.find_displayed("#saved").text == expected)


def get_value(browser, selector):
    return browser.find_displayed(selector).get_property("value")


@pytest.mark.parametrize("drop_network", [drop_requests, drop_replies])
def test_each_step_shows_its_failure_and_is_then_saved_once(
    browser, planner, clinic, open_editor, drop_network
):
    case = planner.upload_photograph()
    planner.edit_draft(case, settings={"max_spots": 6})
    open_editor(case)

    def run_with_fault(act):
        version = clinic.get_version(case)
        drop_network(browser)
        act()
        browser.wait_for_text("#save-errors", "Not saved yet")
        wait_for_status(browser, "Not saved")
        assert not browser.find_all("#signing button")[0].is_enabled()
        restore_network(browser)
        browser.execute_script("dispatchEvent(new Event('online'))")
        browser.wait_until(lambda: not any(each.text for each in browser.find_all("#save-errors")))
        assert clinic.get_version(case) == version + 1

    run_with_fault(lambda: browser.click_text("Confirm the right eye and its fovea"))
    run_with_fault(lambda: browser.find_displayed("[data-sector=outer-temporal]").click())
    browser.click_text("Next: scars")
    run_with_fault(lambda: browser.click_text("There are no old scars"))
    run_with_fault(lambda: browser.click_text("Place spots"))
    browser.click_text("Next: sign")
    run_with_fault(lambda: browser.find_displayed("[name=note]").send_keys("x"))
    run_with_fault(lambda: browser.click_text("Sign as The clinician"))
    browser.wait_for_text(".paper", "Note: x")
    assert len(case.signatures.get().record.plan.spots) == 6


def test_reload_and_back_show_the_stored_values(browser, planner, open_editor):
    case = planner.create_planned_case(settings={"max_spots": 6})
    planner.edit_draft(case, spots=case.draft.spots[1:], pattern=None)
    open_editor(case)
    assert browser.find_displayed("#pattern :checked").get_property("text") == "Edited by hand"

    browser.find_displayed("#max_spots").send_keys(Keys.END, ".5")
    wait_for_status(browser, "Not saved")
    browser.find_displayed("#max_spots").send_keys(Keys.TAB)
    browser.wait_for_text("#save-errors", "is 6.5; it must be a whole number")
    browser.click_text("Next: sign")
    browser.find_displayed("[name=note]").send_keys("Low power")
    browser.wait_until(lambda: type(case).objects.get().draft.note == "Low power")
    wait_for_status(browser, "Not saved")
    assert not browser.find_displayed("#signing button").is_enabled()
    browser.click_text("Dismiss")
    wait_for_status(browser, "Saved")

    browser.refresh()
    assert get_value(browser, "[name=note]") == "Low power"
    browser.click_text("Spots")
    assert get_value(browser, "#max_spots") == "6"
    browser.find_displayed("#pitch_um").send_keys(Keys.END, "0")
    browser.refresh()
    assert get_value(browser, "#pitch_um") == "300"

    browser.click_text("Laser plans")
    browser.find_displayed("[role=search]")
    planner.edit_draft(case, settings={"max_spots": 3}, place="hexagonal")
    browser.back()
    browser.wait_for_text("#check", "3 spots, hexagonal")
    assert (get_value(browser, "#max_spots"), get_value(browser, "#pattern")) == ("3", "hexagonal")
    wait_for_status(browser, "Saved")
