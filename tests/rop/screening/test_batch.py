import os
import sys
from datetime import date

import pytest

from serrata.errors import InputError
from serrata.io.eyes import parse_eye
from serrata.io.outputs import acquire_output_directory
from serrata.rop.screening.discovery import find_photographs
from serrata.rop.screening.visits import group_visits

DECEMBER_1 = date(2026, 12, 1)


@pytest.fixture
def make_directory(tmp_path):
    def make(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        return tmp_path

    return make


@pytest.fixture
def write_table(tmp_path):
    def make(*lines, name="list.csv"):
        (tmp_path / name).write_text("\n".join(lines), encoding="utf-8")
        return tmp_path / name

    return make


def list_names(*paths, **options):
    return [source.name for source in find_photographs(paths, **options)]


def list_identities(*paths, **options):
    return [(s.infant, s.eye, s.date) for s in find_photographs(paths, **options)]


def list_visit_sizes(*paths, **options):
    return [len(visit.sources) for visit in group_visits(find_photographs(paths, **options))]


def test_eye_spellings():
    assert {parse_eye(text) for text in ("OD", "o.d.", "R", "RE", " Right eye ")} == {"right"}
    assert {parse_eye(text) for text in ("OS", "l", "LE", "LEFT", "left_eye")} == {"left"}
    assert {parse_eye(text) for text in ("OU", "", "bright")} == {None}


def test_folder_listing(make_directory):
    wanted = ["a/1.jpg", "a/2.jpg", "a/10.jpg", "b/1.jpg", "IM0001", "phone.heic", "é v.1.2.JPG"]
    stray = [".DS_Store", "a/._1.jpg", "Thumbs.db", "__MACOSX/1.jpg", "notes.txt", "out/x.png"]
    root = make_directory(*wanted, *stray)
    acquire_output_directory(
        root / "a", "earlier", overwrite=False, writes=["masks"]
    ).register_file("masks/1.png").touch()
    (root / "b" / "loop").symlink_to(root)
    assert list_names(root, exclude=root / "out") == wanted


def test_names_are_distinct_and_files_come_once(make_directory):
    root = make_directory("a/1.jpg", "a/2.jpg", "b/1.jpg")
    assert list_names(root / "a", root / "b", root / "b/../a/2.jpg") == [
        "a/1.jpg",
        "2.jpg",
        "b/1.jpg",
    ]
    assert list_names(root / "a/1.jpg", root / "b/1.jpg") == ["a/1.jpg", "b/1.jpg"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_undecodable_names(make_directory):
    root = make_directory(os.fsdecode(b"ren\xe9_101_OD.jpg"), os.fsdecode(b"ren\xe8_101_OD.jpg"))
    assert list_names(root) == ["ren%E8_101_OD.jpg", "ren%E9_101_OD.jpg"]
    assert list_identities(root) == [("ren%E8_101", "right", None), ("ren%E9_101", "right", None)]


def test_nothing_to_screen(make_directory):
    root = make_directory("notes.txt")
    with pytest.raises(InputError, match="No photographs"):
        list_names(root)
    with pytest.raises(InputError, match="does not exist"):
        list_names(root / "typo")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("baby01/OD/1.jpg", ("baby01", "right", None)),
        ("baby01/2026-12-01/left_3.jpg", ("baby01", "left", DECEMBER_1)),
        ("baby01_OD_2.jpg", ("baby01", "right", None)),
        ("Image/A-ROP/0042_20261201_L_1.jpg", ("0042", "left", DECEMBER_1)),
        ("2026-12-01/B12/Right Eye/IMG_0001.JPG", ("B12", "right", DECEMBER_1)),
        ("smith_0042/visit 2/images/LE/1.jpg", ("smith_0042", "left", None)),
        ("OS/ROP001/1.jpg", ("ROP001", "left", None)),
        ("baby01/01-02-2026/OD/1.jpg", ("baby01", "right", None)),
        ("baby01/OD/left_1.jpg", ("baby01", None, None)),
        ("baby01/model_rose_L2.jpg", ("baby01", None, None)),
        ("photos/OD/1.jpg", (None, "right", None)),
        ("neo-001.jpg", (None, None, None)),
    ],
)
def test_identity_from_names(make_directory, name, expected):
    assert list_identities(make_directory(name)) == [expected]


