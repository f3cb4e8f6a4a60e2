# ruff: noqa: RUF012

import django.contrib.auth.validators
import django.db.models.deletion
import django.db.models.functions.comparison
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import serrata.clinic.guidelines
import serrata.clinic.storage


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveIntegerField(default=1, editable=False)),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                (
                    "username",
                    models.CharField(
                        max_length=60,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                        verbose_name="user name",
                    ),
                ),
                (
                    "full_name",
                    models.CharField(help_text="As it should appear on reports.", max_length=120),
                ),
                ("roles", models.JSONField(default=list)),
                ("is_active", models.BooleanField(default=True, verbose_name="may log in")),
            ],
            options={
                "ordering": ("-is_active", "full_name"),
            },
        ),
        migrations.CreateModel(
            name="EyeExam",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "eye",
                    models.CharField(choices=[("right", "Right"), ("left", "Left")], max_length=5),
                ),
                ("verdict_json", models.JSONField(default=dict)),
                ("analysis_json", models.JSONField(null=True)),
                ("waiting", models.BooleanField(db_index=True, default=False)),
            ],
            options={
                "ordering": ("-eye",),
            },
        ),
        migrations.CreateModel(
            name="Infant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveIntegerField(default=1, editable=False)),
                ("record_number", models.CharField(max_length=40, verbose_name="hospital number")),
                ("key", models.CharField(db_index=True, editable=False, max_length=200)),
                (
                    "birth_order",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        choices=[
                            (1, "Baby 1"),
                            (2, "Baby 2"),
                            (3, "Baby 3"),
                            (4, "Baby 4"),
                            (5, "Baby 5"),
                            (6, "Baby 6"),
                        ],
                        help_text="For twins and triplets, who may then share a hospital number.",
                        null=True,
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=120)),
                (
                    "sex",
                    models.CharField(
                        blank=True, choices=[("female", "Female"), ("male", "Male")], max_length=6
                    ),
                ),
                ("born_on", models.DateField(verbose_name="date of birth")),
                ("gestation_days", models.PositiveSmallIntegerField(blank=True, null=True)),
                ("birth_weight_g", models.PositiveSmallIntegerField(blank=True, null=True)),
                (
                    "at_risk",
                    models.BooleanField(
                        default=False, verbose_name="judged at risk: screen whatever the limits"
                    ),
                ),
                ("bed", models.CharField(blank=True, max_length=40, verbose_name="bed or cot")),
                (
                    "parent",
                    models.CharField(blank=True, max_length=120, verbose_name="parent or carer"),
                ),
                ("phone", models.CharField(blank=True, max_length=60)),
                ("factors", models.JSONField(default=dict, editable=False)),
                (
                    "enrolled_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("followed", "In follow-up"),
                            ("not screened", "Outside the screening limits"),
                            ("discharged", "Discharged from screening"),
                            ("transferred", "Transferred"),
                            ("died", "Died"),
                        ],
                        default="not screened",
                        max_length=12,
                    ),
                ),
                ("action", models.CharField(blank=True, max_length=6)),
                ("due", models.DateField(null=True)),
                ("latest", models.DateField(null=True)),
                ("reason", models.TextField(blank=True)),
                ("first", models.BooleanField(default=False)),
                ("unsigned", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Unit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveIntegerField(default=1, editable=False)),
                ("name", models.CharField(max_length=100, unique=True)),
                (
                    "guideline",
                    models.CharField(
                        choices=serrata.clinic.guidelines.list_guideline_choices,
                        default="aap",
                        max_length=40,
                    ),
                ),
                (
                    "contact",
                    models.CharField(
                        blank=True,
                        help_text="Whom parents should call. It goes in their letter.",
                        max_length=200,
                    ),
                ),
                ("round_days", models.JSONField(blank=True, default=list)),
            ],
            options={
                "ordering": ("name",),
            },
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("username", models.CharField(blank=True, db_index=True, max_length=60)),
                ("address", models.CharField(blank=True, max_length=64)),
                ("action", models.CharField(max_length=100)),
                ("detail", models.TextField(blank=True)),
                (
                    "infant",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="clinic.infant",
                    ),
                ),
            ],
            options={
                "ordering": ("-id",),
            },
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField()),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "infant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="notes",
                        to="clinic.infant",
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="Movement",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("followed", "In follow-up"),
                            ("not screened", "Outside the screening limits"),
                            ("discharged", "Discharged from screening"),
                            ("transferred", "Transferred"),
                            ("died", "Died"),
                        ],
                        max_length=12,
                    ),
                ),
                ("on", models.DateField()),
                ("reason", models.TextField(blank=True)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "infant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="movements",
                        to="clinic.infant",
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="Photograph",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("file", models.FileField(upload_to=serrata.clinic.storage.generate_random_name)),
                ("name", models.CharField(max_length=255)),
                ("sha256", models.CharField(db_index=True, max_length=64)),
                ("camera", models.CharField(blank=True, max_length=100)),
                ("marks_json", models.JSONField(default=dict)),
                ("removed", models.BooleanField(default=False)),
                (
                    "exam",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="photographs",
                        to="clinic.eyeexam",
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="Signature",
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
                ("override_reason", models.TextField(blank=True)),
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
            ],
            options={
                "ordering": ("number",),
            },
        ),
        migrations.CreateModel(
            name="TreatmentGiven",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "eye",
                    models.CharField(choices=[("right", "Right"), ("left", "Left")], max_length=5),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("anti-VEGF", "Anti-VEGF"), ("laser", "Laser")], max_length=9
                    ),
                ),
                ("drug", models.CharField(blank=True, max_length=40)),
                ("dose_mg", models.FloatField(blank=True, null=True)),
                ("given_on", models.DateField()),
                ("note", models.TextField(blank=True)),
                ("struck_out", models.TextField(blank=True)),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "infant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="treatments",
                        to="clinic.infant",
                    ),
                ),
            ],
            options={
                "ordering": ("given_on", "id"),
            },
        ),
        migrations.AddField(
            model_name="infant",
            name="unit",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="infants",
                to="clinic.unit",
            ),
        ),
        migrations.CreateModel(
            name="Visit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveIntegerField(default=1, editable=False)),
                ("examined_on", models.DateField(verbose_name="date of the examination")),
                (
                    "method",
                    models.CharField(
                        choices=[
                            ("photographs", "Photographs"),
                            ("ophthalmoscope", "Ophthalmoscope"),
                        ],
                        default="photographs",
                        max_length=14,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("signed", "Signed"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_index=True,
                        default="open",
                        max_length=9,
                    ),
                ),
                ("amending_because", models.TextField(blank=True)),
                ("amended_date", models.DateField(null=True)),
                (
                    "infant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="visits",
                        to="clinic.infant",
                    ),
                ),
                (
                    "signature",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="clinic.signature",
                    ),
                ),
            ],
            options={
                "ordering": ("examined_on", "id"),
            },
        ),
        migrations.AddField(
            model_name="signature",
            name="visit",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="signatures",
                to="clinic.visit",
            ),
        ),
        migrations.AddField(
            model_name="infant",
            name="open_visit",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="clinic.visit",
            ),
        ),
        migrations.AddField(
            model_name="eyeexam",
            name="visit",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="eyes", to="clinic.visit"
            ),
        ),
        migrations.AddConstraint(
            model_name="signature",
            constraint=models.UniqueConstraint(
                models.F("visit"), models.F("number"), name="signatures_in_turn"
            ),
        ),
        migrations.AddIndex(
            model_name="infant",
            index=models.Index(fields=["status", "due"], name="clinic_infa_status_070da6_idx"),
        ),
        migrations.AddConstraint(
            model_name="infant",
            constraint=models.UniqueConstraint(
                models.F("unit"),
                models.F("key"),
                django.db.models.functions.comparison.Coalesce("birth_order", 0),
                name="one_record_per_infant",
            ),
        ),
        migrations.AddConstraint(
            model_name="eyeexam",
            constraint=models.UniqueConstraint(
                models.F("visit"), models.F("eye"), name="one_exam_per_eye"
            ),
        ),
    ]
