import pytest

import serrata


@pytest.fixture
def original(tmp_path, render_phantom, save_image):
    return save_image(tmp_path / "anna_OD.png", render_phantom().pixels)


def list_duplicate_notes(screening):
    return {e.files[0]: [note for note in e.notes if "duplicate" in note] for e in screening.eyes}


def test_a_copy_in_another_format_is_named_under_both_eyes(
    tmp_path, original, render_phantom, save_image
):
    save_image(tmp_path / "ben_OS.bmp", render_phantom().pixels)
    save_image(tmp_path / "cleo_OD.png", render_phantom("temporal").pixels)
    screening = serrata.screen(tmp_path)
    assert [i.duplicate_of for i in screening.images] == [("ben_OS.bmp",), ("anna_OD.png",), ()]
    notes = list_duplicate_notes(screening)
    assert notes["anna_OD.png"][0].startswith("anna_OD.png is a duplicate of ben_OS.bmp. Check")
    assert notes["ben_OS.bmp"][0].startswith("ben_OS.bmp is a duplicate of anna_OD.png. Check")
    assert notes["cleo_OD.png"] == []


def test_a_link_under_the_other_eye_is_not_dropped(tmp_path, original):
    (tmp_path / "anna_OS.png").symlink_to(original)
    images = serrata.screen(tmp_path).images
    assert [image.duplicate_of for image in images] == [("anna_OS.png",), ("anna_OD.png",)]


def test_a_file_listed_for_two_infants_is_named(tmp_path, original):
    table = tmp_path / "round.csv"
    table.write_text(f"image,infant,eye\n{original.name},A,right\n{original.name},B,right\n")
    (note,) = list_duplicate_notes(serrata.screen(table))[original.name]
    assert "more than one infant, eye or date" in note