@pytest.mark.parametrize(
    "pair",
    [
        "baby01/OD/1.jpg baby01/OD/2.jpg",
        "baby01/OD/a.jpg baby01/OD/b.png",
        "baby01/OD/ST.jpg baby01/OD/3f9a_10-15-58.jpg",
        "baby01_L/1.jpg baby01_L/2.jpg",
        "baby01/OD/retcam-144.jpg baby01/OD/IMG0300.jpg",
        "P7/OD/1_disc.jpg P7/OD/2_temporal.jpg",
        "baby01/2026-12-01/left_3.jpg baby01/2026-12-01/left_4.jpg",
        "baby01_OD.jpg baby01_OD(2).jpg",
        "Normal/42_20261201_L_1.jpg Normal/42_20261201_L_2.jpg",
    ],
)
def test_views_of_one_eye_are_merged(make_directory, pair):
    assert list_visit_sizes(make_directory(*pair.split())) == [2]


@pytest.mark.parametrize(
    "pair",
    [
        "baby01/1.jpg baby01/2.jpg",
        "OD/1.jpg OD/2.jpg",
        "Smith_L/1.jpg Smith_L/2.jpg",
        "Le_Van_An/1.jpg Le_Van_An/2.jpg",
        "Normal/OD_001.jpg Normal/OD_002.jpg",
        "Stage_2/left/0042.jpg Stage_2/left/0043.jpg",
        "baby01/OD/visit1_a.jpg baby01/OD/visit2_a.jpg",
        "OD_1.jpg OD_2.jpg",
        "1_OD.jpg 2_OD.jpg",
        "unitA/OD/1.jpg unitA/OD/2.jpg",
        "photos_2026/OD/1.jpg photos_2026/OD/2.jpg",
        "baby01/OD/1.jpg baby01/OS/1.jpg",
        "baby01/OD/OS_1.jpg baby01/OD/OS_2.jpg",
        "baby01/baby02_OD_1.jpg baby01/baby02_OD_2.jpg",
        "baby01/visit1/OD/1.jpg baby01/visit2/OD/1.jpg",
        "baby01_OD_visit_1.jpg baby01_OD_visit_2.jpg",
        "baby01_OD_20261201.jpg baby01_OD_20261208.jpg",
        "baby01_OD_01-02-2026.jpg baby01_OD_01-02-2027.jpg",
        "unitA/01/OD/1.jpg unitB/01/OD/1.jpg",
        "north/smith_OD.jpg north/jones_OD.jpg",
        "north/OD/smith_1.jpg north/OD/jones_1.jpg",
        "north/OD_101_img1.jpg north/OD_102_img1.jpg",
        "smith_twin_1_OD.jpg smith_twin_2_OD.jpg",
        "smith/OD/twin_1.jpg smith/OD/twin_2.jpg",
        "smith_OD_A.jpg smith_OD_B.jpg",
        "HVDROPDB-OD/Neo_OpticDisc_images/1.png HVDROPDB-OD/Neo_OpticDisc_images/2.png",
    ],
)
def test_photographs_that_may_differ_are_kept_apart(make_directory, pair):
    assert list_visit_sizes(make_directory(*pair.split())) == [1, 1]


def test_one_id_in_two_places_gets_two_labels(make_directory):
    root = make_directory("north/01/OD/1.jpg", "south/01/OD/1.jpg", "south/02/OD/1.jpg")
    assert [infant for infant, _, _ in list_identities(root)] == ["north/01", "south/01", "02"]


def test_given_folder_counts_only_when_plainly_an_infant_or_eye(make_directory):
    root = make_directory("left/baby01/OD/1.jpg", "left/round7/OD/1.jpg") / "left"
    for given in ("baby01", "baby01/OD", "baby01/OD/1.jpg"):
        assert list_identities(root / given) == [("baby01", "right", None)]
    assert list_identities(root / "round7") == [(None, "right", None)]


