"""The eyes of a table that have a known outcome."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from serrata.errors import InputError
from serrata.io.dates import DateOrder
from serrata.io.tables import Table, TableRow, describe_row_pair, raise_table_problems
from serrata.reactivation.columns import (
    get_normalised_text,
    parse_flag,
    parse_legend,
    read_normalised_text,
)
from serrata.reactivation.follow_up import FollowUpLengths
from serrata.reactivation.layout import ColumnLayout
from serrata.stats.arrays import BoolArray

MIN_EVENTS = 10
MIN_INFANTS = 5
_EVENT = re.compile(r"(no[nt]?[ _-]?)?(reactivat|recurr|retreat|relaps)\w*")
_UNCLEAR_HEADER = re.compile(r"\d ?[=:]|[=:] ?\d|[(\[].*\b0\b.*\b1\b")
_NEGATED_HEADER = re.compile(r"^(no|not|non|without)[\W_]|(?<![a-z])free(?![a-z])")


@dataclass(frozen=True, slots=True)
class OutcomeDefinition:
    column: str
    event: str | None = None
    """The value that marks an event, where it is not yes, 1 or the like."""
    follow_up_unit: str | None = None
    date_order: DateOrder | None = None


@dataclass(frozen=True, slots=True, eq=False)
class CohortEyes:
    rows: Sequence[TableRow]
    infants: Sequence[str]
    """One spelling for each infant."""
    sides: Sequence[str | None]
    events: BoolArray
    left_out: Mapping[str, int]
    """Rows, by reason."""


def read_eyes(table: Table, layout: ColumnLayout, outcome: OutcomeDefinition) -> CohortEyes:
    """Read the rows. One error lists every invalid id, outcome or follow-up, and repeated eye."""
    if layout.eye and not layout.infant:
        raise InputError(
            f"{table.path} has a column of eyes ({layout.eye!r}) but none of infants, so fellow "
            "eyes cannot be kept in one fold. Name the infants' column with `infant`."
        )
    if any(row.get_text("redcap_repeat_instance") for row in table.rows):
        raise InputError(
            f"{table.path} is a REDCap export with repeating instruments, so an eye's factors and "
            "outcome are on different rows. Combine them into one row per eye, and remove the "
            "redcap_repeat columns."
        )
    legend = parse_legend(table.headers.get(outcome.column, ""))
    follow_up = FollowUpLengths(table, layout, outcome.follow_up_unit, outcome.date_order)
    problems = list(_find_outcome_problems(table, outcome, legend))
    left_out: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    seen: dict[str, dict[str | None, TableRow]] = {}
    kept = []
    for index, row in enumerate(table.rows):
        try:
            if (event := _parse_event(row, outcome, legend)) is None:
                left_out["no outcome recorded"] += 1
                continue
            infant, side = layout.read_infant(row), layout.read_eye(row)
            # A spreadsheet turns 007 into 7 in some rows and not in others.
            key = infant
            if layout.infant:
                key = (get_normalised_text(row, layout.infant) or infant).lstrip("0")
            infant = spellings.setdefault(key, infant)
            _reject_duplicate_eye(row, infant, side, seen.setdefault(infant, {}))
            if not event and (reason := follow_up.find_exclusion_reason(index)):
                left_out[reason] += 1
            else:
                kept.append((row, infant, side, event))
        except InputError as error:
            problems.append(str(error))
    raise_table_problems(problems)
    rows, infants, sides, events = zip(*kept, strict=True) if kept else ((), (), (), ())
    return CohortEyes(rows, infants, sides, np.array(events, bool), dict(left_out))


def check_counts(eyes: CohortEyes, outcome: str, *, training: bool) -> None:
    exclusions = "".join(
        f" Left out: {count}, {reason}." for reason, count in eyes.left_out.items()
    )
    for name, members in {"events": eyes.events, "eyes without the event": ~eyes.events}.items():
        count, infants = members.sum(), len(set(np.array(eyes.infants)[members]))
        if not count:
            raise InputError(
                f"The outcome {outcome!r} has one class only: there are no {name} among the "
                f"{len(members)} rows that can be used. A study needs both.{exclusions}"
            )
        if training and (count < MIN_EVENTS or infants < MIN_INFANTS):
            raise InputError(
                f"Too few {name} in {outcome!r}: {count}, in {infants} infants. A study needs at "
                f"least {MIN_EVENTS}, in {MIN_INFANTS} infants or more.{exclusions}"
            )


def _reject_duplicate_eye(
    row: TableRow, infant: str, side: str | None, seen: dict[str | None, TableRow]
) -> None:
    for other, earlier in seen.items():
        if side and other and (side == other or "both" in (side, other)):
            raise InputError(
                f"{row.table.path}, {describe_row_pair(earlier, row)}: the same infant and eye "
                f"twice ({infant!r}, {side}). Keep only the row of each eye's first injection."
            )
    seen[side] = row


def _parse_event(
    row: TableRow, outcome: OutcomeDefinition, legend: Mapping[str, str]
) -> bool | None:
    if (word := read_normalised_text(row, outcome.column)) is None:
        return None
    if outcome.event is not None:
        return word == outcome.event.strip().casefold()
    if match := _EVENT.fullmatch(word):
        return not match[1]
    if flag := legend.get(word) or parse_flag(word):
        return flag == "yes"
    raise row.make_error(outcome.column, "is not yes or no, 1 or 0.")


def _find_outcome_problems(
    table: Table, outcome: OutcomeDefinition, legend: Mapping[str, str]
) -> Iterator[str]:
    words = sorted({get_normalised_text(row, outcome.column) or "" for row in table.rows} - {""})
    listed = ", ".join(words)[:200]
    if outcome.event is not None:
        if len(words) > 2 or outcome.event.strip().casefold() not in words:
            yield f"`event` {outcome.event!r} must be one of two values; the outcome has: {listed}."
        return
    header = table.headers.get(outcome.column, outcome.column)
    # The event is never guessed from a legend in other words, or under a negated header.
    is_unclear = _NEGATED_HEADER.search(header.casefold()) or (
        _UNCLEAR_HEADER.search(header) and any(w.isdigit() and w not in legend for w in words)
    )
    is_known = all(word in legend or parse_flag(word) or _EVENT.match(word) for word in words)
    if is_unclear or (len(words) == 2 and not is_known):
        raise InputError(
            f"The outcome {header!r} has the values {listed}. Say which is the event with `event`."
        )
