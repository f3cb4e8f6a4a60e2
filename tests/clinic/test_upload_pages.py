import cv2
import numpy as np
from PIL import Image

from serrata.clinic.models import Photograph


def test_each_page_of_a_tiff_file_is_a_photograph(clinic):
    visit = clinic.open_visit(clinic.enrol_infant())
    pages = [np.full((32, 48, 3), level, np.uint8) for level in (90, 160)]
    content = cv2.imencodemulti(".tif", pages)[1].tobytes()
    assert clinic.upload_photographs(visit, "right", content, name="a.tif")["added"] == 2
    photographs = Photograph.objects.order_by("pk")
    assert [photograph.name for photograph in photographs] == ["a.tif#1", "a.tif#2"]
    for photograph, page in zip(photographs, pages, strict=True):
        with Image.open(photograph.file.path) as stored:
            np.testing.assert_array_equal(stored, page)
