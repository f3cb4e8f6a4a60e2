import pickle
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image

from serrata.errors import InputError
from serrata.io.headers import get_aliases
from serrata.io.masks import read_mask
from serrata.io.opening import NamedPath, compute_digest
from serrata.io.photographs import read_photograph
from serrata.io.tables import read_table
from serrata.io.unread import collect_unread

RGB = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
MASK = RGB[..., 0] > 127


@pytest.mark.parametrize(
    "source",
    [
        *(RGB, RGB / 255, RGB.astype(np.float32), RGB.astype(int), RGB.astype(np.uint16) << 4),
        *(np.asfortranarray(RGB), np.dstack([RGB, np.full((6, 8), 255, np.uint8)])),
        Image.fromarray(RGB),
    ],
)
def test_array_or_pil_image_is_a_photograph(source):
    photograph = read_photograph(source)
    np.testing.assert_array_equal(photograph.pixels, RGB)
    assert photograph.size == (8, 6)


def test_photograph_in_memory_is_not_modified_or_aliased():
    array, image = RGB.copy(), Image.fromarray(np.rot90(RGB))
    image.getexif()[ExifTags.Base.Orientation] = 6
    image.info["exif"] = image.getexif().tobytes()
    np.testing.assert_array_equal(read_photograph(image).pixels, RGB)
    assert image.size == (6, 8)
    photograph = read_photograph(array)
    array[:] = 0
    np.testing.assert_array_equal(photograph.pixels, RGB)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (RGB.transpose(2, 0, 1), r"shape \(3, 6, 8\)"),
        (RGB[None], r"shape \(1, 6, 8, 3\)"),
        (RGB[:0], r"shape \(0, 8, 3\)"),
        (RGB / 127 - 1, "has values from -"),
        (RGB / 200, "has values from .* to 1.2"),
        (np.full((6, 8), np.nan), "has values from nan"),
        (None, "not a path, a NumPy array or a PIL image"),
    ],
)
def test_array_of_unknown_layout_or_scale_is_rejected(source, message):
    with pytest.raises(InputError, match=message):
        read_photograph(source)


@pytest.mark.parametrize(
    "source",
    [MASK, MASK * 1, MASK * 0.9, MASK[..., None], np.dstack([MASK] * 3), Image.fromarray(MASK)],
)
def test_array_or_pil_image_is_a_mask(source):
    np.testing.assert_array_equal(read_mask(source, (8, 6)), MASK)


def test_mask_with_nan_or_another_size_is_rejected():
    with pytest.raises(InputError, match="contains NaN"):
        read_mask(np.where(MASK, 1, np.nan), (8, 6))
    with pytest.raises(InputError, match="<ndarray> is 6×8 but its photograph is 8×6"):
        read_mask(MASK.T, (8, 6))


def test_dataframe_cells_keep_their_values():
    frame = pd.DataFrame(
        {
            "Patient ID": ["007", "8"],
            "bed": [7, np.nan],
            "weight": [1.234, None],
            "rop": pd.array([True, pd.NA]),
            "date": pd.to_datetime(["2026-02-01 23:30+01:00", None]),
            "image": [Path("a.jpg"), None],
        }
    ).set_index("Patient ID")
    table = read_table(frame, ["infant"], aliases=get_aliases("infant"))
    first, second = table.rows
    assert (first.get_identifier("infant"), first.get_identifier("bed")) == ("007", "7")
    assert (first.parse_number("weight"), first.parse_boolean("rop")) == (1.234, True)
    assert first.resolve_path("image") == Path.cwd() / "a.jpg"
    assert table.require_dates("date") == [date(2026, 2, 1), None]
    assert [*filter(None, second.cells.values())] == ["8"]


def test_dataframe_error_names_the_index_label():
    table = read_table(pd.DataFrame({"weight": [900, "heavy"]}, index=[10, 20]))
    assert (table.columns, table.unnamed_columns) == (("weight",), {})
    with pytest.raises(InputError, match="<DataFrame>, index 20, column 'weight'") as raised:
        table.rows[1].parse_number("weight")
    assert raised.value.value == "heavy"


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame({"file": ["a"]}), "has no column 'image'"),
        (pd.DataFrame({"image": []}), "has a header but no rows"),
        (pd.DataFrame(), "has no rows"),
        (pd.DataFrame([["a", "b"]], columns=["image", "image"]), "2 columns named 'image'"),
        (pd.DataFrame({"image": [RGB]}), "holds a list or an array"),
        ([{"image": "a"}], "not a path or a pandas DataFrame"),
    ],
)
def test_unusable_dataframe_is_rejected(frame, message):
    with pytest.raises(InputError, match=message):
        read_table(frame, ["image"])


def test_a_column_read_in_one_dataframe_is_still_unread_in_another():
    with collect_unread(log=False) as unread:
        read_table(pd.DataFrame({"a": [1], "b": [2]})).report_unread_columns(["a", "b"])
        read_table(pd.DataFrame({"a": [3], "b": [4]})).report_unread_columns(["a"])
    assert unread.list_messages() == ("<DataFrame>: columns not read: 'b'.",)


def test_digest_depends_on_content_and_shape():
    frame = pd.DataFrame({"x": [1]})
    sources = [RGB, RGB[::-1], RGB.reshape(8, 6, 3), frame, frame + 1]
    assert len(set(map(compute_digest, sources))) == len(sources)
    assert compute_digest(Image.fromarray(RGB)) == compute_digest(RGB.copy())


def test_errors_and_notes_show_the_display_name(tmp_path):
    (tmp_path / "upload.csv").write_text("a,b\nx,1")
    path = pickle.loads(pickle.dumps(NamedPath(tmp_path / "upload.csv", "ward 3.csv")))
    with collect_unread(log=False) as unread:
        table = read_table(path)
        table.report_unread_columns(["a"])
    assert unread.list_messages() == ("ward 3.csv: columns not read: 'b'.",)
    with pytest.raises(InputError, match=r"^ward 3\.csv, line 2, column 'a'"):
        table.rows[0].parse_number("a")
    with pytest.raises(InputError, match=r"^ward 3\.csv is not a JPEG") as raised:
        read_photograph(path)
    assert raised.value.path == tmp_path / "upload.csv"
