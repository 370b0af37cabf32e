import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("patients", "0001_initial"),
        ("reports", "0001_initial"),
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
        migrations.AddField(
            model_name="report",
            name="advice",
            field=models.TextField(blank=True, max_length=20000),
        ),
        migrations.AddField(
            model_name="report",
            name="begun_for",
            field=models.ForeignKey(
                help_text="The first patient under whom it was saved.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="patients.patient",
            ),
        ),
        migrations.AddField(
            model_name="report",
            name="comparison",
            field=models.TextField(blank=True, max_length=20000),
        ),
        migrations.AddField(
            model_name="report",
            name="correlation",
            field=models.TextField(blank=True, max_length=20000),
        ),
        migrations.AddField(
            model_name="report",
            name="history",
            field=models.TextField(blank=True, max_length=20000),
        ),
        migrations.AddField(
            model_name="report",
            name="technique",
            field=models.TextField(blank=True, max_length=20000),
        ),
        migrations.AddField(
            model_name="study",
            name="replaces",
            field=models.OneToOneField(
                help_text="The reading that was retracted.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="successor",
                to="reports.study",
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="referrer",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="study",
            name="institution",
            field=models.TextField(blank=True, help_text="Where it was performed."),
        ),
        migrations.AddIndex(
            model_name="study",
            index=models.Index(fields=["uid", "accession", "performed_on"], name="studies_to_join"),
        ),
        migrations.AddField(
            model_name="studyfile",
            name="image_digest",
            field=models.TextField(blank=True, db_index=True, help_text="Is the same if it is exported again."),
        ),
        migrations.AlterField(
            model_name="study",
            name="is_in_record",
            field=models.BooleanField(default=False, help_text="The patient's facts follow its signed report."),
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
                    "report",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="addenda", to="reports.report"
                    ),
                ),
                (
                    "signed_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [
                    models.CheckConstraint(condition=models.Q(("text", ""), _negated=True), name="addendum_has_text"),
                    models.UniqueConstraint(
                        condition=models.Q(("is_retraction", True)), fields=("report",), name="retracted_once"
                    ),
                ],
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
                "constraints": [
                    models.CheckConstraint(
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
                    )
                ],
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
    ]
