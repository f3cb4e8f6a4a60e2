"""The Django application configuration."""

from django.apps import AppConfig


class ClinicConfig(AppConfig):
    name = "serrata.clinic"

    def ready(self) -> None:
        from serrata.clinic import audit  # noqa: F401 - it listens for logins
