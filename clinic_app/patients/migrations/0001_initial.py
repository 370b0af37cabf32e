import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import clinic_app.backends.fields
import clinic_app.patients.models
import ml.records


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("jobs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Concept",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.BigIntegerField(unique=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("condition", "Condition"),
                            ("medication", "Medication"),
                            ("measurement", "Measurement"),
                            ("procedure", "Procedure"),
                            ("allergy", "Allergy"),
                            ("note", "Note"),
                        ],
                        max_length=12,
                    ),
                ),
                ("name", models.TextField()),
                ("codes", models.JSONField(default=list, help_text="Pairs of system and code.")),
            ],
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.PositiveIntegerField(null=True, unique=True)),
                (
                    "origin",
                    models.CharField(blank=True, help_text="The system that the records came from.", max_length=100),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        help_text="The import that made it.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "undoes",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="jobs.job"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Patient",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField(blank=True)),
                ("search_name", models.TextField(blank=True, db_index=True, editable=False)),
                (
                    "number",
                    models.TextField(
                        help_text="The identifier to show: the medical record number, where there is one."
                    ),
                ),
                (
                    "sex",
                    models.CharField(
                        choices=[("female", "Female"), ("male", "Male"), ("unknown", "Unknown")],
                        default=ml.records.Sex["UNKNOWN"],
                        max_length=10,
                    ),
                ),
                ("born", clinic_app.patients.models.DaysField(null=True)),
                ("estimated", models.BooleanField(default=False, help_text="Sex and birth were read from a note.")),
                ("dead", models.BooleanField(default=False)),
                ("died", clinic_app.patients.models.DaysField(null=True)),
                (
                    "as_of",
                    models.DateField(help_text="Stands in for today where the record's dates are shifted.", null=True),
                ),
                (
                    "added_in",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="patients.revision"
                    ),
                ),
            ],
            options={
                "ordering": ["search_name", "id"],
            },
        ),
        migrations.CreateModel(
            name="Identifier",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("issuer", models.TextField(blank=True)),
                ("value", models.TextField()),
                (
                    "patient",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="identifiers", to="patients.patient"
                    ),
                ),
                (
                    "added_in",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="patients.revision"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Fact",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("active", "Active"),
                            ("ended", "Ended"),
                            ("mentioned", "Mentioned"),
                            ("planned", "Planned"),
                            ("absent", "Absent"),
                        ],
                        max_length=10,
                    ),
                ),
                ("certain", models.BooleanField()),
                ("subject", models.CharField(choices=[("patient", "Patient"), ("family", "Family")], max_length=10)),
                ("start", clinic_app.patients.models.DaysField(null=True)),
                ("end", clinic_app.patients.models.DaysField(null=True)),
                ("recorded", clinic_app.patients.models.DaysField(null=True)),
                (
                    "instant",
                    models.BigIntegerField(help_text="When a value was measured, in seconds since 1970.", null=True),
                ),
                ("low", models.FloatField(null=True)),
                ("high", models.FloatField(null=True)),
                ("unit", models.TextField(blank=True)),
                ("normal_low", models.FloatField(null=True)),
                ("normal_high", models.FloatField(null=True)),
                ("result", models.TextField(blank=True)),
                ("specimen", models.TextField(blank=True)),
                ("route", models.TextField(blank=True)),
                ("inpatient", models.BooleanField()),
                ("visit", models.TextField(blank=True)),
                ("quote", models.TextField(blank=True)),
                ("source", models.TextField()),
                (
                    "concept",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="patients.concept",
                    ),
                ),
                (
                    "filed_under",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="patients.identifier",
                    ),
                ),
                (
                    "patient",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="facts",
                        to="patients.patient",
                    ),
                ),
                (
                    "added_in",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING, related_name="+", to="patients.revision"
                    ),
                ),
                (
                    "retired_in",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="patients.revision",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("before", models.JSONField(help_text="The patient's details, if it changed those.", null=True)),
                (
                    "patient",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="changes",
                        to="patients.patient",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="patients.revision",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SheetLayout",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=64, unique=True)),
                ("header", models.JSONField()),
                ("mapping", clinic_app.backends.fields.OrderedJSONField()),
                ("saved_at", models.DateTimeField(auto_now=True)),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["-saved_at"],
            },
        ),
        migrations.AddConstraint(
            model_name="patient",
            constraint=models.CheckConstraint(
                condition=models.Q(("died__isnull", True), ("dead", True), _connector="OR"), name="died_means_dead"
            ),
        ),
        migrations.AddConstraint(
            model_name="identifier",
            constraint=models.UniqueConstraint(fields=("value", "issuer"), name="identifier_names_one_patient"),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(fields=["patient", "source"], name="facts_of_a_record"),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                condition=models.Q(("retired_in__isnull", False)), fields=["retired_in"], name="retired_facts"
            ),
        ),
        migrations.AddConstraint(
            model_name="change",
            constraint=models.UniqueConstraint(fields=("revision", "patient"), name="change_is_logged_once"),
        ),
    ]
