"""An example case: scikit-image's CC0 photograph of a healthy retina, with synthetic oedema."""

from datetime import date
from importlib.resources import files

from django.core.files.base import ContentFile

from serrata.clinic.audit import Actor
from serrata.clinic.planner.cached_planner import load_fundus
from serrata.clinic.planner.services.drafts import save_draft
from serrata.clinic.planner.services.intake import create_case
from serrata.clinic.planner.services.patients import create_patient
from serrata.laser.draft import Stroke

_BRUSH_UM, _PATH_UM = 1150, [(700, -1800), (1900, -800), (2000, 500), (900, 1700)]


def add_example_case(actor: Actor) -> None:
    """Add an open plan with its spots placed, for the visitor to edit and sign."""
    patient = create_patient(
        actor, name="Example Ida", record_number="E2001", born_on=date(1960, 1, 1)
    )
    upload = ContentFile((files("skimage.data") / "retina.jpg").read_bytes(), "example-retina.jpg")
    case = create_case(actor, patient, eye="left", taken_on=date.today(), photograph=upload)
    frame = load_fundus(case).build_frame(case.draft)
    path = frame.to_px([(x * frame.temporal_sign, y) for x, y in _PATH_UM]).tolist()
    oedema = Stroke(area="oedema", radius_px=_BRUSH_UM / frame.um_per_px, paths=(path,))
    draft = case.draft.replace_fields(confirmed=True, scars_reviewed=True, strokes=[oedema])
    save_draft(actor, case, draft, case.version, "even")