def test_pattern(make_directory):
    root = make_directory("a_1/01.12.2026/od_x.jpg", "a_1/01.12.2026/od_y.jpg", "baby02_OS.jpg")
    options = {"pattern": "{infant}/{date}/{eye}_*", "date_order": "dmy"}
    assert list_identities(root, **options)[0] == ("a_1", "right", DECEMBER_1)
    assert list_visit_sizes(root, **options) == [2, 1]
    assert [s.grouped_by for s in find_photographs([root], **options)] == [
        "pattern",
        "pattern",
        "names",
    ]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{baby}/*", "the fields are"),
        ("*.jpg", "no field"),
        ("{infant}+{eye}", "matches none"),
        ("{infant}/{date}/{eye}", "could be"),
    ],
)
def test_faulty_pattern(make_directory, pattern, message):
    with pytest.raises(InputError, match=message):
        list_names(make_directory("a/01.12.2026/od.jpg"), pattern=pattern)


def test_table_outranks_names_and_folders(make_directory, write_table):
    root = make_directory("baby01/OS/1.jpg")
    path = write_table(
        "Image;Infant;Eye;Date;Camera",
        "baby01\\OS\\1.jpg;007;R;2026-12-01;Neo",
        "missing.jpg;007;OD;1 Dec 2026;",
        "baby01_OD_2.jpg;007;;2026-12-01;",
    )
    first, missing, blank = find_photographs([root, path])
    assert (first.name, first.infant, first.eye) == ("baby01/OS/1.jpg", "007", "right")
    assert (first.camera, first.grouped_by) == ("neo", "table")
    assert (missing.path, blank.eye) == (root / "missing.jpg", None)
    assert list_visit_sizes(path) == [2, 1]


def test_names_fill_in_what_a_table_lacks(write_table):
    assert list_identities(write_table("image", "baby01/OD/1.jpg")) == [("baby01", "right", None)]
    assert list_visit_sizes(write_table("image,infant,eye", "x/1.jpg,A,R", "y/1.jpg,A,R")) == [2]
    assert list_visit_sizes(
        write_table("image,infant,eye", "visit1/1.jpg,A,R", "visit2/1.jpg,A,R")
    ) == [1, 1]


def test_doubtful_rows_are_not_merged(write_table):
    header = "image,infant,eye"
    assert list_visit_sizes(
        write_table(header, "1.jpg,A,R", "2.jpg,A,R", "2.jpg,A,L", "1.jpg,A,OD")
    ) == [1, 1]
    assert list_visit_sizes(
        write_table(header, "1.jpg,A,R"), write_table(header, "2.jpg,A,R", name="other.csv")
    ) == [1, 1]
    with pytest.raises(InputError, match="line 2, column 'eye': 'rihgt'"):
        list_names(write_table(header, "1.jpg,A,rihgt"))


def test_dicom_tags(tmp_path, write_dicom):
    tags = {"PatientID": "007", "ImageLaterality": "L", "StudyDate": "20261201"}
    write_dicom(tmp_path / "baby01/OD/IM1", **tags)
    write_dicom(tmp_path / "other/IM2", **tags)
    write_dicom(tmp_path / "other/IM3", **tags, PatientName="Smith^Twin 2")
    for number in (4, 5):
        write_dicom(tmp_path / f"other/IM{number}", **tags | {"PatientID": "Anonymous"})
    assert list_identities(tmp_path)[0] == ("007", "left", DECEMBER_1)
    assert find_photographs([tmp_path])[0].grouped_by == "DICOM tags"
    assert list_visit_sizes(tmp_path) == [2, 1, 1, 1]


def test_the_examination_date_is_found_or_asked_about(write_table):
    path = write_table("image,infant,eye,Exam date,Birth date", "1.jpg,A,R,2026-12-01,2026-10-01")
    assert list_identities(path) == [("A", "right", DECEMBER_1)]
    with pytest.raises(InputError, match="'date 2' is not read, but may give a date"):
        find_photographs([write_table("image,date 2", "1.jpg,2026-12-01")])
