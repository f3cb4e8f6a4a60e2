"""Add treatment retractions, and match hospital numbers and names in any spelling."""

from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

from serrata.clinic.identity import build_search_text, normalize_record_number


def normalize_patients(apps: Any, _schema_editor: Any) -> None:
    """Recompute each key. Of the records that now share one, all but the first are duplicates."""
    keys = set()
    for patient in apps.get_model("planner", "Patient").objects.order_by("id"):
        key = normalize_record_number(patient.record_number)
        patient.key, patient.is_duplicate = key, key in keys
        patient.search_text = build_search_text(patient.name, patient.record_number)
        patient.save()
        keys.add(key)


class Migration(migrations.Migration):
    dependencies = (
        ("planner", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    )

    operations = (
        migrations.CreateModel(
            name="TreatmentRetraction",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("reason", models.TextField()),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "follow_up",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="retraction",
                        to="planner.followup",
                    ),
                ),
            ],
            options={"abstract": False},
        ),
        migrations.AlterField(
            "patient", "key", models.CharField(db_index=True, editable=False, max_length=200)
        ),
        migrations.AddField("patient", "search_text", models.TextField(default="", editable=False)),
        migrations.AddField(
            "patient", "is_duplicate", models.BooleanField(default=False, editable=False)
        ),
        migrations.RunPython(normalize_patients, migrations.RunPython.noop),
    )
