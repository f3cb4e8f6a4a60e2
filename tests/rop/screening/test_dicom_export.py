import shutil
import subprocess

import highdicom as hd
import numpy as np
import pytest
from PIL import Image
from pydicom import Dataset, FileMetaDataset, config, dcmread, uid
from typer.testing import CliRunner

import serrata
from serrata.cli.app import app
from serrata.io.masks import read_mask
from serrata.rop.screening import dicom_export

pytestmark = pytest.mark.usefixtures("without_classifier")

STUDY = "2.25.1"


def write_dicom(path, pixels, **tags):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.SOPClassUID = uid.OphthalmicPhotography8BitImageStorage
    dataset.set_pixel_data(pixels, "RGB", 8)
    dataset.update({"StudyInstanceUID": STUDY, "SeriesInstanceUID": "2.25.2", **tags})
    dataset.save_as(path, enforce_file_format=True)
    return dataset


@pytest.fixture(scope="module")
def screened(tmp_path_factory, render_phantom, save_image):
    """A DICOM file of two views, a JPEG, and a black picture."""
    root = tmp_path_factory.mktemp("dicom")
    save_image(root / "ward/baby 7=é/OS/1.jpg", render_phantom(eye="left", a_rop=True).pixels)
    Image.new("RGB", (65, 49)).save(root / "ward/black.png")
    views = np.stack(
        [render_phantom(view, stage=2, border_dd=11).pixels for view in ("disc", "temporal")]
    )
    source = write_dicom(
        root / "ward/IM1",
        views,
        SpecificCharacterSet="ISO_IR 100",
        PatientName="Müller^Zoë",
        PatientID="123",
        PatientSex="U",
        AccessionNumber="A1",
        ImageLaterality="R",
        StudyDate="20261201",
    )
    results = serrata.screen(root / "ward", root / "out", dicom=True)
    objects = {path.stem[6:]: dcmread(path) for path in (root / "out/dicom").iterdir()}
    return root, results, source, objects


def walk_items(dataset):
    for item in dataset.get("ContentSequence", ()):
        yield item
        yield from walk_items(item)


def list_values(report, name):
    matches = (i for i in walk_items(report) if i.ConceptNameCodeSequence[0].CodeMeaning == name)
    return [
        item.ConceptCodeSequence[0].CodeMeaning
        if item.ValueType == "CODE"
        else item.get("Date") or item.MeasuredValueSequence[0].NumericValue
        for item in matches
    ]


def test_every_object_is_tied_to_its_patient_study_and_frame(screened):
    _, results, source, objects = screened
    assert results.dicom_failures == ()
    instances = {name: instance for name, instance in objects.items() if name.startswith("IM1")}
    assert sorted(instances) == [
        *("IM1_1-montage-overlay", "IM1_1-overlay", "IM1_1-report", "IM1_1-segmentation"),
        *("IM1_2-overlay", "IM1_2-segmentation"),
    ]
    for instance in instances.values():
        assert (instance.PatientID, instance.PatientName) == ("123", "Müller^Zoë")
        assert (instance.StudyInstanceUID, instance.AccessionNumber) == (STUDY, "A1")
        cited = {e.value for e in instance.iterall() if e.VR == "UI" and "Referenced" in e.keyword}
        assert cited == {source.SOPClassUID, source.SOPInstanceUID}
    for name in ("IM1_2-overlay", "IM1_2-segmentation"):
        assert {
            e.value for e in instances[name].iterall() if e.keyword.endswith("FrameNumber")
        } == {2}
    assert len({instance.SOPInstanceUID for instance in objects.values()}) == len(objects)


def test_the_segmentation_holds_the_masks(screened):
    root, results, _, objects = screened
    segmentation = hd.seg.Segmentation.from_dataset(objects["IM1_2-segmentation"])
    masks = results.images[-1].masks
    assert [segment.segment_label for segment in segmentation.SegmentSequence] == [*masks]
    expected = np.stack([read_mask(root / "out" / path, None) for path in masks.values()])
    assert expected[2].any()
    assert np.array_equal(segmentation.pixel_array, expected)


def test_the_overlay_shows_the_ridge_where_it_is(screened):
    overlays = (screened[3][f"IM1_{frame}-overlay"].pixel_array[:-40] for frame in (1, 2))
    without, ridge = ((p[..., 0] > 200) & (p[..., 1] < 110) & (p[..., 2] > 160) for p in overlays)
    left, _, right, _ = screened[1].images[-1].ridge.box
    assert not without.any()
    assert np.nonzero(ridge)[1].mean() / 1.5 == pytest.approx((left + right) / 2, abs=30)


def test_the_overlay_has_zone_one_and_a_legend(screened):
    pixels, disc = screened[3]["IM1_1-overlay"].pixel_array, screened[1].images[-2].disc
    blue = (pixels[..., 2] > 150) & (pixels[..., 2] > pixels[..., 0])
    y, x = np.nonzero(blue[:-33])
    radii_dd = np.hypot(x / 1.5 - disc.x, y / 1.5 - disc.y) / disc.diameter_px
    (clock,) = (eye.clock for eye in screened[1].eyes if eye.infant == "123")
    assert np.count_nonzero(abs(radii_dd - clock.zone_edges_dd["I"]) < 0.2) > 500
    assert blue[-33:].any()


