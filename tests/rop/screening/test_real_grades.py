"""The shipped network on real validation photographs: the first four infants of each grade."""

import pandas as pd
import pytest

import serrata


@pytest.fixture(scope="module")
def results(data_directory, tmp_path_factory):
    """Return a row per photograph, each screened alone under its true side."""
    rows = pd.read_csv(data_directory / "graded/manifest.csv").query("split == 'validation'")
    rows = rows.drop_duplicates(["label", "infant"]).groupby("label").head(4)
    table_path = tmp_path_factory.mktemp("grades") / "photographs.csv"
    paths = [data_directory / "graded" / path for path in rows.image]
    table = {"image": paths, "infant": [f"n{index}" for index in rows.index], "eye": rows.eye}
    pd.DataFrame(table).to_csv(table_path, index=False)
    screening = serrata.screen(table_path)
    eyes = {eye.files[0]: eye for eye in screening.eyes}
    return [
        (row, image, eyes[image.file])
        for row, image in zip(rows.itertuples(), screening.images, strict=True)
    ]


def select_results(results, *labels):
    selected = [(row, image, eye) for row, image, eye in results if row.label in labels]
    assert len(selected) >= 4
    return selected


def test_normal_photographs_show_no_rop(results):
    for _, image, eye in select_results(results, "normal"):
        assert (image.grade, image.rop) == ("normal", "no")
        assert eye.action == ("review" if image.disc else "repeat")


def test_ridges_are_found_and_staged(results):
    selected = select_results(results, "stage 1", "stage 2", "stage 3")
    assert all(image.rop == "yes" for _, image, _ in selected)
    assert sum(row.label[-1] in eye.stage for row, _, eye in selected) >= 10
    assert sum(len(eye.stage) for _, _, eye in selected) <= 2.25 * len(selected)


def test_a_rop_and_detachment_are_never_routine(results):
    selected = select_results(results, "A-ROP", "stage 4", "stage 5")
    assert not any(eye.action == "review" or image.rop == "no" for _, image, eye in selected)
    assert sum(eye.type[0] in ("A-ROP", "detachment") for *_, eye in selected) >= len(selected) - 2


def test_unrecorded_laser_scars_are_flagged(results):
    for *_, eye in select_results(results, "laser"):
        assert (eye.laser_scars, eye.action) == (True, "urgent")


def test_the_side_is_right_when_it_is_called(results):
    sides = [(row.eye, image.laterality) for row, image, _ in results if image.laterality]
    assert len(sides) >= 8
    assert sum(filed != called for filed, called in sides) <= 1
