import shutil
import zlib
from collections import Counter

import numpy as np
import pytest
import xlsxwriter
from PIL import Image

from serrata.errors import InputError
from serrata.jobs import ignore_progress
from serrata.training.datasets.grader_data import check_data
from serrata.training.datasets.layouts import read_dataset
from serrata.vision.graders import GraderTask


def photographs(root, *names, size=(16, 12)):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        random = np.random.default_rng(zlib.crc32(name.encode()))
        Image.fromarray(random.integers(0, 256, (*size[::-1], 3), np.uint8)).save(root / name)


def workbook(path, rows):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for line, row in enumerate(rows):
            sheet.write_row(line, 0, row)


def checked(data, task, mapping=None, column=None, folds=2):
    options = {"column": column, "mapping": mapping or {}, "folds": folds, "seed": 0}
    return check_data(read_dataset(data), GraderTask(task), **options, progress=ignore_progress)


def labels(data):
    return Counter(each.label for each in data.training)


def groups(data):
    return {each.group for each in data.training}


def warned(data, words):
    return any(words in warning for warning in data.warnings)


def test_rop_vl(tmp_path):
    folders = "Normal", "Stage 1 ROP", "Stage 3 ROP", "A-ROP", "Laser-treated ROP"
    for infant in range(4):
        photographs(tmp_path, *(f"Image/{name}/{infant}_20200105_L_1.jpg" for name in folders))
    assert read_dataset(tmp_path).layout == "ROP-VL"
    stage = checked(tmp_path, "stage")
    assert (stage.classes, groups(stage)) == (("0", "1", "3"), set("0123"))
    assert stage.left_out == {"labelled 'A-ROP'": 4, "labelled 'Laser-treated ROP'": 4}
    assert labels(checked(tmp_path, "rop")) == {"no": 4, "yes": 12}
    assert checked(tmp_path, "stage", {"normal": ""}).classes == ("1", "3")
    with pytest.raises(InputError, match=r"has: A-ROP.*4 labelled 'Stage 3 ROP'.*`mapping`"):
        checked(tmp_path, "a-rop")
    assert checked(tmp_path, "a-rop", {"stage 3 rop": "Type 1"}).classes == ("type 1", "A-ROP")


def test_shenzhen(tmp_path):
    names = [(f"{kind}_{n}.jpg", kind, n) for kind in ("Normal", "Stage2") for n in range(4)]
    photographs(tmp_path, *(f"image/{kind}/{name}" for name, kind, _ in names))
    assert warned(checked(tmp_path, "stage"), "NO INFANT IDS for 8 of 8")
    rows = [(n // 2, name) for name, _, n in names]
    workbook(tmp_path / "zip information.xlsx", [("ID", "img_name"), *rows])
    for folder in (tmp_path, tmp_path / "image"):
        data = checked(folder, "stage")
        assert (labels(data), groups(data)) == ({"0": 4, "2": 4}, {"0", "1"})
        assert not warned(data, "NO INFANT IDS")


def test_farfum(tmp_path):
    rows = [(f"patient{n:02}", f"9f-{n}.{n + 1}", 3, "", 0, "", n % 3 + 1) for n in range(6)]
    photographs(tmp_path, *(f"{row[0]}/{row[1]}.jpg" for row in rows), "patient01/other.1.jpg")
    with pytest.raises(InputError, match=r"Dataset_Labels\.xlsx"):
        read_dataset(tmp_path)
    headings = [("", "", "A", "", "B", "", "Label"), ("id", "image", *["Grade", "Stage"] * 2)]
    workbook(tmp_path / "Dataset_Labels.xlsx", headings + rows)
    data = checked(tmp_path, "plus")
    assert [each.label for each in data.training] == ["none", "pre-plus", "plus"] * 2
    assert (len(groups(data)), data.left_out) == (6, {"no label": 1})


def test_ostrava(tmp_path):
    codes = "DG0_PF0_D1", "DG3_PF0_D1", "DG4_PF0_D1", "DG4_PF2_D2", "DG8_PF2_D2", "DG11_PF0_D1"
    for infant in range(4):
        photographs(tmp_path, *(f"00{infant}_F_GA41_BW2905_PA44_{c}_S01_1.jpg" for c in codes))
    assert labels(checked(tmp_path, "stage")) == {"0": 4, "2": 4, "3": 8}
    assert labels(checked(tmp_path, "a-rop")) == {"type 1": 4, "A-ROP": 4}
    treatable = checked(tmp_path, "treatable")
    assert labels(treatable) == {"mild": 8, "treatable": 8}
    assert treatable.left_out == {"labelled 'stage 3'": 4, "labelled 'DG11'": 4}
    plus = checked(tmp_path, "plus")
    assert plus.classes == ("none", "plus")
    assert warned(plus, "camera alone predicts") and not warned(plus, "image size")


def test_hvdropdb(tmp_path):
    folders = ["HVDROPDB-RIDGE/Neo_Ridge_images", "HVDROPDB-RIDGE/Neo_Ridge_masks"]
    folders += ["HVDROPDB-OD/Retcam_OpticDisc_images", "Classification/RetCam_Normal"]
    photographs(tmp_path, *(f"{folder}/{n}.png" for folder in folders for n in range(3)))
    data = checked(tmp_path, "rop")
    assert (labels(data), data.left_out) == ({"no": 3, "yes": 3}, {"no label": 3})


def test_class_folders_with_splits_and_infants(tmp_path):
    for infant in ("ann", "bo", "cy", "di"):
        photographs(tmp_path, f"train/none/{infant}/1.png", size=(20, 20))
        photographs(tmp_path, f"train/plus/{infant}/1.png")
    photographs(tmp_path, "test/plus/ed/1.png", "test/pre-plus/flo/1.png")
    data = checked(tmp_path, "plus")
    assert groups(data) == {"ann", "bo", "cy", "di"}
    assert [each.group for each in data.test] == ["ed"]
    assert warned(data, "image size alone predicts") and warned(data, "fewer than 10")


def test_identical_files_are_one_example_and_join_their_infants(tmp_path):
    photographs(tmp_path, *(f"{kind}/baby{n}/1.png" for kind in ("no", "yes") for n in range(6)))
    shutil.copy(tmp_path / "no/baby0/1.png", tmp_path / "no/baby1/2.png")
    shutil.copy(tmp_path / "no/baby2/1.png", tmp_path / "yes/baby2/2.png")
    data = checked(tmp_path, "rop")
    assert data.left_out == {
        "a copy of another file": 1,
        "identical files with different labels": 2,
    }
    assert len(groups(data)) == 5


def test_every_problem_is_listed_at_once(tmp_path):
    photographs(tmp_path, "a.png", "b.png", "c.png", "d.png")
    (tmp_path / "broken.png").write_text("not a picture")
    rows = "a.png,A,1,train", "b.png,A,1,test", "c.png,B,2,train", "d.png,C,2,train"
    lines = "image,infant,grade,split", *rows, "broken.png,D,1,train", "gone.png,E,2,train"
    (tmp_path / "eyes.csv").write_text("\n".join(lines))
    with pytest.raises(InputError) as caught:
        checked(tmp_path / "eyes.csv", "stage", {"7": "nine"}, column="Grade", folds=10)
    expected = "broken.png", "gone.png", "one split", "'7'", "'nine'", "'1' comes from one infant"
    assert [words for words in (*expected, "`folds` to 2") if words not in str(caught.value)] == []
    with pytest.raises(InputError, match=r"`label`, from: image, infant, grade"):
        checked(tmp_path / "eyes.csv", "plus")
