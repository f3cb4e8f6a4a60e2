import os
import shutil
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid
from selenium import webdriver
from selenium.common import WebDriverException
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.ui import WebDriverWait

from serrata.rop.analysis.image import measure_view
from serrata.synthetic import encode_synthetic_image, generate_retina, render_photograph
from serrata.vision.field import make_canvas
from serrata.vision.structures import load_shipped_model, segment_canvas

CHROMIUM_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync
    --disable-background-networking --disable-component-update --window-size=1400,2400"""
_generate_cached_retina = cache(generate_retina)


@pytest.fixture(scope="session")
def data_directory():
    """Return the directory of real photographs that SERRATA_TEST_DATA names, or skip the test."""
    if not (directory := os.environ.get("SERRATA_TEST_DATA")):
        pytest.skip("SERRATA_TEST_DATA is not set")
    return Path(directory)


@pytest.fixture(scope="session")
def render_phantom():
    """Return a function that renders a synthetic photograph, with its ground truth."""

    def render(view="disc", *, rotation=0, seed=1, **disease):
        return render_photograph(
            _generate_cached_retina(seed=seed, **disease), view, rotation_degrees=rotation
        )

    return render


@pytest.fixture(scope="session")
def measure_pixels():
    """Return a function that measures an array with the shipped model and no classifier."""

    def measure(pixels, **options):
        pixels = np.ascontiguousarray(pixels, np.uint8)
        model = load_shipped_model()
        structures = segment_canvas(make_canvas(pixels, pixels.shape[1::-1]), model)
        return measure_view(replace(structures, prediction=None), model.settings, **options)

    return measure


@pytest.fixture(scope="module")
def without_classifier():
    """Grade by the measurements alone, since the classifier was not trained on synthetic eyes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "serrata.vision.structures._decode_classifier_outputs", lambda *arguments: None
        )
        yield


@pytest.fixture(scope="session")
def save_image():
    """Return a function that writes an image. A JPEG or PNG is marked as synthetic by default."""

    def write(path, pixels, *, synthetic=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        if synthetic and path.suffix in (".jpg", ".png"):
            path.write_bytes(encode_synthetic_image(pixels, path.suffix, quality=95))
        else:
            Image.fromarray(pixels).save(path, quality=95)
        return path

    return write


@pytest.fixture
def write_dicom():
    def write(path, samples=None, photometric="RGB", bits=8, **tags):
        dataset = Dataset()
        dataset.file_meta = FileMetaDataset()
        dataset.SOPClassUID = uid.OphthalmicPhotography8BitImageStorage
        samples = np.zeros((4, 4, 3), np.uint8) if samples is None else samples
        dataset.set_pixel_data(samples, photometric, bits)
        dataset.update(tags)
        path.parent.mkdir(parents=True, exist_ok=True)
        dataset.save_as(path, enforce_file_format=True)
        return path

    return write


class Browser(webdriver.Chrome):
    """A driver whose methods wait for the page to load, and retry on a stale element."""

    def wait_until(self, condition):
        loaded = "return document.readyState == 'complete'"
        wait = WebDriverWait(self, 60, 0.1, [WebDriverException])
        return wait.until(lambda _: self.execute_script(loaded) and condition())

    def apply_to_element(self, selector, action, by=By.CSS_SELECTOR):
        """Call `action` on the first displayed element that matches `selector`."""

        def try_action():
            displayed = (each for each in self.find_elements(by, selector) if each.is_displayed())
            return [action(each) for each in islice(displayed, 1)]

        return self.wait_until(try_action)[0]

    def find_displayed(self, selector):
        return self.apply_to_element(selector, lambda each: each)

    def find_all(self, selector):
        return self.find_elements(By.CSS_SELECTOR, selector)

    def wait_for_text(self, selector, text):
        self.wait_until(lambda: any(text in each.text for each in self.find_all(selector)))

    def click_text(self, text):
        """Click the enabled link or button whose text is `text`."""
        enabled = "[self::a or self::button or self::summary][not(@disabled)]"
        self.apply_to_element(
            f"//*{enabled}[normalize-space()='{text}']", WebElement.click, By.XPATH
        )

    def fill_fields(self, **fields):
        script = """arguments[1].value = arguments[0];
            arguments[1].dispatchEvent(new Event("change", {bubbles: true}))"""
        for name, value in fields.items():
            self.apply_to_element(
                f"main [name={name}]", partial(self.execute_script, script, str(value))
            )


@pytest.fixture(scope="session")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not ((chromium and driver) or os.environ.get("CI")):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in CHROMIUM_FLAGS.split() + ["--no-sandbox"] * as_root:
        options.add_argument(flag)
    with Browser(options, webdriver.ChromeService(driver)) as browser:
        yield browser
