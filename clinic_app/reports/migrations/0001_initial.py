import secrets

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import clinic_app.backends.triggers


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("patients", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="CriticalList",
            fields=[
                (
                    "modality",
                    models.CharField(
                        choices=[("xray", "X-ray"), ("eeg", "EEG")], max_length=10, primary_key=True, serialize=False
                    ),
                ),
                ("entries", models.JSONField(help_text="Each has a name, other wordings, and the minutes allowed.")),
            ],
        ),
        migrations.CreateModel(
            name="Study",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("modality", models.CharField(choices=[("xray", "X-ray"), ("eeg", "EEG")], max_length=10)),
                ("stated_identity", models.JSONField(default=dict, help_text="Whom the files' headers name.")),
                ("doubt", models.TextField(blank=True, help_text="Why it has no patient.")),
                ("accession", models.TextField(blank=True)),
                ("referrer", models.TextField(blank=True)),
                ("institution", models.TextField(blank=True, help_text="Where it was performed.")),
                ("equipment", models.TextField(blank=True, help_text="DICOM's Modality, such as CR or CT.")),
                ("uid", models.TextField(blank=True, db_index=True, help_text="DICOM's Study Instance UID.")),
                ("description", models.TextField(blank=True)),
                ("stated_on", models.DateField(help_text="The day that its files give.", null=True)),
                (
                    "edition",
                    models.PositiveIntegerField(default=1, help_text="Moves when its patient or its views change."),
                ),
                ("encoded", models.JSONField(help_text="The encoder's `Analysis`.", null=True)),
                ("analysis_error", models.TextField(blank=True)),
                (
                    "is_in_record",
                    models.BooleanField(default=False, help_text="The patient's facts follow its signed report."),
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
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="studies",
                        to="patients.patient",
                    ),
                ),
                (
                    "replaces",
                    models.OneToOneField(
                        help_text="The reading that was retracted.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="successor",
                        to="reports.study",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="PrecedentBatch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "key",
                    models.CharField(
                        default=secrets.token_hex, help_text="A restore reuses only ids.", max_length=64, unique=True
                    ),
                ),
                ("modality", models.CharField(choices=[("xray", "X-ray"), ("eeg", "EEG")], max_length=10)),
                (
                    "is_urgent",
                    models.BooleanField(help_text="Signed or withdrawn reports, which do not wait behind an archive."),
                ),
            ],
            options={
                "ordering": ["id"],
                "indexes": [models.Index(fields=["modality", "is_urgent", "id"], name="batches_in_order")],
            },
        ),
        migrations.CreateModel(
            name="StudyFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sha256", models.CharField(max_length=64, unique=True)),
                ("name", models.TextField()),
                ("size_bytes", models.PositiveBigIntegerField()),
                (
                    "image_digest",
                    models.TextField(blank=True, db_index=True, help_text="Is the same if it is exported again."),
                ),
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
            name="Macro",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "modality",
                    models.CharField(
                        blank=True,
                        choices=[("xray", "X-ray"), ("eeg", "EEG")],
                        help_text="Blank for both.",
                        max_length=10,
                    ),
                ),
                ("name", models.SlugField(max_length=30)),
                ("text", models.TextField(max_length=5000)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="macros", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
                "constraints": [models.UniqueConstraint(fields=("owner", "name"), name="macro_name_is_used_once")],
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
                ("history", models.TextField(blank=True, max_length=20000)),
                ("technique", models.TextField(blank=True, max_length=20000)),
                ("comparison", models.TextField(blank=True, max_length=20000)),
                ("findings", models.TextField(blank=True, max_length=20000)),
                ("impression", models.TextField(blank=True, max_length=20000)),
                ("advice", models.TextField(blank=True, max_length=20000)),
                ("correlation", models.TextField(blank=True, max_length=20000)),
                ("anchors", models.JSONField(default=list)),
                ("revision", models.PositiveIntegerField(default=0, help_text="Moves with each save.")),
                ("saved_at", models.DateTimeField(null=True)),
                ("signed_at", models.DateTimeField(null=True)),
                (
                    "signed_as",
                    models.CharField(
                        blank=True, help_text="The signer's name then. It may change later.", max_length=150
                    ),
                ),
                (
                    "begun_for",
                    models.ForeignKey(
                        help_text="The first patient under whom it was saved.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="patients.patient",
                    ),
                ),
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
                (
                    "batch",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="reports.precedentbatch",
                    ),
                ),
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
        migrations.CreateModel(
            name="CriticalResult",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("finding", models.TextField(help_text="Its name on the site's list.")),
                ("sentence", models.TextField()),
                ("due_at", models.DateTimeField()),
                ("told", models.TextField(blank=True, help_text="Who was told, or why nobody was.")),
                ("told_at", models.DateTimeField(null=True)),
                (
                    "means",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("telephone", "By telephone"),
                            ("in_person", "In person"),
                            ("message", "By a message that was acknowledged"),
                            ("not_needed", "Nobody needed telling"),
                        ],
                        max_length=12,
                    ),
                ),
                ("recorded_at", models.DateTimeField(null=True)),
                (
                    "recorded_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "report",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="critical_results",
                        to="reports.report",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Addendum",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", models.TextField(help_text="For a retraction, the reason.", max_length=20000)),
                ("withdrawn", models.JSONField(default=list, help_text="Sentences that no longer stand.")),
                ("is_retraction", models.BooleanField(default=False, help_text="Nothing in the report stands.")),
                ("signed_at", models.DateTimeField()),
                (
                    "signed_as",
                    models.CharField(
                        blank=True, help_text="The signer's name then. It may change later.", max_length=150
                    ),
                ),
                (
                    "signed_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "report",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="addenda", to="reports.report"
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
        migrations.AddIndex(
            model_name="study",
            index=models.Index(fields=["patient", "modality"], name="studies_to_count"),
        ),
        migrations.AddIndex(
            model_name="study",
            index=models.Index(fields=["uid", "accession", "stated_on"], name="studies_to_join"),
        ),
        migrations.AddConstraint(
            model_name="study",
            constraint=models.CheckConstraint(
                condition=models.Q(("modality__in", ["xray", "eeg"])), name="study_has_a_modality"
            ),
        ),
        migrations.AddIndex(
            model_name="report",
            index=models.Index(fields=["signed_at", "study"], name="reports_by_signing"),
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
        migrations.AddConstraint(
            model_name="report",
            constraint=clinic_app.backends.triggers.Frozen(name="signed_report_is_frozen", once="signed_at"),
        ),
        migrations.AddConstraint(
            model_name="criticalresult",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("recorded_at", None),
                    models.Q(
                        models.Q(("told", ""), _negated=True),
                        models.Q(("means", ""), _negated=True),
                        ("recorded_by__isnull", False),
                        ("told_at__isnull", False),
                    ),
                    _connector="OR",
                ),
                name="communication_says_who_when_and_how",
            ),
        ),
        migrations.AddConstraint(
            model_name="criticalresult",
            constraint=clinic_app.backends.triggers.Frozen(name="telling_is_frozen", once="recorded_at"),
        ),
        migrations.AddConstraint(
            model_name="criticalresult",
            constraint=clinic_app.backends.triggers.Kept(name="telling_is_kept", once="recorded_at"),
        ),
        migrations.AddConstraint(
            model_name="addendum",
            constraint=models.CheckConstraint(
                condition=models.Q(("text", ""), _negated=True), name="addendum_has_text"
            ),
        ),
        migrations.AddConstraint(
            model_name="addendum",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_retraction", True)), fields=("report",), name="retracted_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="addendum",
            constraint=clinic_app.backends.triggers.Frozen(name="addendum_is_frozen"),
        ),
        migrations.AddConstraint(
            model_name="addendum",
            constraint=clinic_app.backends.triggers.Kept(name="addendum_is_kept"),
        ),
    ]
