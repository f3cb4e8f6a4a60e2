"""The rules as `screen` applies them."""

import pytest
from PIL import Image

import serrata
from serrata.errors import InputError

GUIDELINE = """
title = "Our unit"
extends = "aap"
sources.ours = "Unit protocol"
referral = [{ when = { stage = "2" }, source = "ours", status = "published" }]
"""


def test_guideline_file_applies_and_an_edit_prevents_resuming(tmp_path, render_phantom, save_image):
    save_image(tmp_path / "in/baby01/OD/1.jpg", render_phantom().pixels)
    guideline, corrections = tmp_path / "our-unit.toml", tmp_path / "corrections.csv"
    guideline.write_text(GUIDELINE)
    corrections.write_text("infant,eye,zone,stage,plus,coverage\nbaby01,R,III,2,none,complete")
    arguments = tmp_path / "in", tmp_path / "out"
    options = {"guideline": guideline, "corrections": corrections}
    results = serrata.screen(*arguments, **options)
    (eye,) = results.eyes
    assert (results.guideline, eye.referral_warranted) == ("our-unit", "yes")
    assert serrata.screen(*arguments, **options) == results
    guideline.write_text(GUIDELINE.replace('"2"', '"1"'))
    with pytest.raises(InputError, match="overwrite"):
        serrata.screen(*arguments, **options)


def test_second_inadequate_set_is_urgent(tmp_path):
    for day in (1, 2):
        directory = tmp_path / f"baby01/2025-03-0{day}/OD"
        directory.mkdir(parents=True)
        Image.new("RGB", (640, 480), (day, 0, 0)).save(directory / "1.png")
    eyes = serrata.screen(tmp_path).eyes
    assert {eye.date.day: (eye.action, eye.latest_days) for eye in eyes} == {
        1: ("repeat", 1),
        2: ("urgent", 1),
    }
