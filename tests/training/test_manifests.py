import numpy as np
import pytest
from PIL import Image

from serrata.errors import InputError
from serrata.io.masks import write_mask
from serrata.training.datasets.manifest_check import check_manifest
from serrata.training.datasets.manifests import read_manifest


@pytest.fixture
def manifest(tmp_path):
    for name, shade in {"a": 10, "b": 20, "c": 30, "copy": 10}.items():
        Image.new("RGB", (8, 6), (shade, 0, 0)).save(tmp_path / f"{name}.png")
    write_mask(tmp_path / "full.png", np.ones((6, 8), bool))
    write_mask(tmp_path / "empty.png", np.zeros((6, 8), bool))
    write_mask(tmp_path / "small.png", np.ones((3, 4), bool))

    def read(*lines):
        (tmp_path / "manifest.csv").write_text("\n".join(lines))
        return read_manifest(tmp_path / "manifest.csv")

    return read


def test_labels_and_defaults(manifest, tmp_path):
    full, bare = rows = manifest(
        "image,group,split,camera,rop,Hard Exudates Mask,weight",
        "a.png,007,Test,Neo,no,full.png,3.5",
        "b.png,,,,,,",
    )
    assert (full.group, full.split, full.camera, full.rop) == ("007", "test", "neo", False)
    assert full.masks == {"hard_exudates": tmp_path / "full.png"}
    assert full.row.parse_number("weight") == 3.5
    assert (bare.image, bare.group, bare.line) == (tmp_path / "b.png", "b.png", 3)
    assert (bare.split, bare.camera, bare.rop, bare.masks) == ("train", "unknown", None, {})
    assert check_manifest(rows) == []


def test_every_faulty_row_is_named(manifest):
    with pytest.raises(InputError, match=r"(?s)line 2.*'holdout'.*line 3.*'maybe'.*line 4"):
        manifest("image,split,rop", "a.png,holdout,", "b.png,,maybe", ",test,")


def test_every_problem_is_listed(manifest):
    rows = manifest(
        "image,group,split,rop,disc_visible,ridge_mask,disc_mask",
        "a.png,g1,train,no,no,full.png,full.png",
        "b.png,g1,test,,yes,small.png,empty.png",
        "gone.png,g2,train,,,lost.png,",
        "copy.png,g3,test,no,,empty.png,",
    )
    expected = [
        ("line 2:", "rop is no"),
        ("line 2:", "disc_visible is no"),
        ("line 3:", "4×3 but its photograph is 8×6"),
        ("line 3:", "disc_visible is yes"),
        ("line 4:", "gone.png does not exist"),
        ("line 4:", "lost.png does not exist"),
        ("lines 2, 3:", "group 'g1' is in test and train"),
        ("lines 2, 5:", "the same photograph"),
    ]
    for problem, (start, words) in zip(check_manifest(rows), expected, strict=True):
        assert problem.startswith(start)
        assert words in problem
