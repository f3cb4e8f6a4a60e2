"""The planner's URLs. Each view declares the roles that may open it."""

from django.urls import path

from serrata.clinic.planner.views import editing, patients, signed

_PATIENT, _CASE = "patients/<int:patient_id>/", "plans/<int:case_id>/"
_SIGNED = "signed/<int:plan_id>/"

app_name = "planner"
urlpatterns = [
    path("", patients.list_plans, name="home"),
    path("patients/new/", patients.add_patient, name="new-patient"),
    path(_PATIENT, patients.show_patient, name="patient"),
    path(_PATIENT + "edit/", patients.edit_patient, name="edit-patient"),
    path(_PATIENT + "plan/", patients.upload_photograph, name="upload"),
    path(_CASE, editing.show_editor, name="case"),
    path(_CASE + "photograph/", editing.serve_photograph, name="photograph"),
    path(_CASE + "save/", editing.save_draft, name="save"),
    path(_CASE + "check/", editing.check_draft, name="check"),
    path(_CASE + "oedema/", editing.import_oedema, name="oedema"),
    path(_CASE + "compare/", editing.compare_patterns, name="compare"),
    path(_CASE + "sign/", signed.sign_plan, name="sign"),
    path(_CASE + "amend/", signed.amend_plan, name="amend"),
    path(_CASE + "keep/", signed.discard_amendment, name="keep"),
    path(_CASE + "withdraw/", signed.withdraw_plan, name="withdraw"),
    path(_CASE + "outcome/", signed.record_treatment, name="outcome"),
    path(_CASE + "outcome/retract/", signed.retract_treatment, name="retract-treatment"),
    path(_SIGNED, signed.show_signed_plan, name="signed"),
    path(_SIGNED + "plan.json", signed.download_plan, {"suffix": "json"}, name="json"),
    path(_SIGNED + "spots.csv", signed.download_plan, {"suffix": "csv"}, name="csv"),
]
