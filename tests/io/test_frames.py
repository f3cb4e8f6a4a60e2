import datetime

import cv2
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image

from serrata.errors import InputError
from serrata.io.masks import read_mask
from serrata.io.metadata import read_image_metadata, split_frames
from serrata.io.photographs import read_photograph
from serrata.rop.screening.discovery import find_photographs

COLOURS = [(200, 90, 40), (120, 60, 30), (80, 30, 10)]
PAGES = [Image.new("RGB", (48, 32), colour) for colour in COLOURS]


def save_pages(path, pages=PAGES, thumbnail_index=None):
    if path.suffix == ".tif":
        for index, page in enumerate(pages):
            subfile_type = int(index == thumbnail_index)
            tifffile.imwrite(path, np.asarray(page), append=True, subfiletype=subfile_type)
    else:
        pages[0].save(path, save_all=True, append_images=pages[1:])
    return path


def read_colours(path):
    sources = find_photographs([path])
    return [read_photograph(source.path, frame=source.frame).pixels[0, 0] for source in sources]


@pytest.mark.parametrize("name", ["eye.tif", "eye.png", "eye.mpo"])
def test_every_frame_is_a_photograph(tmp_path, name):
    path = save_pages(tmp_path / name)
    assert [source.name for source in find_photographs([path])] == [f"{name}#{n}" for n in "123"]
    np.testing.assert_allclose(read_colours(path), COLOURS, atol=2)


def test_16_bit_pages_are_read_separately(tmp_path):
    cv2.imwritemulti(tmp_path / "a.tif", [np.asarray(p)[..., ::-1] * np.uint16(257) for p in PAGES])
    np.testing.assert_array_equal(read_colours(tmp_path / "a.tif"), COLOURS)


@pytest.mark.parametrize("thumbnail_index", [0, 1])
def test_a_tiff_thumbnail_is_skipped(tmp_path, thumbnail_index):
    save_pages(tmp_path / "a.tif", PAGES[:2], thumbnail_index)
    np.testing.assert_array_equal(read_colours(tmp_path / "a.tif"), [COLOURS[1 - thumbnail_index]])


def test_a_reader_of_one_image_refuses_several_pages(tmp_path):
    path = save_pages(tmp_path / "a.tif")
    with pytest.raises(InputError, match="3 frames; one is needed"):
        read_photograph(path)
    with pytest.raises(InputError, match="3 frames; one is needed"):
        read_mask(path, (48, 32))
    with pytest.raises(InputError, match="no frame 4"):
        read_photograph(path, frame=4)


def test_too_many_pages_are_one_rejected_file(tmp_path):
    (source,) = find_photographs([save_pages(tmp_path / "a.tif", PAGES[:1] * 61)])
    with pytest.raises(InputError, match="61 frames; the limit is 60"):
        read_photograph(source.path, frame=source.frame)


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
def test_a_truncated_page_is_reported_and_earlier_pages_are_read(tmp_path):
    path = save_pages(tmp_path / "a.tif", PAGES[:2])
    with Image.open(path) as image:
        second_header_offset = image.tag_v2.next
    path.write_bytes(path.read_bytes()[:second_header_offset])
    assert [source.frame for source in find_photographs([path])] == [1, 2]
    assert tuple(read_photograph(path, frame=1).pixels[0, 0]) == COLOURS[0]
    with pytest.raises(InputError, match="damaged or truncated"):
        read_photograph(path, frame=2)


def test_split_frames_keep_their_pixels_and_modality(tmp_path, write_dicom):
    path = write_dicom(tmp_path / "a", np.stack(PAGES), ImageType=["ORIGINAL", "PRIMARY", "", "FA"])
    frames = dict(split_frames(path))
    assert list(frames) == ["#1", "#2", "#3"]
    (tmp_path / "stored").write_bytes(frames["#2"])
    photograph = read_photograph(tmp_path / "stored")
    np.testing.assert_array_equal(photograph.pixels, PAGES[1])
    assert photograph.non_colour_modality == "fluorescein angiogram"


def test_a_single_frame_is_stored_unchanged_and_has_its_exif_date(tmp_path):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2026:12:01 10:30:00"
    PAGES[0].save(path := tmp_path / "a.jpg", exif=exif)
    assert list(split_frames(path)) == [("", path.read_bytes())]
    assert read_image_metadata(path).captured_on == datetime.date(2026, 12, 1)
