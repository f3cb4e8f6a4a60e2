# ruff: noqa: RUF012

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("clinic", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Handover",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("retracted_at", models.DateTimeField(null=True)),
                ("retraction_reason", models.TextField(blank=True)),
                ("destination", models.TextField(blank=True)),
                ("transferred_on", models.DateField()),
                ("plan_json", models.JSONField()),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("accepted_on", models.DateField(null=True)),
                ("accepted_by", models.TextField(blank=True)),
                ("accepted_plan_json", models.JSONField(null=True)),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="Merge",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("retracted_at", models.DateTimeField(null=True)),
                ("retraction_reason", models.TextField(blank=True)),
                ("visit_ids", models.JSONField()),
                ("treatment_ids", models.JSONField()),
                ("copied_details", models.JSONField()),
                ("reason", models.TextField()),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="RetainedAlarm",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("retracted_at", models.DateTimeField(null=True)),
                ("retraction_reason", models.TextField(blank=True)),
                ("findings_json", models.JSONField()),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.RemoveConstraint(
            model_name="infant",
            name="one_record_per_infant",
        ),
        migrations.AddField(
            model_name="infant",
            name="eye_plans_json",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="infant",
            name="handover_pending",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="infant",
            name="retake_on",
            field=models.DateField(null=True),
        ),
        migrations.AddField(
            model_name="infant",
            name="search_text",
            field=models.TextField(default="", editable=False),
        ),
        migrations.AddField(
            model_name="infant",
            name="unread_severity",
            field=models.FloatField(default=0),
        ),
        migrations.AddField(
            model_name="photograph",
            name="removed_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="visit",
            name="retracted_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="visit",
            name="retracted_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="visit",
            name="retraction_reason",
            field=models.TextField(blank=True),
        ),
        migrations.AlterField(
            model_name="infant",
            name="status",
            field=models.CharField(
                choices=[
                    ("followed", "In follow-up"),
                    ("not screened", "Outside the screening limits"),
                    ("discharged", "Discharged from screening"),
                    ("transferred", "Transferred"),
                    ("died", "Died"),
                    ("in error", "Entered in error"),
                    ("merged", "Merged into another record"),
                ],
                default="not screened",
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="movement",
            name="status",
            field=models.CharField(
                choices=[
                    ("followed", "In follow-up"),
                    ("not screened", "Outside the screening limits"),
                    ("discharged", "Discharged from screening"),
                    ("transferred", "Transferred"),
                    ("died", "Died"),
                    ("in error", "Entered in error"),
                    ("merged", "Merged into another record"),
                ],
                max_length=12,
            ),
        ),
        migrations.AddIndex(
            model_name="infant",
            index=models.Index(fields=["born_on"], name="clinic_infa_born_on_fef8bd_idx"),
        ),
        migrations.AddField(
            model_name="handover",
            name="acceptance_recorded_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="handover",
            name="by",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="handover",
            name="destination_unit",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="incoming_handovers",
                to="clinic.unit",
            ),
        ),
        migrations.AddField(
            model_name="handover",
            name="infant",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="handovers",
                to="clinic.infant",
            ),
        ),
        migrations.AddField(
            model_name="handover",
            name="origin_unit",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="clinic.unit"
            ),
        ),
        migrations.AddField(
            model_name="handover",
            name="retracted_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="merge",
            name="by",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="merge",
            name="duplicate",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="merges_as_duplicate",
                to="clinic.infant",
            ),
        ),
        migrations.AddField(
            model_name="merge",
            name="retracted_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="merge",
            name="survivor",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="merges",
                to="clinic.infant",
            ),
        ),
        migrations.AddField(
            model_name="retainedalarm",
            name="exam",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="retained_alarms",
                to="clinic.eyeexam",
            ),
        ),
        migrations.AddField(
            model_name="retainedalarm",
            name="retracted_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="retainedalarm",
            name="signature",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="clinic.signature",
            ),
        ),
    ]
