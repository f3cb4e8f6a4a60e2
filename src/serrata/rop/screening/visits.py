"""Group photographs into visits: one eye of one infant on one occasion."""

import datetime
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from serrata.errors import InputError
from serrata.io.eyes import Side
from serrata.rop.findings import UNTREATED_SPELLINGS
from serrata.rop.screening.sources import PhotographSource


@dataclass(frozen=True)
class EyeVisit:
    """`treatment` is the latest one that the eye had received by then, as the table spells it."""

    infant: str | None
    eye: Side | None
    date: datetime.date | None
    treatment: str | None
    treatment_date: datetime.date | None
    sources: tuple[PhotographSource, ...]

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(source.name for source in self.sources)

    @property
    def paths(self) -> list[Path]:
        """The paths of the photographs that are files."""
        return [source.path for source in self.sources if not source.image]


def group_visits(sources: Iterable[PhotographSource]) -> list[EyeVisit]:
    """Return the visits in input order. A file without an infant or eye is a visit alone."""
    groups: dict[Hashable, list[PhotographSource]] = defaultdict(list)
    for index, source in enumerate(sources):
        key: Hashable = index
        if source.infant and source.eye:
            key = source.infant, source.eye, source.date, source.series
        elif source.eye and source.frame:  # With no side, frames may show both eyes.
            key = source.path
        groups[key].append(source)
    visits = [_build_visit(group) for group in groups.values()]
    treated_visits: dict[Hashable, list[EyeVisit]] = defaultdict(list)
    for visit in visits:
        if visit.infant and visit.eye and visit.treatment:
            treated_visits[visit.infant, visit.eye].append(visit)
    return [
        _apply_treatment_history(visit, treated_visits.get((visit.infant, visit.eye), []))
        for visit in visits
    ]


def _build_visit(sources: list[PhotographSource]) -> EyeVisit:
    treatments = {s.treatment.casefold(): s for s in reversed(sources) if s.treatment}
    dates = {s.treatment_date: s for s in sources if s.treatment_date}
    if len(treatments) > 1 or len(dates) > 1:
        conflicts = (
            [f"{s.name} has {s.treatment!r}" for s in reversed(treatments.values())]
            if len(treatments) > 1
            else [f"{s.name} has {s.treatment_date}" for s in dates.values()]
        )
        raise InputError(
            "Photographs of one eye and visit disagree about its treatment: "
            f"{', '.join(conflicts)}. Give the latest treatment and its date."
        )
    treatment = next(
        (s.treatment for key, s in treatments.items() if key not in UNTREATED_SPELLINGS), None
    )
    treatment_date = next(iter(dates), None)
    if treatment_date and not treatment:
        raise InputError(
            f"{dates[treatment_date].name} has the treatment date {treatment_date} but no "
            "treatment. Name the treatment, or remove the date."
        )
    first = sources[0]
    return EyeVisit(first.infant, first.eye, first.date, treatment, treatment_date, tuple(sources))


def _apply_treatment_history(visit: EyeVisit, treated_visits: list[EyeVisit]) -> EyeVisit:
    """Replay the eye's treatments up to the visit. One dated after it has not happened yet."""
    if visit.date is None:
        return visit
    history = [
        (day, record)
        for record in (*treated_visits, visit)
        if record.treatment
        and (day := record.treatment_date or record.date)
        and (day < visit.date or (day == visit.date and record is visit))
    ]
    treatment, treatment_date = "", None
    for _, record in sorted(history, key=lambda event: event[0]):
        # Naming the same treatment again, with no date, is not a second treatment.
        if record.treatment_date or str(record.treatment).casefold() != treatment.casefold():
            treatment, treatment_date = str(record.treatment), record.treatment_date
    return replace(visit, treatment=treatment or None, treatment_date=treatment_date)
