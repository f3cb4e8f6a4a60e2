import base64
import json
import math
import re
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone
from selenium.webdriver import ActionChains, Keys

from serrata.clinic.planner.models import Case, SignedPlan


class EditorDriver:
    """Mouse and touch input to the editor, in photograph pixels."""

    def __init__(self, browser):
        self.browser = browser

    def _to_screen(self, point):
        script = """const { x, y } = new DOMPoint(...arguments[0]).matrixTransform(
            document.querySelector("#fundus svg").getScreenCTM()); return { x, y }"""
        return self.browser.execute_script(script, point)

    def drag_mouse(self, *points, release=True):
        actions = ActionChains(self.browser, duration=0)
        pointer = actions.w3c_actions.pointer_action
        for number, point in enumerate(points):
            pointer.move_to_location(*map(round, self._to_screen(point).values()))
            if not number:
                pointer.pointer_down()
        if release:
            pointer.pointer_up()
        actions.perform()

    def drag_fingers(self, *steps):
        """Dispatch a touch event per step. Each of `steps` has a point for each finger."""
        positions = [[self._to_screen(point) for point in step] for step in steps]
        kinds = ["touchStart", *["touchMove"] * (len(positions) - 1), "touchEnd"]
        for kind, fingers in zip(kinds, [*positions, []], strict=True):
            event = {"type": kind, "touchPoints": [f | {"id": n} for n, f in enumerate(fingers)]}
            self.browser.execute_cdp_cmd("Input.dispatchTouchEvent", event)

    def wait_for_draft(self):
        self.browser.wait_until(lambda: self.browser.find_displayed("#saved").text == "Saved")
        return Case.objects.get().draft


def test_plan_correct_sign_export_and_follow_up(live_server, browser, planner, clinic, tmp_path):
    editor = EditorDriver(browser)
    browser.get(live_server.url)
    browser.fill_fields(username="clinician", password="a long enough phrase")
    browser.click_text("Log in")
    browser.find_displayed(".top nav")
    browser.get_log("browser")
    browser.click_text("Laser plans")
    browser.click_text("Add a patient")
    browser.fill_fields(name="Ida <i>B</i>", record_number="7", born_on="1960-02-03")
    browser.click_text("Add")
    (photograph := tmp_path / "fundus.jpg").write_bytes(planner.make_jpeg())
    browser.find_displayed("[value=right]").click()
    browser.find_displayed("[type=file]").send_keys(str(photograph))
    browser.fill_fields(taken_on=clinic.days_from_today(-100))
    browser.click_text("Upload")

    browser.find_displayed(".marks .fovea")
    editor.drag_mouse((256, 256), (252, 260))
    assert math.dist(editor.wait_for_draft().fovea, (251.5, 259.5)) < 1
    browser.click_text("Confirm the right eye and its fovea")

    browser.find_displayed("[data-sector=outer-superior]").click()
    editor.drag_mouse((180, 230), (175, 260), (180, 290))
    editor.drag_fingers([(230, 330)], [(260, 335)], [(290, 330)])
    width = browser.find_displayed(".picture").size["width"]
    editor.drag_fingers([(240, 256), (270, 256)], [(236, 256), (274, 256)])
    assert browser.find_displayed(".picture").size["width"] > 1.1 * width
    _, painted, touched = editor.wait_for_draft().strokes
    assert math.dist(painted.paths[0][-1], (180, 290)) < 1
    assert math.dist(touched.paths[0][-1], (290, 330)) < 1
    browser.click_text("Fit")

    browser.click_text("Next: scars")
    browser.click_text("No-go")
    editor.drag_mouse((175, 260))
    browser.click_text("There are no old scars")
    browser.click_text("Place spots")
    browser.wait_for_text("#check", "Safety check passed")
    browser.find_displayed("#max_spots").send_keys(Keys.END, Keys.BACKSPACE, Keys.TAB)
    browser.wait_for_text("#check", "20 spots, even")

    spots = editor.wait_for_draft().spots
    editor.drag_mouse(spots[0], (255, 262), release=False)
    browser.wait_for_text("#hint", "Spot 1 is not clear of the fovea")
    assert Case.objects.get().draft.spots == spots
    ActionChains(browser).release().perform()
    assert math.dist(editor.wait_for_draft().spots[0], (255, 262)) < 1
    browser.click_text("Sign")
    assert not browser.find_displayed("#signing button").is_enabled()
    browser.click_text("Undo")
    assert editor.wait_for_draft().spots == spots

    browser.click_text("Spots")
    editor.drag_fingers([(300, 256)])
    browser.wait_for_text("#check", "Not within the oedema: spot 21")
    browser.click_text("Delete the failing spots")
    browser.click_text("Delete")
    editor.drag_fingers([spots[3]])
    browser.wait_for_text("#check", "19 spots, edited")
    assert editor.wait_for_draft().spots == spots[:3] + spots[4:]
    assert browser.get_log("browser") == []

    planner.edit_draft(Case.objects.get())  # A colleague saves.
    editor.drag_mouse(spots[0])
    browser.wait_for_text("#save-errors", "Someone else changed")
    browser.click_text("Reload")
    browser.click_text("Next: sign")
    browser.click_text("Sign as The clinician")
    browser.wait_for_text(".paper", "Ida <i>B</i>")
    assert len(re.findall(rb"/Type\s*/Page\b", base64.b64decode(browser.print_page()))) == 1

    saving = {"behavior": "allow", "downloadPath": str(tmp_path)}
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", saving)
    browser.click_text("Export")
    browser.click_text("Whole plan (JSON)")
    plan = browser.wait_until(lambda: [p for p in tmp_path.glob("*.json") if p.stat().st_size])[0]
    assert len(json.loads(plan.read_text())["spots"]) == 19

    browser.click_text("Record treatment")
    browser.find_displayed("[name=as_planned]").click()
    browser.fill_fields(
        treated_on=clinic.days_from_today(-90), acuity_before="6/18", thickness_before=400
    )
    browser.fill_fields(
        measured_on=clinic.days_from_today(0), acuity_after="6/9", thickness_after=300
    )
    browser.click_text("Save")
    browser.wait_for_text("form.sheet", "cannot be before this plan was signed")
    QuerySet(SignedPlan).update(at=timezone.now() - timedelta(95))
    browser.click_text("Save")
    browser.wait_for_text(".after", "Both improved")
    assert len(planner.runs) == 1
