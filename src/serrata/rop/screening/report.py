"""Write a screening's HTML report, grouped by infant."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from serrata.reporting.pages import write_page
from serrata.reporting.text import join_alternatives
from serrata.rop.analysis.grading import FindingSource
from serrata.rop.analysis.overlays import LAYER_COLOURS, LAYER_TITLES, draw_clock
from serrata.rop.analysis.results import ImageResult
from serrata.rop.findings import FINDING_FIELDS, ARop, Findings, Plus, Stage, get_finding_values
from serrata.rop.records.wording import format_grade
from serrata.rop.screening.ranking import ALARM_ACTIONS
from serrata.rop.screening.results import EyeResult, Screening

_MIN_LISTED_PROBABILITY = 0.05

type RuleParts = Mapping[str, tuple[str, str]]
"""The reason and instruction of each rule. A rule that is missing is shown whole."""


@dataclass(frozen=True)
class InfantGroup:
    """One infant's results, or a single result that has no infant."""

    infant: str | None
    results: list[tuple[int, EyeResult]]
    """Each result with its number in the report, in the worklist's order."""

    @property
    def current(self) -> list[tuple[int, EyeResult]]:
        return [(number, eye) for number, eye in self.results if not eye.superseded_on]

    @property
    def superseded(self) -> list[tuple[int, EyeResult]]:
        return [(number, eye) for number, eye in self.history if eye.superseded_on]

    @property
    def history(self) -> list[tuple[int, EyeResult]]:
        """The results by eye and date. Empty if they are all of one date."""
        if len({eye.date for _, eye in self.results}) == 1:
            return []
        return sorted(
            self.results, key=lambda item: (item[1].eye != "right", item[1].date or date.max)
        )


def group_by_infant(eyes: Iterable[EyeResult]) -> list[InfantGroup]:
    """Group `eyes`, keeping each infant at the rank of its first result."""
    groups: dict[str | int, list[tuple[int, EyeResult]]] = defaultdict(list)
    for number, eye in enumerate(eyes, 1):
        groups[eye.infant or number].append((number, eye))
    return [InfantGroup(results[0][1].infant, results) for results in groups.values()]


def format_headline(eye: EyeResult, images: Mapping[str, ImageResult]) -> str:
    """Return the clinician's stage, or else the likeliest grade with its probability."""
    if eye.a_rop is ARop.CONFIRMED and eye.sources.get("a_rop") is FindingSource.CLINICIAN:
        return "A-ROP (clinician)"
    if eye.sources.get("stage") is FindingSource.CLINICIAN:
        stages = join_alternatives(eye.stage)
        grade = "Mature retina" if eye.stage == (Stage.MATURE,) else f"Stage {stages}"
        return f"{grade} (clinician)"
    if eye.grade and eye.grade_probability is not None:
        grade = format_grade(eye.grade, eye.grade_probability)
        if eye.grade == "normal" and eye.disease_seen:
            return f"In doubt: {grade}"
        return grade[0].upper() + grade[1:]
    own_images = [images[file] for file in eye.files]
    if not any(image.status == "ok" for image in own_images):
        return f"Not graded: {_join_failure_reasons(own_images)}"
    if eye.a_rop in (ARop.SUSPECTED, ARop.CONFIRMED):
        return f"A-ROP {eye.a_rop}"
    if any(image.ridge for image in own_images):
        return "Ridge"
    if Plus.NONE not in eye.plus:
        return "Tortuous vessels"
    return "No ridge seen" if eye.stage == (Stage.ZERO,) else "A ridge is possible"


def format_summary(eye: EyeResult, images: Mapping[str, ImageResult]) -> str:
    """Describe an eye's findings in one line, for readers that show no table of them."""
    own_images = [images[file] for file in eye.files]
    suffix = f" After {eye.treatment}." if eye.treatment else ""
    if FindingSource.CLINICIAN in eye.sources.values():
        values = get_finding_values(eye)
        values["a_rop"] = eye.a_rop or ARop.NO
        findings = Findings(**values)
        return f"With a clinician's findings: {findings}.{suffix}"
    if not (eye.grade or any(image.status == "ok" for image in own_images)):
        return f"Nothing could be graded: {_join_failure_reasons(own_images)}."
    sentences = []
    if eye.grade and eye.grade_probability is not None:
        sentences.append(f"Likeliest grade: {format_grade(eye.grade, eye.grade_probability)}.")
    if eye.laser_scars and eye.grade != "laser":
        sentences.append("Laser scars.")
    if eye.a_rop is ARop.SUSPECTED:
        sentences.append("Suspected A-ROP.")
    if any(image.ridge for image in own_images):
        zone = f" in zone {join_alternatives(eye.zone)}"
        sentences.append(f"Ridge{zone if 'zone' in eye.sources else ', zone unknown'}.")
    elif eye.stage == (Stage.ZERO,):
        sentences.append("No ridge seen.")
    elif not eye.disease_seen:
        sentences.append("A ridge is possible.")
    if Plus.NONE not in eye.plus:
        sentences.append("Tortuous vessels.")
    elif Plus.PLUS not in eye.plus:
        sentences.append("Tortuosity not raised.")
    else:
        sentences.append("No view of the disc." if "disc" in eye.missing_views else "Plus unknown.")
    if failed_count := sum(image.status != "ok" for image in own_images):
        sentences.append(f"{failed_count} of {len(own_images)} photographs not graded.")
    if eye.clock and eye.coverage == "incomplete":
        sentences.append("Part of the retina only.")
    return " ".join(sentences) + suffix


def _join_failure_reasons(images: Iterable[ImageResult]) -> str:
    reasons = {
        image.reason if image.status == "ungradable" else "file not read" for image in images
    }
    return ", ".join(sorted(map(str, reasons)))


def _list_grades(image: ImageResult) -> list[str]:
    """Format the grades of `image` that have a notable probability, likeliest first."""
    ranked = sorted((image.grade_probabilities or {}).items(), key=lambda item: -item[1])
    return [format_grade(*item) for item in ranked if item[1] >= _MIN_LISTED_PROBABILITY]


def write_report(path: Path, screening: Screening, rule_parts: RuleParts) -> None:
    images = {image.file: image for image in screening.images}
    pictures = (image.picture for image in screening.images if image.picture)
    write_page(
        path,
        "rop/screening/templates/screening.html",
        screening=screening,
        finding_fields=FINDING_FIELDS,
        images=images,
        groups=group_by_infant(screening.eyes),
        ungrouped_count=sum(eye.grouped_by is None for eye in screening.eyes),
        has_heat_maps=any("heatmap" in picture.overlays for picture in pictures),
        alarm_actions=ALARM_ACTIONS,
        colours=LAYER_COLOURS,
        layer_titles=LAYER_TITLES,
        format_headline=lambda eye: format_headline(eye, images),
        get_rule_parts=lambda eye: rule_parts.get(eye.rule, [eye.rule]),
        list_grades=_list_grades,
        draw_clock=draw_clock,
    )
