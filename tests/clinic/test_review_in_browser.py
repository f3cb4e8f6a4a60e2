"""The review page shows only what is stored, whatever the network does."""

import base64
import shutil
import subprocess

import pytest
from django.conf import settings
from django.urls import reverse

from serrata.clinic.models import AuditEntry, Signature
from serrata.reporting.text import format_day
from serrata.rop.analysis.corrections import serialize_overrides
from tests.clinic.network_faults import drop_replies, drop_requests, restore_network

MILD = {"zone": "II", "stage": "1", "plus": "none"}
# The words whose text is laid out on more than one line.
FIND_BROKEN_WORDS = """
    const words = [], range = document.createRange();
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
        for (const match of walker.currentNode.data.matchAll(/[\\p{L}\\d]+/gu)) {
            range.setStart(walker.currentNode, match.index);
            range.setEnd(walker.currentNode, match.index + match[0].length);
            if (range.getClientRects().length > 1) words.push(match[0]);
        }
    }
    return words;
"""


class ReviewPage:
    def __init__(self, browser, site):
        self.browser, self.site = browser, site

    def open(self, name, *args):
        self.browser.get(self.site + reverse(name, args=args))

    def press_finding(self, eye, name, value):
        selector = f"[data-panel={eye}] label:has([name={name}][value='{value}'])"
        self.browser.apply_to_element(selector, lambda label: label.click())

    def get_findings(self, eye):
        inputs = self.browser.find_all(f"[data-panel={eye}] input:checked")
        values = {each.get_attribute("name"): each.get_attribute("value") for each in inputs}
        return {name: value for name, value in values.items() if value}

    def get_value(self, name):
        return self.browser.find_displayed(f"[name={name}]").get_property("value")

    def wait_until_idle(self):
        self.browser.find_displayed("#review:not(.saving)")

    def wait_for_error(self, text):
        self.browser.wait_for_text("#save-errors", text)

    def can_sign(self):
        return self.browser.find_displayed("#sign").is_enabled()

    def sign(self):
        self.browser.click_text("Sign as The clinician")


@pytest.fixture
def page(browser, live_server, clinic):
    browser.get(f"{live_server.url}/login/")
    session = clinic.doctor.cookies[settings.SESSION_COOKIE_NAME]
    browser.add_cookie({"name": session.key, "value": session.value})
    yield ReviewPage(browser, live_server.url)
    restore_network(browser)
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    browser.execute_cdp_cmd("Page.setFontSizes", {"fontSizes": {"standard": 16}})
    browser.get(f"{live_server.url}/login/")
    browser.execute_script("sessionStorage.clear()")
    browser.delete_all_cookies()
    browser.get_log("browser")


@pytest.fixture
def visit(clinic):
    visit = clinic.open_visit(clinic.enrol_infant(name="Ada Lovelace"), method="ophthalmoscope")
    clinic.set_findings(visit, **MILD)
    return visit


def get_stored_findings(visit, eye):
    return serialize_overrides(visit.eyes.get(eye=eye).verdict)


@pytest.mark.parametrize("inject_fault", [drop_requests, drop_replies])
def test_each_step_survives_a_network_fault(page, browser, clinic, visit, inject_fault):
    def run_with_fault(step):
        inject_fault(browser)
        shown = page.get_findings("right")
        step()
        page.wait_for_error("Not saved yet")
        assert page.get_findings("right") == shown and not page.can_sign()
        restore_network(browser)
        browser.execute_script("dispatchEvent(new Event('online'))")
        page.wait_until_idle()

    page.open("review", visit.pk)
    run_with_fault(lambda: page.press_finding("right", "stage", "2"))
    run_with_fault(lambda: page.press_finding("right", "plus", "plus"))
    type_1 = {"zone": "II", "stage": "2", "plus": "plus"}
    assert page.get_findings("right") == get_stored_findings(visit, "right") == type_1
    run_with_fault(lambda: browser.fill_fields(next_date=clinic.days_from_today(1)))
    run_with_fault(page.sign)
    browser.wait_for_text("h1", "Signed visit")
    assert clinic.get_appointment(visit.infant) == ("treat", 1, 3)
    assert Signature.objects.count() == 1
    assert AuditEntry.objects.filter(action="set findings").count() == 2 + 2


def test_a_change_made_after_a_failed_one_keeps_both(page, browser, visit):
    page.open("review", visit.pk)
    drop_requests(browser)
    page.press_finding("right", "plus", "plus")
    page.press_finding("left", "stage", "2")
    page.wait_for_error("Right eye, Plus; Left eye, Stage")
    restore_network(browser)
    page.wait_until_idle()
    assert get_stored_findings(visit, "right") == MILD | {"plus": "plus"}
    assert get_stored_findings(visit, "left") == MILD | {"stage": "2"}


