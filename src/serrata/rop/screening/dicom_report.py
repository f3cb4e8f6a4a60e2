"""An eye's findings and advice as a structured report, on the Measurement Report template."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from highdicom import sr
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from serrata.reporting.dicom.instances import (
    PRIVATE_SCHEME,
    PRODUCT,
    InstanceFactory,
    SourceInstance,
    make_private_code,
)
from serrata.rop.analysis.grading import FindingSource
from serrata.rop.analysis.results import ImageResult
from serrata.rop.findings import Eye, Stage, get_optional_findings
from serrata.rop.screening.report import format_summary
from serrata.rop.screening.results import EyeResult

CODING_SCHEMES = [
    CodingSchemeIdentificationItem(
        PRIVATE_SCHEME, name=f"{PRODUCT} ROP findings", responsible_organization=PRODUCT
    )
]
_SYNTHETIC_COMMENT = "This eye is drawn by a program, and is not a patient."
_SIDES = {Eye.RIGHT: codes.SCT.Right, Eye.LEFT: codes.SCT.Left}
_ANSWERS = {
    "yes": codes.SCT.Yes,
    "no": codes.SCT.No,
    "unknown": codes.SCT.Undetermined,
    "possible": make_private_code("Possible"),
}
# UCUM, in which braces annotate a dimensionless number.
_DAYS = Code("d", "UCUM", "day")
_DISC_DIAMETERS = Code("{DD}", "UCUM", "disc diameters")
_CURVATURE = Code("rad/{DD}", "UCUM", "radians per disc diameter")
_DEVIATIONS = Code("{SD}", "UCUM", "standard deviations")
_NO_UNITS = Code("1", "UCUM", "no units")


def build_structured_report(
    eye: EyeResult,
    images: Mapping[str, ImageResult],
    instances: Mapping[str, SourceInstance],
    factory: InstanceFactory,
    attributes: Mapping[str, Any],
) -> Dataset:
    """Build a group for the eye, then one for each of `instances`, which share a study."""
    device = sr.DeviceObserverIdentifyingAttributes(factory.derive_uid("device"), name=PRODUCT)
    groups = [_build_eye_group(eye, images, [*instances.values()], factory)]
    for number, (file, instance) in enumerate(instances.items(), 1):
        tracking = sr.TrackingIdentifier(factory.derive_uid("view", file), f"Photograph {number}")
        groups.append(_build_photograph_group(images[file], instance, tracking))
    empty = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(factory.derive_uid(), "Empty")
    )
    content = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=sr.ObserverContext(codes.DCM.Device, device)),
        procedure_reported=make_private_code("ROP screening"),
        imaging_measurements=[empty],
    )
    evidence = [instance.sanitised_header for instance in instances.values()]
    report = sr.ComprehensiveSR(
        evidence, content, is_complete=True, coding_schemes=CODING_SCHEMES, **attributes
    )
    # The groups replace the empty one only now: highdicom copies its content and searches it
    # twice, which takes longer than screening the eye.
    report.ContentSequence[-1].ContentSequence = [group[0] for group in groups]
    return report


def _build_eye_group(
    eye: EyeResult,
    images: Mapping[str, ImageResult],
    instances: Sequence[SourceInstance],
    factory: InstanceFactory,
) -> sr.MeasurementsAndQualitativeEvaluations:
    uid = factory.derive_uid("eye", eye.files[0])
    group = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(uid, f"{eye.eye or 'unknown'} eye"),
        algorithm_id=sr.AlgorithmIdentification(PRODUCT, factory.software),
        finding_sites=[sr.FindingSite(codes.SCT.Eye, _SIDES[eye.eye] if eye.eye else None)],
        measurements=[
            sr.Measurement(codes.DCM.RecommendedFollowUpInterval, eye.within_days, _DAYS),
            sr.Measurement(make_private_code("Last safe interval"), eye.latest_days, _DAYS),
        ],
        qualitative_evaluations=[*_encode_findings(eye)],
        source_images=[*map(_cite_source_image, instances)],
    )
    items = group[0].ContentSequence
    dates = {
        codes.DCM.RecommendedFollowUpDate: eye.due_date,
        make_private_code("Last safe date"): eye.latest_date,
    }
    items.extend(sr.DateContentItem(name, day, "CONTAINS") for name, day in dates.items() if day)
    sources = ", ".join(f"{finding}: {source}" for finding, source in eye.sources.items())
    texts = [
        (codes.DCM.Comment, _SYNTHETIC_COMMENT if factory.is_synthetic else None),
        (codes.DCM.Summary, format_summary(eye, images)),
        (codes.DCM.Recommendation, f"{eye.rule} ({eye.citation}; {eye.rule_status})"),
        (make_private_code("Sources of findings"), sources),
        *((codes.DCM.Comment, str(note)) for note in (*eye.unknowns, *eye.notes)),
    ]
    items.extend(sr.TextContentItem(name, text, "CONTAINS") for name, text in texts if text)
    return group


def _encode_findings(eye: EyeResult) -> Iterator[sr.QualitativeEvaluation]:
    """Encode each finding. An unsettled one has its own name, so no value passes for certain."""
    stages = [f"stage {stage}" for stage in eye.stage]
    if eye.stage == (Stage.ZERO,) and eye.sources.get("stage") is not FindingSource.CLINICIAN:
        stages = ["no ridge in the retina seen"]
    values: dict[str, list[str]] = {
        "action": [f"action {eye.action}"],
        "zone": [f"zone {zone}" for zone in eye.zone],
        "stage": stages,
        "plus": [f"plus grade {grade}" for grade in eye.plus],
        "type": [*eye.type],
        "aggressive form": [f"A-ROP {eye.a_rop or 'not assessed'}"],
        "likeliest grade": [f"grade {eye.grade}"] if eye.grade else [],
        **{name: [term] for name, term in get_optional_findings(eye).items()},
        "treatment": [eye.treatment] if eye.treatment else [],
        "coverage": [f"coverage {eye.coverage}"],
    }
    for finding, possible in values.items():
        name = make_private_code(f"{'Possible ' * (len(possible) > 1)}ROP {finding}")
        for value in possible:
            yield sr.QualitativeEvaluation(name, make_private_code(value[0].upper() + value[1:]))
    yield sr.QualitativeEvaluation(
        make_private_code("Referral warranted"), _ANSWERS[eye.referral_warranted]
    )


def _build_photograph_group(
    image: ImageResult, instance: SourceInstance, tracking: sr.TrackingIdentifier
) -> sr.MeasurementsAndQualitativeEvaluations:
    ridge_dd = image.ridge.distance_dd if image.ridge else None
    measurements = [
        ("ROP score", image.rop_score, _NO_UNITS),
        ("Ridge distance from disc", ridge_dd, _DISC_DIAMETERS),
        ("Vessel reach", image.vessel_reach_dd, _DISC_DIAMETERS),
        ("Vessel tortuosity", image.tortuosity, _CURVATURE),
        ("Vessel tortuosity above normal", image.tortuosity_deviations, _DEVIATIONS),
        ("Vessel calibre", image.calibre_dd, _DISC_DIAMETERS),
    ]
    return sr.MeasurementsAndQualitativeEvaluations(
        tracking,
        measurements=[
            sr.Measurement(make_private_code(name), round(value, 3), unit)
            for name, value, unit in measurements
            if value is not None
        ],
        qualitative_evaluations=[
            sr.QualitativeEvaluation(
                make_private_code("Gradable"), _ANSWERS["yes" if image.status == "ok" else "no"]
            ),
            sr.QualitativeEvaluation(make_private_code("ROP in this view"), _ANSWERS[image.rop]),
        ],
        source_images=[_cite_source_image(instance)],
    )


def _cite_source_image(instance: SourceInstance) -> sr.SourceImageForMeasurementGroup:
    frames = [instance.frame] if instance.frame else None
    return sr.SourceImageForMeasurementGroup(
        instance.header.SOPClassUID, instance.header.SOPInstanceUID, frames
    )
