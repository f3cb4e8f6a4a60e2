import io
import shutil
import subprocess
from functools import partial

import numpy as np
import pytest
from imagecodecs import jpeg2k_encode, jpeg8_encode, jpegls_encode
from PIL import Image
from pydicom import dcmread, encaps, uid

from serrata.errors import InputError
from serrata.io.metadata import read_image_metadata
from serrata.io.photographs import read_photograph
from serrata.rop.screening.discovery import find_photographs
from serrata.rop.screening.visits import group_visits

QUARTERS = np.array([[[240, 90, 30], [20, 200, 60]], [[10, 20, 180], [0, 0, 0]]], np.uint8)
PIXELS = QUARTERS.repeat(32, axis=0).repeat(48, axis=1)
FRAMES = np.stack([PIXELS, PIXELS[::-1]])
YBR = np.stack([Image.fromarray(frame).convert("YCbCr") for frame in FRAMES])


def compute_mean_error(path, expected=PIXELS, frame=None):
    return np.abs(read_photograph(path, frame=frame).pixels.astype(int) - expected).mean()


def encapsulate_streams(path, syntax, photometric, streams):
    dataset = dcmread(path)
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PhotometricInterpretation = photometric
    dataset.PixelData = encaps.encapsulate(streams)
    dataset.save_as(path)
    return path


def encode_image(pixels, kind, **options):
    Image.fromarray(pixels).save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


def test_uncompressed_forms(tmp_path, write_dicom):
    grey = np.dstack([PIXELS[..., 0]] * 3)
    assert compute_mean_error(write_dicom(tmp_path / "IM0001", PIXELS)) == 0
    assert compute_mean_error(write_dicom(tmp_path / "ybr.dcm", YBR[0], "YBR_FULL")) < 2
    assert (
        compute_mean_error(write_dicom(tmp_path / "12.dcm", PIXELS.astype(np.uint16) << 4, bits=12))
        == 0
    )
    assert (
        compute_mean_error(
            write_dicom(tmp_path / "inverse.dcm", ~PIXELS[..., 0], "MONOCHROME1"), grey
        )
        == 0
    )


@pytest.mark.parametrize(
    ("syntax", "photometric", "kind", "options", "tolerance"),
    [
        (uid.JPEGBaseline8Bit, "YBR_FULL_422", "JPEG", {"subsampling": "4:2:2"}, 3),
        (uid.JPEGBaseline8Bit, "RGB", "JPEG", {"keep_rgb": True}, 3),
        (uid.JPEG2000Lossless, "YBR_RCT", "JPEG2000", {"no_jp2": True, "mct": 1}, 0),
        (uid.JPEG2000, "YBR_ICT", "JPEG2000", {"no_jp2": True, "mct": 1, "irreversible": True}, 1),
    ],
)
def test_jpeg_forms(tmp_path, write_dicom, syntax, photometric, kind, options, tolerance):
    streams = [encode_image(frame, kind, **options) for frame in FRAMES]
    path = encapsulate_streams(write_dicom(tmp_path / "a", FRAMES), syntax, photometric, streams)
    assert compute_mean_error(path, FRAMES[1], frame=2) <= tolerance


@pytest.mark.skipif(not shutil.which("dcmcjpeg"), reason="DCMTK is not installed")
@pytest.mark.parametrize(
    "command",
    [
        *("dcmcjpeg +e1", "dcmcjpeg +el", "dcmcjpls +il", "dcmcjpls +is", "dcmcjpls +in"),
        *("dcmcrle", "dcmconv +td", "dcmconv +ti"),
    ],
)
@pytest.mark.parametrize(
    ("samples", "photometric", "bits"),
    [(FRAMES, "RGB", 8), (YBR, "YBR_FULL", 8), (FRAMES.astype(np.uint16) << 8, "RGB", 16)],
    ids=["RGB", "YBR", "16 bits"],
)
def test_lossless_forms(tmp_path, write_dicom, command, samples, photometric, bits):
    plain = write_dicom(tmp_path / "plain", samples, photometric, bits)
    subprocess.run([*command.split(), plain, tmp_path / "packed"], check=True)
    assert (
        compute_mean_error(tmp_path / "packed", read_photograph(plain, frame=2).pixels, frame=2)
        == 0
    )


@pytest.mark.parametrize(
    ("syntax", "bits", "photometric", "encode"),
    [
        (uid.JPEGBaseline8Bit, 8, "YBR_FULL_422", partial(jpeg8_encode, subsampling="422")),
        (uid.JPEGExtended12Bit, 12, "YBR_FULL", partial(jpeg8_encode, subsampling="444")),
        (uid.JPEGLosslessSV1, 16, "RGB", partial(jpeg8_encode, lossless=True, bitspersample=16)),
        (uid.JPEGLSLossless, 16, "RGB", jpegls_encode),
        (uid.JPEG2000Lossless, 16, "YBR_RCT", partial(jpeg2k_encode, codecformat="j2k")),
    ],
)
def test_a_damaged_stream_is_one_files_error(
    tmp_path, write_dicom, syntax, bits, photometric, encode
):
    samples = PIXELS if bits == 8 else PIXELS.astype(np.uint16) << bits - 8
    intact, path = bytes(encode(samples)), write_dicom(tmp_path / "a", samples, bits=bits)
    assert compute_mean_error(encapsulate_streams(path, syntax, photometric, [intact])) < 3
    larger = bytes(encode(samples.repeat(2, axis=0)))
    for stream in (intact[:4] + bytes(200) + intact[204:], intact[:-20], larger):
        with pytest.raises(InputError, match="damaged"):
            read_photograph(encapsulate_streams(path, syntax, photometric, [stream]))


