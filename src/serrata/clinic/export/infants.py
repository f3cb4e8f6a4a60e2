"""Export signed findings with their photographs, and injected eyes with their outcomes."""

from collections.abc import Iterator
from pathlib import Path

from django.conf import settings

from serrata.clinic import injections
from serrata.clinic.export.tables import ExportRow, ExportTables
from serrata.clinic.export.training_labels import derive_training_labels
from serrata.clinic.models import Infant, Photograph, TreatmentGiven, Visit
from serrata.clinic.scheduling import build_history
from serrata.reactivation import factors
from serrata.rop.analysis.corrections import ImageMarks
from serrata.rop.findings import Eye, get_finding_values
from serrata.rop.records.models import AnalysedPhotograph, EyeAnalysis, SignedEye
from serrata.rop.scheduling.anti_vegf import get_injection_outcome
from serrata.rop.scheduling.appointments import compute_postmenstrual_days

YES_NO = {True: "yes", False: "no", None: None}


def add_findings(export: ExportTables) -> None:
    """Add a row for each eye of each signature in force, and one for each gradable photograph."""
    signed = Visit.objects.signed().select_related("signature", "infant")
    for visit in signed.iterator():
        assert visit.signature
        infant, examined_on = visit.infant, visit.examined_on
        gestation = infant.gestation_days
        for side, eye in visit.signature.record.eyes.items():
            if not eye.analysis:
                continue
            identifiers: ExportRow = {
                "infant": export.get_pseudonym("infant", infant.pk),
                "eye": side,
                "age_days": (examined_on - infant.born_on).days,
                "pma_days": gestation
                and compute_postmenstrual_days(infant.born_on, gestation, examined_on),
                "visit": export.get_pseudonym("visit", visit.pk),
            }
            birth = {"gestation_days": gestation, "birth_weight_g": infant.birth_weight_g}
            findings = _build_finding_columns(eye, eye.analysis)
            export.findings.append({**identifiers, **birth, "method": visit.method, **findings})
            for photograph, stored in _list_gradable_photographs(eye.analysis):
                camera = photograph.image.camera or stored.camera or photograph.image.size
                export.manifest.append(
                    {
                        "image": export.add_photograph(Path(stored.file.path)),
                        **identifiers,
                        "group": identifiers["infant"],
                        "camera": export.get_pseudonym("camera", camera),
                        **derive_training_labels(
                            photograph, eye.analysis, treated=bool(eye.treated)
                        ),
                        **_build_mark_columns(photograph.marks),
                    }
                )


def _build_finding_columns(eye: SignedEye, analysis: EyeAnalysis) -> ExportRow:
    values = get_finding_values(analysis.findings) | {"a_rop": analysis.a_rop}
    return {
        **{
            name: ";".join(value) if isinstance(value, tuple) else value
            for name, value in values.items()
        },
        "stated": ";".join(analysis.verdict.get_stated_findings()),
        "type": ";".join(eye.advice.type) if eye.advice else None,
        "treatment": eye.treated and eye.treated.kind,
        "action": eye.agreed.action,
        factors.SIMULATED: YES_NO[settings.DEMO],
    }


def _build_mark_columns(marks: ImageMarks) -> ExportRow:
    (disc_x, disc_y), (fovea_x, fovea_y) = (
        point or (None, None) for point in (marks.disc, marks.fovea)
    )
    return {
        "disc_visible": YES_NO[marks.disc_visible],
        "ridge_visible": YES_NO[marks.ridge_visible],
        "disc_x": disc_x,
        "disc_y": disc_y,
        "disc_diameter_px": marks.disc_diameter_px,
        "fovea_x": fovea_x,
        "fovea_y": fovea_y,
    }


def _list_gradable_photographs(
    analysis: EyeAnalysis,
) -> Iterator[tuple[AnalysedPhotograph, Photograph]]:
    """Yield only gradable photographs: an ungradable one may show a face or a cot's label."""
    gradable = [
        photograph for photograph in analysis.photographs if photograph.image.status == "ok"
    ]
    stored = Photograph.objects.in_bulk([photograph.id for photograph in gradable])
    return ((photograph, stored[photograph.id]) for photograph in gradable)


def add_injections(export: ExportTables) -> None:
    """Add a row for each injected eye, at its first injection."""
    treatments = TreatmentGiven.objects.injections()
    infants = Infant.objects.in_force().filter(pk__in=treatments.values("infant"))
    for infant in infants.select_related("unit"):
        history = build_history(infant)
        first_injections = {
            Eye(treatment.eye): treatment
            for treatment in treatments.filter(infant=infant).reverse()
        }
        for eye, injection in first_injections.items():
            result, factor_columns = (
                get_injection_outcome(history, eye, injection.given_on),
                _build_factor_columns(injection),
            )
            signature = injections.find_preceding_signature(injection)
            analysis = signature.record.eyes[eye].analysis if signature else None
            originals = (
                [Path(stored.file.path) for _, stored in _list_gradable_photographs(analysis)]
                if analysis
                else []
            )
            export.injections.append(
                {
                    factors.INFANT: export.get_pseudonym("infant", infant.pk),
                    factors.EYE: eye,
                    **factor_columns,
                    factors.OUTCOME: YES_NO[result.reactivated],
                    "follow_up_days": result.on and (result.on - injection.given_on).days,
                    factors.PHOTOGRAPHS: sorted(map(export.add_photograph, originals)),
                    factors.SIMULATED: YES_NO[settings.DEMO],
                }
            )


def _build_factor_columns(injection: TreatmentGiven) -> ExportRow:
    """Return the risk factors. A value outside its factor's levels may be free text: omit it."""
    recorded = injections.collect_risk_factors(injection)
    values = ((factor, recorded.get(factor.name)) for factor in factors.FACTORS)
    return {f.name: value if f.limits or value in f.levels else None for f, value in values}