def test_a_refusal_stays_until_it_is_dismissed(page, browser, clinic):
    visit = clinic.open_visit(clinic.enrol_infant(), method="ophthalmoscope")
    clinic.set_findings(visit, ["left"], **MILD)
    page.open("review", visit.pk)
    page.press_finding("right", "coverage", "complete")
    page.press_finding("left", "stage", "2")
    page.wait_until_idle()
    page.wait_for_error("Give the stage")
    assert page.get_findings("right") == {} and not page.can_sign()
    browser.click_text("Dismiss")
    assert page.can_sign()


def test_back_and_reload_show_what_is_stored(page, browser, clinic, visit):
    page.open("review", visit.pk)
    page.press_finding("right", "stage", "2")
    page.wait_until_idle()
    page.open("worklist")
    clinic.set_findings(visit, ["right"], **MILD | {"stage": "3"})
    browser.back()
    browser.wait_until(lambda: page.get_findings("right") == MILD | {"stage": "3"})

    browser.execute_script("XMLHttpRequest.prototype.send = () => {}")  # The request hangs.
    page.press_finding("right", "plus", "plus")
    browser.refresh()
    page.wait_for_error("Right eye, Plus: The page was left before this was confirmed")
    assert page.get_findings("right")["plus"] == "none" and not page.can_sign()
    page.press_finding("right", "plus", "plus")
    browser.wait_until(page.can_sign)

    clinic.set_findings(visit, ["left"], **MILD | {"stage": "3"})
    page.sign()
    page.wait_for_error("Someone else changed")
    assert not page.can_sign() and not Signature.objects.exists()


def test_the_plan_shows_the_dates_that_are_signed(page, browser, clinic, visit):
    page.open("review", visit.pk)
    browser.fill_fields(right="treat")
    browser.wait_for_text("#right-agreed", f"Treat by {format_day(clinic.days_from_today(2))}")
    assert page.get_value("next_date") == str(clinic.days_from_today(2))
    browser.fill_fields(next_date=clinic.days_from_today(9))
    browser.wait_until(lambda: page.get_value("next_date") == str(clinic.days_from_today(2)))
    browser.wait_for_text("#left-agreed", f"Examine by {format_day(clinic.days_from_today(14))}")
    browser.fill_fields(override_reason="Progressing fast")
    page.sign()
    browser.wait_for_text("h1", "Signed visit")
    eyes = Signature.objects.get().record.eyes
    assert (eyes["right"].agreed.due, eyes["left"].agreed.due) == (
        clinic.days_from_today(2),
        clinic.days_from_today(14),
    )


def test_narrow_screens_and_large_text_break_no_word(page, browser, clinic, visit):
    open_visit = clinic.open_visit(clinic.enrol_infant(name="Bartholomew"))
    clinic.set_findings(open_visit, zone="posterior II", stage="3", plus="pre-plus")
    clinic.sign_visit(visit)
    clinic.enrol_infant(30, name="Clementine", record_number="20270101", bed="Incubator 12")
    overflow = "return document.documentElement.scrollWidth - document.documentElement.clientWidth"
    for route in [
        ("worklist",),
        ("round",),
        ("infant", visit.infant_id),
        ("visit", open_visit.pk),
        ("review", open_visit.pk),
        ("report", visit.signature_id),
    ]:
        page.open(*route)
        browser.execute_script("document.querySelector('.tabs')?.removeAttribute('hidden')")
        for width_px, font_px in [(390, 16), (390, 24), (1024, 32)]:
            metrics = {"width": width_px, "height": 800, "deviceScaleFactor": 1, "mobile": False}
            browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
            browser.execute_cdp_cmd("Page.setFontSizes", {"fontSizes": {"standard": font_px}})
            case = route, width_px, font_px
            assert browser.execute_script(FIND_BROKEN_WORDS) == [], case
            assert browser.execute_script(overflow) == 0, case


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
def test_a_long_report_names_the_patient_on_every_page(page, browser, clinic, visit, tmp_path):
    clinic.sign_visit(visit, note="\n".join(f"Line {number}" for number in range(60)))
    page.open("report", visit.signature_id)
    (path := tmp_path / "report.pdf").write_bytes(base64.b64decode(browser.print_page()))
    pages = subprocess.check_output(["pdftotext", path, "-"], text=True).split("\f")[:-1]
    assert len(pages) == 2
    assert all("Ada Lovelace" in text and visit.infant.record_number in text for text in pages)
    assert "Line 58\nLine 59" in pages[1]


def test_the_heat_map_is_offered_only_if_there_is_one(page, browser, clinic, jpeg):
    clinic.upload_photographs(visit := clinic.open_visit(clinic.enrol_infant()), "right", jpeg())
    exam = visit.eyes.get(eye="right")
    overlays = exam.analysis_json["photographs"][0]["image"]["picture"]["overlays"]
    for is_offered in (False, True):
        overlays.pop("heatmap", None)
        if is_offered:
            overlays["heatmap"] = overlays["zones"]
        exam.save()
        page.open("review", visit.pk)
        (checkbox,) = browser.find_all("[name=layer][value=heatmap]")
        assert checkbox.is_displayed() == is_offered
    (layer,) = browser.find_all("#now img.heatmap")
    assert not layer.is_displayed()
    checkbox.click()
    assert layer.is_displayed()