def test_the_report_keeps_doubt_apart_from_certainty(screened):
    report = screened[3]["IM1_1-report"]
    assert list_values(report, "ROP zone") == ["Zone II"]
    assert list_values(report, "ROP stage") == []
    assert list_values(report, "Possible ROP stage") == ["Stage 1", "Stage 2", "Stage 3"]
    assert list_values(report, "ROP action") == ["Action review"]
    assert list_values(report, "Laterality") == ["Right"]
    assert list_values(report, "Recommended Follow-up Interval") == [7]
    assert list_values(report, "Recommended Follow-up Date") == ["20261208"]
    assert list_values(report, "ROP in this view") == ["No", "Yes"]
    assert len(report.ContentSequence[-1].ContentSequence) == 3  # The eye and its two views.
    assert report.CurrentRequestedProcedureEvidenceSequence[0].StudyInstanceUID == STUDY
    assert (report.VerificationFlag, report.PreliminaryFlag) == ("UNVERIFIED", "PRELIMINARY")


def test_other_photographs_get_a_study_of_their_own_under_no_hospital_id(screened):
    root, _, _, objects = screened
    photograph, report = objects["1-photograph"], objects["1-report"]
    assert np.array_equal(photograph.pixel_array, Image.open(root / "ward/baby 7=é/OS/1.jpg"))
    assert (photograph.PatientName.family_name, photograph.Laterality) == ("baby 7 é", "L")
    assert photograph.PatientID.startswith("SERRATA-")
    assert report.StudyInstanceUID == photograph.StudyInstanceUID != STUDY
    assert report.PatientID == photograph.PatientID != objects["black-report"].PatientID
    assert list_values(objects["black-report"], "ROP action") == ["Action repeat"]
    assert list_values(objects["black-report"], "ROP aggressive form") == ["A-ROP not assessed"]
    assert "black-segmentation" not in objects


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="dicom3tools is not installed")
def test_an_independent_validator_finds_no_error(screened):
    for path in (screened[0] / "out/dicom").iterdir():
        checked = subprocess.run(["dciodvfy", path], capture_output=True)
        assert (checked.returncode, b"Error" in checked.stderr) == (0, False), checked.stderr


def test_objects_that_come_back_from_an_archive_are_not_screened(screened, tmp_path):
    root, results, _, _ = screened
    again = serrata.screen(shutil.copytree(root / "out/dicom", tmp_path / "archive"))
    assert [image.file[6:] for image in again.images] == [
        "1-photograph.dcm",
        "black-photograph.dcm",
    ]
    assert again.images[0].tortuosity == results.images[0].tortuosity


@pytest.mark.filterwarnings("ignore:Invalid value")
def test_each_study_of_an_eye_gets_a_report_whatever_its_header(tmp_path, monkeypatch):
    monkeypatch.setattr(config.settings, "writing_validation_mode", config.IGNORE)
    black = np.zeros((8, 8, 3), np.uint8)
    write_dicom(tmp_path / "a", black, PatientID="1", SOPClassUID="2.25.9", StudyTime="9:30 am")
    write_dicom(tmp_path / "b", black, PatientID="2", StudyInstanceUID="2.25.3")
    (tmp_path / "t.csv").write_text("image,infant,eye\na,A,R\nb,A,R")
    monkeypatch.undo()
    assert serrata.screen(tmp_path / "t.csv", tmp_path / "out", dicom=True).dicom_failures == ()
    reports = map(dcmread, sorted((tmp_path / "out/dicom").glob("*report.dcm")))
    assert [(r.PatientID, r.StudyInstanceUID) for r in reports] == [("1", STUDY), ("2", "2.25.3")]


def test_an_interrupted_export_resumes_and_a_failed_one_loses_no_result(tmp_path, monkeypatch):
    def interrupt_job(task, done, total):
        if task == "Writing DICOM":
            raise KeyboardInterrupt

    def raise_error(*arguments):
        raise ValueError("odd header")

    black = [tmp_path / f"{number}.png" for number in range(6)]
    for path in black:
        Image.new("RGB", (8, 8)).save(path)
    with pytest.raises(KeyboardInterrupt):
        serrata.screen(black, tmp_path / "out", dicom=True, jobs=1, progress=interrupt_job)
    written = len([*(tmp_path / "out/dicom").glob("*report.dcm")])
    monkeypatch.setattr(dicom_export, "build_structured_report", raise_error)
    arguments = ["screen", *black, "--out", tmp_path / "out", "--dicom"]
    result = CliRunner().invoke(app, [*map(str, arguments)])
    assert 0 < written < 6
    assert (result.exit_code, result.stderr.count(".png: odd header")) == (1, 6 - written)
    assert (tmp_path / "out/report.html").exists()
