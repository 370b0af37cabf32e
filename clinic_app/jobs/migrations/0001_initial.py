import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import clinic_app.backends.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=40)),
                ("title", models.CharField(max_length=200)),
                ("arguments", models.JSONField(default=dict)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("waiting", "Waiting"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("progress", models.FloatField(default=0, help_text="From 0 to 1.")),
                ("step", models.CharField(blank=True, max_length=200)),
                ("receipt", clinic_app.backends.fields.OrderedJSONField(default=dict)),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("heartbeat_at", models.DateTimeField(auto_now_add=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("folder_name", models.CharField(max_length=32)),
                ("fingerprint", models.CharField(help_text="Of the files' names and sizes.", max_length=64)),
                ("size", models.PositiveBigIntegerField(help_text="Of all the files, in bytes.")),
                ("received", models.PositiveBigIntegerField(default=0, help_text="The offset of the next chunk.")),
                (
                    "crc32",
                    models.PositiveBigIntegerField(default=0, help_text="Of the bytes received, as zlib computes it."),
                ),
                ("touched_at", models.DateTimeField(auto_now=True, db_index=True)),
                ("sizes", models.JSONField()),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("received__lte", models.F("size"))), name="upload_keeps_to_its_size"
                    )
                ],
            },
        ),
    ]
