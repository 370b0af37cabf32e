import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import clinic_app.backends.triggers


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="AuditEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "position",
                    models.PositiveBigIntegerField(
                        help_text="In the chain, once it is linked.", null=True, unique=True
                    ),
                ),
                (
                    "digest",
                    models.CharField(
                        help_text="Of the event, and once it is linked, of all before it too.", max_length=64
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "username",
                    models.CharField(blank=True, help_text="As it was then. Empty if not signed in.", max_length=150),
                ),
                (
                    "address",
                    models.CharField(
                        blank=True, help_text="Of the client. Empty for a job or a command.", max_length=64
                    ),
                ),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("read", "Read"),
                            ("created", "Created"),
                            ("changed", "Changed"),
                            ("deleted", "Deleted"),
                            ("imported", "Imported"),
                            ("exported", "Exported"),
                            ("signed", "Signed"),
                            ("signed in", "Signed in"),
                            ("sign-in failed", "Sign-in failed"),
                            ("signed out", "Signed out"),
                            ("denied", "Denied"),
                        ],
                        max_length=20,
                    ),
                ),
                ("what", models.CharField(max_length=200)),
                ("patient_count", models.PositiveIntegerField(default=0)),
                ("patient_ids", models.JSONField(default=list)),
                (
                    "by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Mention",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "event", "start", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("start", models.PositiveBigIntegerField(help_text="The patient's id, or the first id of the block.")),
                ("offsets", models.TextField(blank=True, help_text='Of the patients within the block, as ",7,12,".')),
                (
                    "event",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="trail.auditevent",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="auditevent",
            index=models.Index(fields=["at", "id"], name="events_by_time"),
        ),
        migrations.AddIndex(
            model_name="auditevent",
            index=models.Index(fields=["action", "at", "id"], name="events_by_action"),
        ),
        migrations.AddIndex(
            model_name="auditevent",
            index=models.Index(fields=["by", "at", "id"], name="events_by_user"),
        ),
        migrations.AddIndex(
            model_name="auditevent",
            index=models.Index(fields=["by", "action", "at", "id"], name="events_by_user_and_action"),
        ),
        migrations.AddConstraint(
            model_name="auditevent",
            constraint=clinic_app.backends.triggers.Frozen(name="audit_event_is_frozen", once="position"),
        ),
        migrations.AddConstraint(
            model_name="auditevent",
            constraint=clinic_app.backends.triggers.Kept(name="audit_event_is_kept"),
        ),
        migrations.AddIndex(
            model_name="mention",
            index=models.Index(fields=["start", "event"], name="mentions_by_patient"),
        ),
        migrations.AddConstraint(
            model_name="mention",
            constraint=clinic_app.backends.triggers.Frozen(name="audit_mention_is_frozen"),
        ),
        migrations.AddConstraint(
            model_name="mention",
            constraint=clinic_app.backends.triggers.Kept(name="audit_mention_is_kept"),
        ),
    ]
