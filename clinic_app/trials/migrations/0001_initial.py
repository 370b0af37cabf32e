import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import ml.records


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("patients", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="RegistryTurn",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "moment",
                    models.FloatField(
                        help_text="The earliest for the next call to the registry, in seconds since 1970."
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Release",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("fingerprint", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Trial",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("identifier", models.CharField(help_text="An NCT number, or the site's own.", max_length=100)),
                (
                    "registry_status",
                    models.CharField(
                        blank=True, help_text="As ClinicalTrials.gov last gave it, such as Recruiting.", max_length=60
                    ),
                ),
                ("registry_checked_at", models.DateTimeField(null=True)),
                (
                    "corrections",
                    models.PositiveIntegerField(default=0, help_text="How often a criterion has been corrected."),
                ),
                ("opened_at", models.DateTimeField(help_text="When someone last waited for its results.", null=True)),
                (
                    "requested_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When it last changed, or a retry was asked."
                    ),
                ),
                (
                    "attempted_on",
                    models.CharField(
                        blank=True,
                        db_index=True,
                        help_text="The `Inputs` of the last attempt to screen it.",
                        max_length=200,
                    ),
                ),
                ("error", models.TextField(blank=True, help_text="Why that attempt failed.")),
                ("team", models.ManyToManyField(related_name="+", to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name="Case",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("to_review", "To review"),
                            ("contacted", "Contacted"),
                            ("consented", "Consented"),
                            ("enrolled", "Enrolled"),
                            ("declined", "Declined"),
                            ("screen_failure", "Screen failure"),
                        ],
                        default="to_review",
                        max_length=20,
                    ),
                ),
                (
                    "obstacles",
                    models.JSONField(
                        help_text="The criteria that the record failed when the status was set.", null=True
                    ),
                ),
                ("flag", models.TextField(blank=True, help_text="What has changed since then.")),
                (
                    "foresight",
                    models.JSONField(
                        help_text="Their next steps, if the screening had seen no hope of any.", null=True
                    ),
                ),
                ("updated_at", models.DateTimeField(auto_now=True)),
                (
                    "patient",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="patients.patient"
                    ),
                ),
                (
                    "trial",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="cases", to="trials.trial"
                    ),
                ),
            ],
            options={
                "ordering": ["-updated_at"],
            },
        ),
        migrations.CreateModel(
            name="Criterion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("is_current", models.BooleanField(default=True)),
                ("kind", models.CharField(max_length=10)),
                ("text", models.TextField()),
                ("as_read", models.JSONField(help_text="The tree that `text` was read into.")),
                ("correction", models.JSONField(help_text="The tree that is used in its place.", null=True)),
                ("corrected_at", models.DateTimeField(null=True)),
                (
                    "needs_check",
                    models.BooleanField(
                        default=False, help_text="It has been reworded or read anew since it was corrected."
                    ),
                ),
                (
                    "corrected_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "trial",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="criteria", to="trials.trial"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("status", "Status"),
                            ("note", "Note"),
                            ("override", "Override"),
                            ("withdrawal", "Override removed"),
                            ("question", "Question"),
                            ("answer", "Answer"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "subject",
                    models.TextField(blank=True, help_text="The new status, or the criterion, as it then read."),
                ),
                ("text", models.TextField(blank=True)),
                (
                    "tier",
                    models.SmallIntegerField(help_text="For a status, the patient's tier at the time.", null=True),
                ),
                (
                    "obstacles",
                    models.TextField(blank=True, help_text="For a status, what then stood against the patient."),
                ),
                ("at", models.DateTimeField(auto_now_add=True)),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="entries", to="trials.case"
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Screening",
            fields=[
                (
                    "trial",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="trials.trial",
                    ),
                ),
                ("version_number", models.PositiveIntegerField()),
                ("corrections", models.PositiveIntegerField(default=0)),
                ("records_version", models.PositiveBigIntegerField()),
                ("vocabulary", models.CharField(blank=True, max_length=100)),
                ("as_of", models.DateField()),
                ("finished_at", models.DateTimeField()),
                ("eligible", models.PositiveIntegerField(default=0)),
                ("possible", models.PositiveIntegerField(default=0)),
                ("unlikely", models.PositiveIntegerField(default=0)),
                ("ineligible", models.PositiveIntegerField(default=0)),
                ("to_call", models.PositiveIntegerField(default=0)),
                (
                    "arrivals",
                    models.BinaryField(default=b"", help_text="When those to call came, as `summaries.ARRIVAL`."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Candidates",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("block", models.PositiveIntegerField()),
                ("packed", models.BinaryField(help_text="As `summaries.CANDIDATE`.")),
                (
                    "screening",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="trials.screening"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("block", "screening"), name="block_is_stored_once")],
            },
        ),
        migrations.CreateModel(
            name="Comparison",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "cause",
                    models.CharField(
                        choices=[
                            ("what_if", "What If"),
                            ("amendment", "Amendment"),
                            ("correction", "Correction"),
                            ("rereading", "Rereading"),
                        ],
                        max_length=12,
                    ),
                ),
                ("version_number", models.PositiveIntegerField(help_text="Of the later criteria.")),
                ("changes", models.JSONField(help_text="Each a `columns.Difference`.")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("finished_at", models.DateTimeField(db_index=True, null=True)),
                ("error", models.TextField(blank=True)),
                ("before", models.JSONField(default=dict, help_text="Patients by tier.")),
                ("after", models.JSONField(default=dict, help_text="Patients by tier.")),
                ("gained", models.PositiveIntegerField(default=0, help_text="Those who become possible or eligible.")),
                ("lost", models.PositiveIntegerField(default=0, help_text="Those who cease to be.")),
                ("moves", models.BinaryField(default=b"", help_text="As `grid.MOVE`.")),
                (
                    "by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "trial",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="comparisons", to="trials.trial"
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Alignment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "patient_pk",
                    models.PositiveBigIntegerField(
                        help_text="Not a key, so that it keeps no patient from being removed."
                    ),
                ),
                ("stamp", models.CharField(help_text="Of the screening whose criteria it has.", max_length=30)),
                ("answer", models.JSONField(null=True)),
                ("error", models.TextField(blank=True)),
                (
                    "trial",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="trials.trial"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("title", models.TextField()),
                ("conditions", models.JSONField(default=list)),
                (
                    "sex",
                    models.CharField(
                        blank=True,
                        choices=[(ml.records.Sex["FEMALE"], "Female"), (ml.records.Sex["MALE"], "Male")],
                        max_length=10,
                    ),
                ),
                ("minimum_age", models.CharField(blank=True, max_length=20)),
                ("maximum_age", models.CharField(blank=True, max_length=20)),
                ("eligibility", models.TextField(blank=True)),
                ("summary", models.TextField(blank=True)),
                ("is_typed", models.BooleanField(help_text="Pasted or edited here, rather than imported.")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "trial",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="versions", to="trials.trial"
                    ),
                ),
            ],
            options={
                "ordering": ["-number"],
            },
        ),
        migrations.AddField(
            model_name="trial",
            name="version",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="trials.version"
            ),
        ),
        migrations.CreateModel(
            name="Override",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("standing", models.SmallIntegerField()),
                ("reason", models.TextField()),
                ("criterion_text", models.TextField()),
                ("evidence", models.JSONField(help_text="The lines that were cited at the time.")),
                ("fingerprint", models.CharField(max_length=64)),
                ("flag", models.TextField(blank=True, help_text="What has changed since.")),
                ("at", models.DateTimeField(auto_now=True)),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="overrides", to="trials.case"
                    ),
                ),
                (
                    "criterion",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="trials.criterion"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("case", "criterion"), name="one_override_a_cell"),
                    models.CheckConstraint(
                        condition=models.Q(("reason", ""), _negated=True), name="override_has_a_reason"
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("standing__in", [-2, 0, 2])), name="override_presumes_nothing"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Question",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", models.TextField()),
                ("at", models.DateTimeField(auto_now_add=True)),
                ("answer", models.TextField(blank=True)),
                ("answered_at", models.DateTimeField(null=True)),
                (
                    "answered_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="questions", to="trials.case"
                    ),
                ),
                (
                    "criterion",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="trials.criterion"
                    ),
                ),
                (
                    "to",
                    models.ForeignKey(
                        help_text="Null if they have no account.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": [models.OrderBy(models.F("answered_at"), descending=True, nulls_first=True), "id"],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("answer", ""), ("answered_at__isnull", True), ("answered_by__isnull", True)),
                            models.Q(
                                models.Q(("answer", ""), _negated=True),
                                ("answered_at__isnull", False),
                                ("answered_by__isnull", False),
                            ),
                            _connector="OR",
                        ),
                        name="answer_has_an_author",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Cells",
            fields=[
                (
                    "screening",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="trials.screening",
                    ),
                ),
                ("criteria", models.JSONField(help_text="Each a `columns.Column`.")),
                ("grid", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Look",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("earlier", models.FloatField(default=0, help_text="The last that they saw before this sitting.")),
                ("latest", models.FloatField(default=0)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "trial",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="looks", to="trials.trial"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("trial", "user"), name="one_look_at_a_trial")],
            },
        ),
        migrations.AddConstraint(
            model_name="criterion",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("correction__isnull", True),
                    models.Q(("corrected_at__isnull", False), ("corrected_by__isnull", False)),
                    _connector="OR",
                ),
                name="correction_has_an_author",
            ),
        ),
        migrations.AddConstraint(
            model_name="case",
            constraint=models.UniqueConstraint(fields=("trial", "patient"), name="one_case_a_patient"),
        ),
        migrations.AddConstraint(
            model_name="case",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("status__in", ["to_review", "contacted", "consented", "enrolled", "declined", "screen_failure"])
                ),
                name="case_has_a_status",
            ),
        ),
        migrations.AddConstraint(
            model_name="alignment",
            constraint=models.UniqueConstraint(fields=("trial", "patient_pk", "stamp"), name="alignment_is_asked_once"),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(fields=("trial", "number"), name="version_number_is_unique"),
        ),
        migrations.AddConstraint(
            model_name="trial",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("identifier"), name="trial_identifier_is_unique"
            ),
        ),
    ]
