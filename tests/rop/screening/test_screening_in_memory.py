import pickle

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import serrata

pytestmark = pytest.mark.usefixtures("without_classifier")
BLACK = np.zeros((48, 64, 3), np.uint8)


@pytest.fixture(scope="module")
def views(render_phantom):
    return [render_phantom(view, stage=2, border_dd=11).pixels for view in ("disc", "temporal")]


@pytest.fixture(scope="module")
def screening(views, without_classifier):
    dates = pd.to_datetime(["2026-03-10"] * 2)
    table = pd.DataFrame({"image": views, "infant": 7, "eye": "OD", "date": dates}, index=[5, 5])
    return serrata.screen(table)


def test_arrays_images_and_paths_give_equal_results_and_no_files(views, tmp_path, monkeypatch):
    directory = tmp_path / "baby01/OS"  # The working directory must not identify an array.
    directory.mkdir(parents=True)
    monkeypatch.chdir(directory)
    Image.fromarray(views[1]).save(path := tmp_path / "a.png")
    results = serrata.screen([views[1], Image.fromarray(views[1]), path])
    assert [image.file for image in results.images] == ["<image 1>", "<image 2>", "a.png"]
    first, *others = (i.model_dump(exclude={"file", "duplicate_of"}) for i in results.images)
    assert first["rop"] == "yes"
    assert others == [first, first]
    assert {(eye.infant, eye.eye) for eye in results.eyes} == {(None, None)}
    assert not any(directory.iterdir())


@pytest.mark.parametrize(
    ("inputs", "expected_count"),
    [(BLACK, 1), (Image.fromarray(BLACK), 1), (np.stack([BLACK] * 3), 3), (iter([BLACK] * 2), 2)],
)
def test_one_image_is_told_from_a_sequence(inputs, expected_count):
    assert len(serrata.screen(inputs).to_dataframe()) == expected_count


@pytest.mark.parametrize(
    ("inputs", "message"),
    [([BLACK, np.zeros((4, 4, 7))], "<image 2>"), ([3], "type int"), ([], "No photographs")],
)
def test_an_invalid_input_is_named(inputs, message):
    with pytest.raises(serrata.InputError, match=message) as raised:
        serrata.screen(inputs)
    assert raised.value.parameter == "paths"


def test_a_dataframe_groups_its_arrays_into_eyes(screening):
    (row,) = screening.to_dataframe().to_dict("records")
    assert (row["infant"], row["eye"], str(row["due_date"])) == ("7", "right", "2026-03-17")
    assert (row["zone"], row["stage"], row["action"]) == (["II"], ["1", "2", "3"], "review")
    assert screening.to_dataframe("images")["disc_source"].tolist() == ["detected", "registered"]
    assert repr(screening) == "<Screening: 2 photographs, 1 eye: 1 review>"


def test_two_dataframes_do_not_share_their_infants():
    table = pd.DataFrame({"image": [BLACK], "infant": "A", "eye": "left"})
    assert len(serrata.screen([table, table]).eyes) == 2


def test_a_dataframe_can_be_its_own_corrections():
    table = pd.DataFrame({"image": [BLACK], "zone": "I", "stage": 3, "plus": "plus"})
    assert serrata.screen(table, corrections=table).eyes[0].action == "treat"


def test_mask_arrays_equal_the_mask_files(screening, views, tmp_path):
    (image,) = serrata.screen(views[1], tmp_path, masks=True).images
    masks = pickle.loads(pickle.dumps(screening)).compute_masks("<image 2>")
    assert masks["ridge"].any()
    for structure, path in image.masks.items():
        assert np.array_equal(masks[structure], np.asarray(Image.open(tmp_path / path)) > 0)
    with pytest.raises(serrata.InputError, match="another job"):
        serrata.screen(views[0], tmp_path, masks=True)


def test_masks_are_never_of_another_photograph(screening, views, save_image, tmp_path):
    results = serrata.screen([save_image(tmp_path / "a.png", views[0]), BLACK])
    save_image(tmp_path / "a.png", views[1])
    loaded = serrata.Screening.model_validate_json(screening.model_dump_json())
    assert loaded == screening
    for source, image, message in [
        (results, 0, "has changed"),
        (results, 1, "no masks"),
        (results, 2, "index below 2"),
        (loaded, 0, "loaded from JSON"),
    ]:
        with pytest.raises(serrata.InputError, match=message):
            source.compute_masks(image)


def test_plot_shows_each_photograph_with_its_overlays(screening):
    from matplotlib import pyplot

    figure = screening.plot()
    pyplot.close(figure)
    assert [axes.get_title() for axes in figure.axes] == [
        "<image 1>\neye: review",
        "<image 2>\neye: review",
    ]
    panels = (np.asarray(axes.images[0].get_array()) for axes in figure.axes)
    assert [(panel == (255, 43, 214)).all(axis=2).any() for panel in panels] == [False, True]
