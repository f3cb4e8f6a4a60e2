"""Photographs whose findings are given by their names, so that no network has to run."""

import io
from itertools import count

from PIL import Image

from serrata.clinic import analysis
from serrata.rop.analysis.corrections import NO_OVERRIDES
from serrata.rop.findings import FindingOverrides, parse_plus, parse_stages, parse_zones

_URGENT = FindingOverrides(parse_zones("II"), parse_stages("3"), parse_plus("plus"))
_MILD = FindingOverrides(parse_zones("II"), parse_stages("1"), parse_plus("none"))
_SERIAL = count()


def make_png():
    """Return a unique PNG file, too small to be measured."""
    stream = io.BytesIO()
    Image.new("RGB", (8, 8), next(_SERIAL)).save(stream, "PNG")
    return stream.getvalue()


def install_scripted_analysis(monkeypatch):
    """Give type 1 ROP to an eye with a photograph named "urgent…", and stage 1 to any other."""
    analyse = analysis.analyse_exam

    def analyse_by_name(exam, images, overrides):
        if overrides != NO_OVERRIDES or not images:
            return analyse(exam, images, overrides)
        is_urgent = any(image.name.startswith("urgent") for image in images)
        result = analyse(exam, images, _URGENT if is_urgent else _MILD)
        return result.model_copy(update={"verdict": overrides})

    monkeypatch.setattr(analysis, "analyse_exam", analyse_by_name)
