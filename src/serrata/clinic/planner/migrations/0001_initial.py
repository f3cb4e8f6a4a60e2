# ruff: noqa: RUF012

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import serrata.clinic.storage


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Patient",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveIntegerField(default=1, editable=False)),
                ("record_number", models.CharField(max_length=40, verbose_name="hospital number")),
                ("key", models.CharField(editable=False, max_length=200, unique=True)),
                ("name", models.CharField(max_length=120)),
                ("born_on", models.DateField(verbose_name="date of birth")),
            ],
            options={
                "ordering": ("-id",),
            },
        ),
        migrations.CreateModel(
            name="Case",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveIntegerField(default=1, editable=False)),
                (
                    "eye",
                    models.CharField(choices=[("right", "Right"), ("left", "Left")], max_length=5),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("signed", "Signed"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        db_index=True,
                        default="open",
                        max_length=9,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("taken_on", models.DateField()),
                (
                    "photograph",
                    models.FileField(upload_to=serrata.clinic.storage.generate_random_name),
                ),
                ("file_name", models.CharField(max_length=255)),
                ("sha256", models.CharField(db_index=True, max_length=64)),
                ("recorded_um_per_px", models.FloatField(null=True)),
                (
                    "anatomy",
                    models.FileField(upload_to=serrata.clinic.storage.generate_random_name),
                ),
                ("networks", models.JSONField()),
                ("draft_json", models.JSONField()),
                ("edited_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "edited_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ("-id",),
            },
        ),
        migrations.CreateModel(
            name="FollowUp",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("treated_on", models.DateField()),
                ("as_planned", models.BooleanField()),
                ("notation", models.CharField(max_length=7)),
                ("acuity_before", models.CharField(blank=True, max_length=20)),
                ("thickness_before", models.PositiveSmallIntegerField(null=True)),
                ("measured_on", models.DateField(null=True)),
                ("acuity_after", models.CharField(blank=True, max_length=20)),
                ("thickness_after", models.PositiveSmallIntegerField(null=True)),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="follow_ups",
                        to="planner.case",
                    ),
                ),
            ],
            options={
                "ordering": ("-id",),
            },
        ),
        migrations.AddField(
            model_name="case",
            name="follow_up",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="planner.followup",
            ),
        ),
        migrations.AddField(
            model_name="case",
            name="patient",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="cases",
                to="planner.patient",
            ),
        ),
        migrations.CreateModel(
            name="SignedPlan",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveSmallIntegerField()),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("record_json", models.JSONField()),
                ("amendment_reason", models.TextField(blank=True)),
                ("note", models.TextField(blank=True)),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="signatures",
                        to="planner.case",
                    ),
                ),
            ],
            options={
                "ordering": ("number",),
            },
        ),
        migrations.AddField(
            model_name="case",
            name="signature",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="planner.signedplan",
            ),
        ),
        migrations.AddConstraint(
            model_name="signedplan",
            constraint=models.UniqueConstraint(
                models.F("case"), models.F("number"), name="plans_signed_in_turn"
            ),
        ),
    ]
