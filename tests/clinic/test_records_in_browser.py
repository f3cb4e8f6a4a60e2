import pytest
from django.conf import settings
from selenium.webdriver.support.ui import Select

from serrata.clinic.models import Photograph, Unit
from tests.clinic.scripted_analysis import make_png


@pytest.fixture
def site(browser, live_server, clinic):
    """The server's address, with the nurse logged in."""
    browser.get(f"{live_server.url}/login/")
    session = clinic.nurse.cookies[settings.SESSION_COOKIE_NAME]
    browser.add_cookie({"name": session.key, "value": session.value})
    yield live_server.url
    browser.get(f"{live_server.url}/login/")
    browser.delete_all_cookies()


def test_the_unit_selector_agrees_with_the_list_after_back(browser, site, clinic):
    Unit.objects.create(name="South")
    clinic.enrol_infant(name="Ada")
    browser.get(site)
    Select(browser.find_displayed("[name=unit]")).select_by_visible_text("South")
    browser.wait_for_text(".empty", "in South")
    browser.back()
    browser.wait_for_text(".infants", "Ada")
    assert Select(browser.find_displayed("[name=unit]")).first_selected_option.text == "All units"


def test_a_queried_file_is_added_by_its_button(browser, site, clinic, tmp_path):
    (path := tmp_path / "OS1.png").write_bytes(make_png())
    browser.get(site + clinic.open_visit(clinic.enrol_infant()).get_absolute_url())
    browser.find_all("[type=file]")[0].send_keys(str(path))
    browser.wait_for_text(".refusals", "is of the left eye")
    assert not Photograph.objects.exists()
    browser.click_text("I have checked: add OS1.png")
    browser.wait_for_text("#right-eye", "OS1.png")
