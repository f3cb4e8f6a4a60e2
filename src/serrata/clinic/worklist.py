"""Query and export the worklist. Each infant in follow-up is in exactly one date section."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from django.db.models import Case, Q, QuerySet, When
from django.utils.crypto import salted_hmac
from icalendar import Calendar, Event

from serrata.clinic.formatting import format_gestation, format_pma
from serrata.clinic.models import Infant, Status, Unit
from serrata.io.outputs import encode_csv
from serrata.rop.advice import Action
from serrata.rop.records.signed_wording import describe_task

_WEEK = timedelta(days=7)
_FOLLOWED = Q(status=Status.FOLLOWED)
_PRESSING = Q(action__in=[Action.TREAT, Action.URGENT])
_AWAITING_REVIEW = Q(open_visit__isnull=False)
_HANDOVER_PENDING = Q(handover_pending=True)
_RETAKE_DUE = Q(retake_on__isnull=False)
_BY_URGENCY = ("rank", "due", "latest", "id")
_BY_SEVERITY = ("rank", "-unread_severity", "due", "id")
_COLUMNS = (
    *("unit", "hospital_number", "birth_order", "name", "bed", "date_of_birth", "gestation"),
    *("birth_weight_g", "pma", "task", "due", "latest", "awaiting_review", "reason"),
    *("parent", "phone", "eye", "all_tasks", "handover_pending"),
)


@dataclass(frozen=True)
class WorklistSection:
    slug: str
    title: str
    condition: Q
    ordering: tuple[str, ...] = _BY_URGENCY

    def select_infants(self) -> QuerySet[Infant]:
        return select_worklist().filter(self.condition).order_by(*self.ordering)


def list_sections(today: date, unit: Unit | None) -> list[WorklistSection]:
    """List the sections. A handover between two units appears on the worklist of both."""
    in_unit = Q(unit=unit) if unit else Q()
    followed, week_end = in_unit & _FOLLOWED, today + _WEEK
    routine = followed & ~_PRESSING
    incoming = Q(pk__in=unit.incoming_handovers.pending().values("infant")) if unit else Q()
    return [
        WorklistSection("treat", "Treat by", followed & Q(action=Action.TREAT)),
        WorklistSection("urgent", "See urgently", followed & Q(action=Action.URGENT)),
        WorklistSection("overdue", "Overdue", routine & Q(due__lt=today)),
        # Also after a transfer: the receiving team may need the unreviewed findings.
        WorklistSection("review", "Awaiting review", in_unit & _AWAITING_REVIEW, _BY_SEVERITY),
        WorklistSection("handover", "Handover pending", (in_unit | incoming) & _HANDOVER_PENDING),
        WorklistSection("retake", "Retake photographs", followed & _RETAKE_DUE),
        WorklistSection("week", "Due this week", routine & Q(due__range=(today, week_end))),
        WorklistSection(
            "first", "First examination later", routine & Q(first=True, due__gt=week_end)
        ),
        WorklistSection("later", "Due later", routine & Q(first=False, due__gt=week_end)),
    ]


def select_worklist(unit: Unit | None = None) -> QuerySet[Infant]:
    """Return the infants on the worklist of `unit`, or of any unit, with the most urgent first."""
    rank = Case(When(action=Action.TREAT, then=0), When(action=Action.URGENT, then=1), default=2)
    infants = Infant.objects.filter(unit=unit) if unit else Infant.objects.all()
    listed = infants.filter(_FOLLOWED | _AWAITING_REVIEW | _HANDOVER_PENDING)
    return listed.alias(rank=rank).order_by(*_BY_URGENCY).prefetch_related("unit", "open_visit")


def select_round_list(unit: Unit | None, today: date) -> QuerySet[Infant]:
    needs_attention = _PRESSING | _AWAITING_REVIEW | _HANDOVER_PENDING | _RETAKE_DUE
    return select_worklist(unit).filter(needs_attention | Q(due__lte=today + _WEEK))


def summarize_tasks(infant: Infant) -> str:
    """Describe every task with its eye and date: "Treat right eye by 10 Jan 2027."."""
    return " ".join(f"{task.describe()}." for task in infant.tasks)


def format_worklist_csv(infants: Iterable[Infant]) -> bytes:
    return encode_csv(_COLUMNS, map(_list_csv_cells, infants))


def _list_csv_cells(infant: Infant) -> Iterator[object]:
    yield from (infant.unit, infant.record_number, infant.birth_order, infant.name, infant.bed)
    yield from (
        infant.born_on,
        format_gestation(infant.gestation_days),
        infant.birth_weight_g,
        format_pma(infant),
    )
    first_task = infant.tasks[0] if infant.followed else None
    if first_task:
        yield from (describe_task(first_task), first_task.due, first_task.latest)
    else:
        yield from (infant.get_status_display(), None, None)
    yield "yes" if infant.open_visit_id else "no"
    yield from (first_task and first_task.reason, infant.parent, infant.phone)
    yield first_task and (first_task.eyes[0] if len(first_task.eyes) == 1 else "both")
    yield first_task and summarize_tasks(infant)
    yield "yes" if infant.handover_pending else "no"


def format_worklist_calendar(infants: Iterable[Infant], today: date) -> bytes:
    """Return an iCalendar file, with overdue events on `today`.

    It has no patient names, because calendars are synchronised to telephones.
    """
    calendar, now = Calendar(prodid="-//Serrata//Worklist//EN", version="2.0"), datetime.now(UTC)
    clinic_id = salted_hmac("calendar", "", algorithm="sha1").hexdigest()[:16]
    for infant in infants:
        if not infant.followed:
            continue
        tasks = infant.tasks
        due = min(task.due for task in tasks)
        day, event = max(due, today), Event()
        title = summarize_tasks(infant) if tasks[1:] else tasks[0].title
        lines = (f"{task.title}: due {task.due}; {task.latest} at the latest." for task in tasks)
        twin = f" (baby {infant.birth_order})" if infant.birth_order else ""
        prefix = "Overdue. " if due < today else ""
        event.add("uid", f"{infant.pk}@{clinic_id}.serrata")  # A later import moves the same event.
        event.add("sequence", int(now.timestamp() // 60))
        event.add("dtstamp", now)
        event.add("dtstart", day)
        event.add("dtend", day + timedelta(1))
        event.add("summary", f"{prefix}ROP, {infant.record_number}{twin}: {title}")
        event.add("location", infant.unit.name)
        event.add("description", "\n".join(lines))
        calendar.add_component(event)
    return bytes(calendar.to_ical())
