"""Convert an analysis to the picture URLs and metadata that templates and `viewer.js` display."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Q
from django.urls import reverse

from serrata.clinic.models import EyeExam, Visit
from serrata.rop.analysis.corrections import NO_MARKS
from serrata.rop.analysis.results import PictureFiles
from serrata.rop.findings import Eye
from serrata.rop.records.models import AnalysedPhotograph, EyeAnalysis

ViewerData = dict[str, Any]


def build_viewer_state(visit: Visit, analyses: Mapping[Eye, EyeAnalysis | None]) -> ViewerData:
    """Return, by eye, the slides of `visit` and of the previous visit that photographed the eye."""
    return {
        eye: {
            "now": _build_slides(analysis),
            "before": _find_previous_slides(visit, eye),
            "found": _get_possible_findings(analysis),
        }
        for eye, analysis in analyses.items()
    }


def has_heat_map(pictures: ViewerData) -> bool:
    """Return whether any current slide in the result of `build_viewer_state` has a heat map."""
    return any("heatmap" in slide["overlays"] for eye in pictures.values() for slide in eye["now"])


def list_thumbnails(exam: EyeExam, analysis: EyeAnalysis | None) -> list[ViewerData]:
    """List the photographs of `exam`. One that has not been analysed yet has no `image` key."""
    analysed = {item.id: item for item in analysis.photographs} if analysis else {}
    thumbnails = []
    for photograph in exam.photographs.in_force():
        thumbnail: ViewerData = {"id": photograph.pk, "name": photograph.name}
        if analysis and (result := analysed.get(photograph.pk)):
            thumbnail["image"] = result.image
            thumbnail["preview"] = result.image.picture and _get_picture_url(
                analysis, result.image.picture.preview
            )
        thumbnails.append(thumbnail)
    return thumbnails


def select_overview_picture(analysis: EyeAnalysis | None) -> ViewerData | None:
    """Return the montage, or else the best photograph: one with a ridge, then one with a disc."""
    if analysis is None:
        return None
    images = [photograph.image for photograph in analysis.photographs if photograph.image.picture]
    best = max(images, key=lambda image: (bool(image.ridge), bool(image.disc)), default=None)
    picture = analysis.montage or (best and best.picture)
    return _build_layer_urls(analysis, picture) if picture else None


def _get_possible_findings(analysis: EyeAnalysis | None) -> ViewerData:
    """Return the possible values of each finding that has a source."""
    if analysis is None:
        return {}
    return analysis.model_dump(mode="json", include={"findings": {*analysis.sources, "coverage"}})[
        "findings"
    ]


def _find_previous_slides(visit: Visit, eye: Eye) -> ViewerData | None:
    earlier = EyeExam.objects.filter(
        ~Q(visit=visit), visit__infant=visit.infant_id, visit__examined_on__lt=visit.day, eye=eye
    ).exclude(visit__state=Visit.State.CANCELLED)
    for exam in earlier.select_related("visit").order_by("-visit__examined_on", "-id"):
        if (analysis := exam.analysis) and (slides := _build_slides(analysis)):
            unsigned = " (not signed)" if exam.visit.is_open else ""
            title = f"{exam.visit.examined_on:%d %b %Y}: {analysis.findings}{unsigned}"
            return {"title": title, "slides": slides}
    return None


def _build_slides(analysis: EyeAnalysis | None) -> list[ViewerData]:
    if analysis is None:
        return []
    slides = [
        _build_photograph_slide(analysis, photograph)
        for photograph in analysis.photographs
        if photograph.image.picture
    ]
    if montage := analysis.montage:
        layers = _build_layer_urls(analysis, montage)
        geometry = {
            "size": montage.size,
            "frame": (0, 0, *montage.size),
            "source": layers["preview"],
        }
        slides.insert(0, {"id": "montage", "name": "Montage", **layers, **geometry})
    return slides


def _build_photograph_slide(analysis: EyeAnalysis, photograph: AnalysedPhotograph) -> ViewerData:
    image = photograph.image
    assert image.picture
    return {
        "id": photograph.id,
        "name": image.file,
        "source": reverse("photograph", args=[photograph.id]),
        "markUrl": reverse("mark", args=[photograph.id]),
        "size": image.size,
        "frame": photograph.frame,
        "fault": image.reason,
        "ridge": image.ridge is not None,
        "marked": photograph.marks != NO_MARKS,
        "disc": image.disc and image.disc.model_dump(),
        "fovea": image.macula and image.macula.model_dump(),
        **_build_layer_urls(analysis, image.picture),
    }


def _build_layer_urls(analysis: EyeAnalysis, picture: PictureFiles) -> ViewerData:
    overlays = {name: _get_picture_url(analysis, path) for name, path in picture.overlays.items()}
    return {"preview": _get_picture_url(analysis, picture.preview), "overlays": overlays}


def _get_picture_url(analysis: EyeAnalysis, path: str) -> str:
    return reverse("picture", args=[f"{analysis.pictures}/{path}".removeprefix("pictures/")])
