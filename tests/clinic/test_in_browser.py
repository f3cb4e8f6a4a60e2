import base64
import re
from datetime import date, timedelta

from selenium.webdriver import ActionChains

PASSWORD = "a long enough phrase"
NAME = "Ada <i>Twin</i>"
SAVED = "#review:not(.saving)"


def count_printed_pages(browser):
    return len(re.findall(rb"/Type\s*/Page\b", base64.b64decode(browser.print_page())))


def test_enrol_upload_correct_sign_and_see_the_due_list(install, browser, jpeg, tmp_path):
    browser.get(site := install().serve())
    browser.get_log("browser")
    browser.fill_fields(full_name="Dr A", username="ann", password1=PASSWORD, password2=PASSWORD)
    browser.find_displayed("[name=signs]").click()
    browser.click_text("Create the administrator")

    browser.click_text("Add an infant")
    born = date.today() - timedelta(30)
    browser.fill_fields(name=NAME, record_number="7", born_on=born, gestation_days="26+0")
    browser.click_text("Enrol")
    browser.wait_for_text(".banner", "in 5 days")
    browser.click_text("New visit")
    browser.click_text("Start the visit")

    browser.find_displayed(".drop")
    taken = {"right": {"stage": 2, "border_dd": 7}, "left": {"eye": "left"}}
    for chooser, (eye, drawn) in zip(browser.find_all("[type=file]"), taken.items(), strict=True):
        paths = [tmp_path / f"{eye}-{view}.jpg" for view in ("disc", "temporal")]
        for path in paths:
            path.write_bytes(jpeg(path.stem.split("-")[1], **drawn))
        chooser.send_keys("\n".join(map(str, paths)))
    for eye in taken:
        browser.wait_for_text(f"#{eye}-eye", "Still to take: nasal, superior, inferior")

    browser.click_text("Review and sign")
    browser.find_displayed("#now .strip button:nth-child(2)").click()
    next_date = browser.find_displayed("[name=next_date]")
    for name, value in (("stage", "3"), ("plus", "none")):
        browser.find_displayed(f"label:has([name={name}][value='{value}'])").click()
    browser.execute_script("arguments[0].focus()", next_date)
    browser.find_displayed(SAVED)
    advice = browser.find_displayed("#right-advice").text
    assert "stage 3, no plus" in advice and "see urgently" in advice
    assert browser.switch_to.active_element == next_date

    browser.fill_fields(next_date=date.today() + timedelta(9))
    browser.fill_fields(override_reason="The family is away", next_date=date.today() + timedelta(1))
    width = browser.find_displayed(".handle.disc").size["width"]
    browser.click_text("+")
    assert browser.find_displayed(".handle.disc").size["width"] > 1.4 * width
    browser.click_text("Fit")
    drag = ActionChains(browser).click_and_hold(browser.find_displayed(".handle.fovea"))
    drag.move_by_offset(round(-1.5 * width), 0).release().perform()
    browser.wait_for_text("#right-advice", "treat by")
    assert browser.find_displayed("[name=right]").get_property("value") == "treat"
    assert "Zone I, stage 3" in browser.find_displayed("#right-advice").text
    assert browser.find_all("[name=override_reason]")[0].get_property("value") == ""

    browser.click_text("Look at the left eye first")
    browser.click_text("Sign as Dr A")
    browser.click_text("Report")
    browser.wait_for_text(".paper", "H35.141")
    browser.wait_until(lambda: all(i.get_property("naturalWidth") for i in browser.find_all("img")))
    assert count_printed_pages(browser) == 1
    browser.back()
    browser.click_text("Parents\N{RIGHT SINGLE QUOTATION MARK} letter")
    browser.wait_for_text(".paper", "needs treatment")
    assert count_printed_pages(browser) == 1

    browser.get(site)
    sections = [each.get_attribute("id") for each in browser.find_all("section.list")]
    assert sections == ["treat", "retake"]
    row = browser.find_displayed("#treat tbody tr").text
    assert NAME in row and "tomorrow" in row
    assert browser.get_log("browser") == []