def test_unusable_files_name_the_cause(tmp_path, write_dicom):
    with pytest.raises(InputError, match="2 frames; one is needed"):
        read_photograph(write_dicom(tmp_path / "a", FRAMES))
    with pytest.raises(InputError, match="compressed as MPEG2"):
        read_photograph(
            encapsulate_streams(write_dicom(tmp_path / "b"), uid.MPEG2MPML, "RGB", [b"00"])
        )
    path = write_dicom(tmp_path / "c", PIXELS)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="truncated"):
        read_photograph(path)


@pytest.mark.parametrize(
    ("spacing", "um_per_px"),
    [([0.012, 0.012], 12), ([1, 1], None), ([0, 0], None), ([0.012, 0.024], None), (None, None)],
)
def test_only_a_credible_pixel_spacing_is_a_scale(tmp_path, write_dicom, spacing, um_per_px):
    path = write_dicom(tmp_path / "a", PixelSpacing=spacing)
    assert read_photograph(path).um_per_px == um_per_px


@pytest.mark.parametrize(("side", "sizes"), [("R", [2]), ("B", [1, 1]), ("", [1, 1])])
def test_frames_are_one_eye_if_the_side_is_known(tmp_path, write_dicom, side, sizes):
    sources = find_photographs([write_dicom(tmp_path / "a.dcm", FRAMES, ImageLaterality=side)])
    assert [(source.name, source.frame) for source in sources] == [("a.dcm#1", 1), ("a.dcm#2", 2)]
    assert [len(visit.sources) for visit in group_visits(sources)] == sizes


def test_a_video_is_one_rejected_file(tmp_path, write_dicom):
    (source,) = find_photographs([write_dicom(tmp_path / "a", np.zeros((61, 4, 4, 3), np.uint8))])
    with pytest.raises(InputError, match="61 frames; the limit is 60"):
        read_photograph(source.path, frame=source.frame)


def test_reports_in_a_folder_are_skipped_and_named_ones_are_rejected(tmp_path, write_dicom):
    write_dicom(tmp_path / "photograph", Modality="OP")
    report = write_dicom(tmp_path / "report", Modality="SR")
    assert [source.name for source in find_photographs([tmp_path])] == ["photograph"]
    with pytest.raises(InputError, match="not a photograph"):
        read_photograph(find_photographs([report])[0].path)


def remove_jpeg_markers(stream):
    """Remove the JFIF or Adobe segment that follows the start-of-image marker."""
    return stream[:2] + stream[4 + int.from_bytes(stream[4:6]) :]


def add_adobe_ycbcr_marker(stream):
    return stream[:2] + b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x01" + stream[2:]


@pytest.mark.parametrize("photometric", ["RGB", "YBR_FULL_422"])
@pytest.mark.parametrize("pixels", [PIXELS, PIXELS[:32]], ids=["surround", "no surround"])
@pytest.mark.parametrize(
    ("options", "edit"),
    [
        ({"keep_rgb": True}, bytes),
        ({"keep_rgb": True}, remove_jpeg_markers),
        ({"subsampling": "4:4:4"}, bytes),
        ({"subsampling": "4:2:2"}, remove_jpeg_markers),
        ({"subsampling": "4:4:4"}, lambda s: add_adobe_ycbcr_marker(remove_jpeg_markers(s))),
    ],
)
def test_a_jpeg_header_overrules_the_tag(tmp_path, write_dicom, photometric, pixels, options, edit):
    path, stream = (
        write_dicom(tmp_path / "a", pixels),
        edit(encode_image(pixels, "JPEG", **options)),
    )
    assert (
        compute_mean_error(
            encapsulate_streams(path, uid.JPEGBaseline8Bit, photometric, [stream]), pixels
        )
        < 3
    )


def test_the_surround_overrules_a_wrong_tag(tmp_path, write_dicom):
    assert compute_mean_error(write_dicom(tmp_path / "a", YBR[0], "RGB")) < 2
    assert compute_mean_error(write_dicom(tmp_path / "b", PIXELS, "YBR_FULL")) == 0
    stream = remove_jpeg_markers(encode_image(PIXELS, "JPEG", subsampling="4:4:4"))
    assert (
        compute_mean_error(
            encapsulate_streams(tmp_path / "a", uid.JPEGBaseline8Bit, "RGB", [stream])
        )
        < 3
    )


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"ImageType": ["ORIGINAL", "PRIMARY", "", "FA"]}, "fluorescein angiogram"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "ICG"]}, "indocyanine green angiogram"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "", "REDFREE"]}, "red-free image"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "RED FREE"]}, "red-free image"),
        ({"Modality": "OPT"}, "OCT scan"),
        ({"SOPClassUID": uid.OphthalmicTomographyImageStorage}, "OCT scan"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "", "COLOR"], "Modality": "OP"}, None),
        ({"ImageType": ["DERIVED", "SECONDARY"], "Modality": "XC"}, None),
        ({}, None),
    ],
)
def test_the_modality_is_read_from_the_tags(tmp_path, write_dicom, tags, expected):
    assert read_photograph(write_dicom(tmp_path / "a", **tags)).non_colour_modality == expected


@pytest.mark.parametrize(
    "tags",
    [
        {"StudyDate": "20261101", "ContentDate": "20261201"},
        {"StudyDate": "20261101", "SeriesDate": "20261201"},
        {"ContentDate": "20261224", "AcquisitionDateTime": "20261201103000"},
    ],
)
def test_the_capture_date_outranks_the_study_date(tmp_path, write_dicom, tags):
    assert str(read_image_metadata(write_dicom(tmp_path / "a", **tags)).captured_on) == "2026-12-01"
