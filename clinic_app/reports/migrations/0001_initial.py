import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("patients", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Study",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("modality", models.CharField(choices=[("xray", "X-ray"), ("eeg", "EEG")], max_length=10)),
                ("stated_identity", models.JSONField(default=dict, help_text="Whom the files' headers name.")),
                ("doubt", models.TextField(blank=True, help_text="Why it has no patient.")),
                ("accession", models.TextField(blank=True)),
                ("equipment", models.TextField(blank=True, help_text="DICOM's Modality, such as CR or CT.")),
                ("uid", models.TextField(blank=True, db_index=True, help_text="DICOM's Study Instance UID.")),
                ("description", models.TextField(blank=True)),
                ("performed_on", models.DateField(null=True)),
                (
                    "edition",
                    models.PositiveIntegerField(default=1, help_text="Moves when its patient or its views change."),
                ),
                ("encoded", models.JSONField(help_text="The encoder's `Analysis`.", null=True)),
                ("analysis_error", models.TextField(blank=True)),
                (
                    "is_in_record",
                    models.BooleanField(default=False, help_text="Its signed report is among the patient's facts."),
                ),
                ("received_at", models.DateTimeField(auto_now_add=True)),
                (
                    "assigned_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "patient",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="studies",
                        to="patients.patient",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="StudyFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sha256", models.CharField(max_length=64, unique=True)),
                ("name", models.TextField()),
                ("size_bytes", models.PositiveBigIntegerField()),
                ("view", models.TextField(blank=True, help_text="Such as PA or LL.")),
                ("remark", models.TextField(blank=True, help_text="Anything in the file that the viewer cannot show.")),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="files", to="reports.study"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Report",
            fields=[
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="report",
                        serialize=False,
                        to="reports.study",
                    ),
                ),
                ("findings", models.TextField(blank=True, max_length=20000)),
                ("impression", models.TextField(blank=True, max_length=20000)),
                ("anchors", models.JSONField(default=list)),
                ("revision", models.PositiveIntegerField(default=0, help_text="Moves with each save.")),
                ("saved_at", models.DateTimeField(null=True)),
                ("signed_at", models.DateTimeField(null=True)),
                (
                    "saved_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "signed_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Precedent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=100, unique=True)),
                ("modality", models.CharField(choices=[("xray", "X-ray"), ("eeg", "EEG")], max_length=10)),
                ("findings", models.TextField(blank=True)),
                ("impression", models.TextField(blank=True)),
                ("anchors", models.JSONField(default=list)),
                ("author", models.TextField(blank=True)),
                (
                    "private",
                    models.JSONField(default=list, help_text="Names and identifiers that must never be suggested."),
                ),
                ("is_indexed", models.BooleanField(default=False)),
                (
                    "report",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="precedent",
                        to="reports.report",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddIndex(
            model_name="study",
            index=models.Index(
                condition=models.Q(("is_in_record", False)), fields=["patient"], name="studies_not_in_a_record"
            ),
        ),
        migrations.AddConstraint(
            model_name="study",
            constraint=models.CheckConstraint(
                condition=models.Q(("modality__in", ["xray", "eeg"])), name="study_has_a_modality"
            ),
        ),
        migrations.AddConstraint(
            model_name="report",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("signed_at", None), ("signed_by", None)),
                    models.Q(("signed_at__isnull", False), ("signed_by__isnull", False)),
                    _connector="OR",
                ),
                name="signature_has_a_time_and_a_signer",
            ),
        ),
        migrations.AddConstraint(
            model_name="report",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("signed_at", None),
                    models.Q(models.Q(("findings", ""), _negated=True), models.Q(("impression", ""), _negated=True)),
                    _connector="OR",
                ),
                name="signed_report_is_complete",
            ),
        ),
        migrations.AddIndex(
            model_name="precedent",
            index=models.Index(
                condition=models.Q(("is_indexed", False)), fields=["modality"], name="precedents_to_index"
            ),
        ),
    ]
