"""Apply random sequences of clinic actions, and check the safety invariants after each action."""

import csv
import io
import os
import re
from contextlib import suppress
from datetime import date
from itertools import count

from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.db import transaction
from django.urls import reverse
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from serrata.clinic import analysis, worklist
from serrata.clinic.audit import Actor
from serrata.clinic.conflicts import ConflictError
from serrata.clinic.models import (
    AuditAction,
    AuditEntry,
    EyeExam,
    Infant,
    Merge,
    Photograph,
    Status,
    TreatmentGiven,
    Unit,
    Visit,
)
from serrata.clinic.scheduling import build_history, lock_infant_for_update
from serrata.clinic.services import (
    handovers,
    infants,
    merges,
    movements,
    photographs,
    reviews,
    signatures,
    treatments,
    visits,
)
from serrata.clinic.services.confirmation import ConfirmationRequiredError
from serrata.clinic.signing import build_draft
from serrata.errors import InputError
from serrata.rop.findings import (
    Eye,
    FindingOverrides,
    Treatment,
    parse_plus,
    parse_stages,
    parse_zones,
)
from serrata.rop.scheduling.appointments import get_eye_appointments
from serrata.rop.scheduling.tasks import list_eye_tasks
from tests.clinic.scripted_analysis import install_scripted_analysis, make_png

EXAMPLE_COUNT = int(os.environ.get("SERRATA_TEST_EXAMPLES", "6"))
DATE_SECTIONS = {"treat", "urgent", "overdue", "week", "first", "later"}
VERDICTS = {
    name: FindingOverrides(parse_zones("II"), parse_stages(stage), parse_plus(plus))
    for name, stage, plus in [
        ("mild", "1", "none"),
        ("type 2", "3", "none"),
        ("type 1", "3", "plus"),
    ]
}

indices = st.integers(0, 5)
days_ago = st.sampled_from([0, 1, 3, 9])
roles = st.sampled_from(["technician", "clinician"])
eye_sets = st.sampled_from([(Eye.RIGHT,), (Eye.LEFT,), tuple(Eye)])
findings = st.sampled_from(list(VERDICTS))


def select_rows(rows, index):
    """Return a list of the row at `index`, modulo their number; an empty list if there is none."""
    rows = list(rows.order_by("-pk"))
    return [rows[index % len(rows)]] if rows else []


def list_pressing_tasks(tasks):
    return [(task.action, task.eyes, task.due) for task in tasks if task.pressing]


def call_service(service, *arguments, **options):
    """Return whether the service accepted the call. A refusal is a valid outcome."""
    with suppress(ConflictError, InputError, ValidationError):
        service(*arguments, **options)
        return True
    return False


