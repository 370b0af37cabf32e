from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("reports", "0002_studies_to_count")]

    operations = [
        migrations.RemoveIndex(model_name="study", name="studies_to_join"),
        migrations.RenameField(model_name="study", old_name="performed_on", new_name="stated_on"),
        migrations.AlterField(
            model_name="study",
            name="stated_on",
            field=models.DateField(help_text="The day that its files give.", null=True),
        ),
        migrations.AddIndex(
            model_name="study", index=models.Index(fields=["uid", "accession", "stated_on"], name="studies_to_join")
        ),
    ]
