"""Abstract models: rows that are versioned, retractable or immutable."""

from enum import StrEnum
from typing import Any, NoReturn, Self

from django.conf import settings
from django.db import models
from django.utils import timezone


def build_choices(terms: type[StrEnum]) -> list[tuple[str, str]]:
    return [(term.value, term[0].upper() + term[1:]) for term in terms]


class Versioned(models.Model):
    """A row that is changed only after `conflicts.check_and_increment_version`."""

    version = models.PositiveIntegerField(default=1, editable=False)

    class Meta:
        abstract = True


class RetractableQuerySet[Row: Retractable](models.QuerySet[Row]):
    def in_force(self) -> Self:
        return self.filter(retracted_at=None)


class Retractable(models.Model):
    """An entry that is corrected by retraction: it stops counting, and stays in the record."""

    retracted_at = models.DateTimeField(null=True)
    retracted_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    retraction_reason = models.TextField(blank=True)

    class Meta:
        abstract = True

    def save_retraction(self, user: Any, reason: str) -> None:
        self.retracted_at, self.retracted_by, self.retraction_reason = timezone.now(), user, reason
        self.save()

    def clear_retraction(self) -> None:
        self.retracted_at, self.retracted_by, self.retraction_reason = None, None, ""
        self.save()


def _raise_immutable_error() -> NoReturn:
    raise TypeError("This record is permanent. Add another that amends it.")


class _ImmutableQuerySet(models.QuerySet[Any]):
    def update(self, **_: Any) -> NoReturn:
        _raise_immutable_error()

    def delete(self) -> NoReturn:
        _raise_immutable_error()


class Permanent(models.Model):
    """An immutable row: it can be inserted, but never updated or deleted."""

    objects = models.Manager.from_queryset(_ImmutableQuerySet)()

    class Meta:
        abstract = True

    def save(self, **options: Any) -> None:
        if not self._state.adding:
            _raise_immutable_error()
        options["force_insert"] = True
        super().save(**options)

    def delete(self, *_: Any, **__: Any) -> NoReturn:
        _raise_immutable_error()


class Entry(Permanent):
    by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True


class Signed(Entry):
    """A signed record. `number` is 1 for the first signature, and increases with each amendment."""

    number = models.PositiveSmallIntegerField()
    record_json = models.JSONField()
    amendment_reason = models.TextField(blank=True)
    note = models.TextField(blank=True)

    class Meta:
        abstract = True