class ClinicMachine(RuleBasedStateMachine):
    """Two units and up to four infants. The attributes `alarms` and `closed_ids` are the model."""

    def __init__(self, clinic, users):
        super().__init__()
        self.savepoint = transaction.savepoint_create()
        self.clinic, self.units = clinic, [clinic.unit, Unit.objects.create(name="South")]
        self.actors = {role: Actor(user) for role, user in users.items()}
        self.nurse, self.clinician = self.actors["technician"], self.actors["clinician"]
        self.numbers = count(1)
        self.alarms = set()
        """The visit id and eye of each type 1 finding that no clinician has corrected or signed."""
        self.closed_ids = set()
        """The infants whose follow-up an accepted action has ended."""
        self.checked_documents, self.last_audit_id = set(), 0

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    @initialize(eyes=eye_sets, name=findings, keep_photograph=st.booleans())
    def create_records(self, eyes, name, keep_photograph):
        self.enrol_infant(60)
        self.examine_infant(0, 3, eyes, name, signed=True)
        self.enrol_infant(60)
        self.photograph_eye(0, 1, eyes[0], "urgent.png")
        if not keep_photograph:
            self.remove_move_or_restore_photograph(0, "technician", move=False)

    @rule(age=st.sampled_from([10, 30, 60]))
    def enrol_infant(self, age):
        if Infant.objects.count() < 4:
            details = {
                "record_number": str(next(self.numbers)),
                "born_on": self.clinic.days_from_today(-age),
            }
            infants.enrol_infant(self.nurse, unit=self.units[0], gestation_days=182, **details)

    @rule(index=indices, age=st.sampled_from([10, 40, 70]), unit_index=st.integers(0, 1))
    def edit_infant(self, index, age, unit_index):
        for infant in select_rows(Infant.objects, index):
            details = {"born_on": self.clinic.days_from_today(-age), "unit": self.units[unit_index]}
            self.change_infant(infants.update_infant, self.nurse, infant, "", **details)

    def change_infant(self, service, actor, infant, *arguments, **options):
        options["seen_version"] = infant.version
        return call_service(service, actor, infant.pk, *arguments, **options)

    def open_visits(self, index, days, method):
        return [
            visits.open_visit(
                self.nurse, infant.pk, examined_on=self.clinic.days_from_today(-days), method=method
            )
            for infant in select_rows(Infant.objects.filter(status=Status.FOLLOWED), index)
        ]

    @rule(
        index=indices,
        days=days_ago,
        eye=st.sampled_from(Eye),
        name=st.sampled_from(["urgent.png", "mild.png"]),
    )
    def photograph_eye(self, index, days, eye, name):
        for visit in self.open_visits(index, days, "photographs"):
            exam = visit.eyes.get(eye=eye)
            photographs.add_photographs(self.nurse, exam, [ContentFile(make_png(), name)])
            analysis.process_queue()
            if name == "urgent.png" and not exam.verdict.get_stated_findings():
                self.alarms.add((visit.pk, eye))

    @rule(index=indices, role=roles, move=st.booleans())
    def remove_move_or_restore_photograph(self, index, role, move):
        for photograph in select_rows(Photograph.objects.filter(exam__visit__state="open"), index):
            actor = self.actors[role]
            if photograph.removed:
                photographs.restore_photograph(actor, photograph)
            else:
                service = photographs.move_photograph if move else photographs.remove_photograph
                service(actor, photograph, photograph.exam.visit.version)
            analysis.process_queue()

    @rule(index=indices, days=days_ago, eyes=eye_sets, name=findings, signed=st.booleans())
    def examine_infant(self, index, days, eyes, name, signed):
        for visit in self.open_visits(index, days, "ophthalmoscope"):
            self.set_findings(visit, eyes, name)
            if signed:
                self.sign_visit(visit)

    def set_findings(self, visit, eyes, name):
        for eye in eyes:
            exam = EyeExam.objects.get(visit=visit, eye=eye)
            reviews.save_findings(self.clinician, exam, VERDICTS[name], exam.visit.version)
        self.alarms -= {(visit.pk, eye) for eye in eyes}
        if name == "type 1" and not visit.signature:
            self.alarms |= {(visit.pk, eye) for eye in eyes}

    def sign_visit(self, visit):
        with lock_infant_for_update(visit.infant_id):
            draft = build_draft(Visit.objects.get(pk=visit.pk))
            signatures.create_signature(draft, self.clinician.user, draft.apply_choices())
            self.clinician.record_action(AuditAction.SIGNED_VISIT, visit.infant)
        self.alarms -= {(visit.pk, eye) for eye in Eye}

    @rule(index=indices)
    def sign_open_visit(self, index):
        for visit in select_rows(Visit.objects.filter(state="open"), index):
            if any(exam.analysis for exam in visit.eyes.all()):
                self.sign_visit(visit)

    @rule(index=indices, eyes=eye_sets, name=findings)
    def amend_visit(self, index, eyes, name):
        amendable = Visit.objects.filter(state="signed").exclude(infant__status=Status.DISCHARGED)
        for visit in select_rows(amendable, index):
            signatures.begin_amendment(self.clinician, visit, "Error", visit.day, visit.version)
            self.set_findings(visit, eyes, name)

    @rule(index=indices, role=roles)
    def cancel_retract_or_restore_visit(self, index, role):
        for visit in select_rows(Visit.objects, index):
            service, actor = {
                "open": (visits.cancel_visit, self.actors[role]),
                "signed": (visits.retract_visit, self.clinician),
                "cancelled": (visits.restore_visit, self.clinician),
            }[visit.state]
            call_service(service, actor, visit, reason="Error", seen_version=visit.version)
            analysis.process_queue()
            if actor is self.nurse and Visit.objects.get(pk=visit.pk).state == "cancelled":
                assert not {(visit.pk, eye) for eye in Eye} & self.alarms

    @rule(index=indices, days=days_ago, eyes=eye_sets, kind=st.sampled_from(Treatment))
    def record_treatment(self, index, days, eyes, kind):
        for infant in select_rows(Infant.objects, index):
            options = {"eyes": eyes, "kind": kind, "given_on": self.clinic.days_from_today(-days)}
            with suppress(ConflictError, InputError):
                try:
                    treatments.record_treatment(self.clinician, infant.pk, **options)
                except ConfirmationRequiredError as query:
                    options["confirmation"] = query.token
                    treatments.record_treatment(self.clinician, infant.pk, **options)

    @rule(index=indices)
    def strike_out_treatment(self, index):
        for treatment in select_rows(TreatmentGiven.objects.in_force(), index):
            call_service(treatments.strike_out_treatment, self.clinician, treatment, reason="Error")

    @rule(index=indices, role=roles, internal=st.booleans())
    def start_or_accept_handover(self, index, role, internal):
        for infant in select_rows(Infant.objects, index):
            actor, today = self.actors[role], date.today()
            if not infant.handover_pending:
                options = {"destination": "City", "destination_unit": None, "on": today}
                options |= {"destination_unit": self.units[1]} if internal else {}
                self.change_infant(handovers.start_handover, actor, infant, **options)
                continue
            summary = handovers.build_plan(infant).summary
            options = {"accepted_by": "Dr Rao", "shown_summary": summary, "on": today}
            is_accepted = self.change_infant(handovers.accept_handover, actor, infant, **options)
            if is_accepted and not infant.handovers.in_force().last().destination_unit:
                assert role == "clinician" or infant.action not in ("treat", "urgent")
                self.closed_ids.add(infant.pk)

    @rule(index=indices)
    def retract_handover(self, index):
        for infant in select_rows(Infant.objects.filter(handovers__isnull=False), index):
            self.change_infant(handovers.retract_handover, self.nurse, infant, reason="Error")

    @rule(index=indices, way=st.sampled_from(["discharge", "death", "error"]))
    def end_or_resume_follow_up(self, index, way):
        for infant in select_rows(Infant.objects, index):
            options = {"reason": "Reason", "on": date.today()}
            if infant.has_left:
                options["unit"] = None
                self.change_infant(movements.resume_follow_up, self.nurse, infant, **options)
                continue
            service, actor, options = {
                "discharge": (movements.discharge_infant, self.clinician, options),
                "death": (movements.record_death, self.nurse, options),
                "error": (movements.retract_enrolment, self.nurse, {"reason": "Error"}),
            }[way]
            if self.change_infant(service, actor, infant, **options):
                self.closed_ids.add(infant.pk)

    @rule(index=indices, offset=st.integers(1, 2), role=roles)
    def merge_records(self, index, offset, role):
        (duplicate,) = select_rows(Infant.objects, index)
        (survivor,) = select_rows(Infant.objects, index + offset)
        actor = self.actors[role]
        if self.change_infant(merges.merge_records, actor, duplicate, survivor.pk, reason="Same"):
            self.closed_ids.add(duplicate.pk)

    @rule(index=indices, role=roles)
    def retract_merge(self, index, role):
        for merge in select_rows(Merge.objects.filter(retracted_at=None), index):
            options = {"reason": "Twins", "seen_version": merge.survivor.version}
            call_service(merges.retract_merge, self.actors[role], merge, **options)

    @invariant()
    def check_infants(self):
        """Check the lists for every infant, and the rest for those with a new audit entry."""
        entries = AuditEntry.objects.filter(pk__gt=self.last_audit_id)
        changed_ids = set(entries.values_list("infant", flat=True))
        sections = worklist.list_sections(date.today(), None)
        memberships = {f"in_{section.slug}": section.condition for section in sections}
        for infant in Infant.objects.select_related("unit").annotate(**memberships):
            slugs = {section.slug for section in sections if getattr(infant, f"in_{section.slug}")}
            self.check_infant_is_listed(infant, slugs)
            if infant.pk in changed_ids:
                self.check_record_is_consistent(infant, slugs)
                self.check_alarms_stand(infant, slugs)
                self.check_documents_agree(infant)
        self.last_audit_id = AuditEntry.objects.latest("pk").pk

    def check_infant_is_listed(self, infant, slugs):
        if infant.followed:
            self.closed_ids.discard(infant.pk)
        assert len(slugs & DATE_SECTIONS) == (infant.pk not in self.closed_ids)

    def check_record_is_consistent(self, infant, slugs):
        assert ("review" in slugs) == infant.visits.filter(state="open").exists()
        assert "handover" in slugs or not infant.handovers.pending().exists()
        assert infant.tasks == list_eye_tasks(get_eye_appointments(build_history(infant)))
        if infant.is_retracted:
            assert not infant.visits.in_force().exists()
        if infant.status == Status.TRANSFERRED and "handover" not in slugs:
            accepted = infant.handovers.in_force().last().accepted_plan.eyes
            for eye, plan in infant.eye_plans.items():
                assert accepted[eye][1] <= plan.due
                assert accepted[eye][0] == "treat" or plan.action != "treat"

    def check_alarms_stand(self, infant, slugs):
        """Only a treatment ends a decision to treat. A later signed examination ends an alarm."""
        in_force = list(infant.visits.in_force().select_related("signature"))
        for eye, plan in infant.eye_plans.items():
            treated = infant.treatments.in_force().filter(eye=eye)
            treated_on = max(treated.values_list("given_on", flat=True), default=date.min)
            signed = [(v, v.signature.record.eyes[eye]) for v in in_force if v.signature]
            examined_on = max((v.day for v, entry in signed if entry.analysis), default=date.min)
            has_decision = any(
                entry.advice and entry.advice.action == "treat" and visit.day > treated_on
                for visit, entry in signed
            )
            has_alarm = any((v.pk, eye) in self.alarms and v.day >= examined_on for v in in_force)
            # Type 1 findings in a treated eye follow other rules, and can be routine.
            if has_decision or (has_alarm and treated_on == date.min):
                assert plan.pressing
                assert not infant.followed or slugs & {"treat", "urgent"}

    def check_documents_agree(self, infant):
        """Compare the worklist with its export, and with the last visit's report and letter."""
        visit = infant.visits.signed().last()
        state = infant.pk, infant.tasks, visit and visit.signature_id
        if not (infant.followed and visit) or state in self.checked_documents:
            return
        self.checked_documents.add(state)
        content = worklist.format_worklist_csv([infant]).decode("utf-8-sig")
        (row,) = csv.DictReader(io.StringIO(content))
        lead = infant.tasks[0]
        assert (row["due"], row["latest"]) == (str(lead.due), str(lead.latest))
        assert row["eye"] == ("both" if len(lead.eyes) == 2 else lead.eyes[0])
        report, letter = (
            self.clinic.nurse.get(reverse(name, args=[visit.signature_id]))
            for name in ("report", "letter")
        )
        for task in infant.tasks:
            assert task.describe() in row["all_tasks"]
            assert re.search(rf"{task.title}[^<]* {task.due.day} {task.due:%b %Y}", report.text)
        # The letter omits an action that is not yet signed, but never an earlier date.
        letter_tasks = [task for task, _ in letter.context["tasks"]]
        assert min(task.due for task in letter_tasks) == min(task.due for task in infant.tasks)
        if not any(task.unsigned for task in infant.tasks):
            assert list_pressing_tasks(letter_tasks) == list_pressing_tasks(infant.tasks)


def test_no_sequence_of_actions_loses_an_infant_or_an_alarm(clinic, users, monkeypatch):
    install_scripted_analysis(monkeypatch)
    run_state_machine_as_test(
        lambda: ClinicMachine(clinic, users),
        settings=settings(
            max_examples=EXAMPLE_COUNT,
            stateful_step_count=25,
            derandomize=True,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
