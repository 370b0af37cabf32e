import pytest
from django.db import IntegrityError, connection, models, transaction
from django.test.utils import isolate_apps

from clinic_app.backends.triggers import Frozen, Kept


def is_refused(change):
    try:
        with transaction.atomic():
            change()
    except IntegrityError as error:
        return "letter_is" in str(error)
    return False


@pytest.mark.django_db(transaction=True)
@isolate_apps("clinic_app")
def test_triggers_refuse_what_they_name_and_outlast_a_change_of_their_table():
    class Letter(models.Model):
        text = models.CharField(max_length=10, default="")
        sent = models.IntegerField(null=True)

        class Meta:
            app_label = "clinic_app"
            constraints = [Frozen(name="letter_is_frozen", once="sent"), Kept(name="letter_is_kept")]

        def __str__(self):
            return self.text

    longer = models.TextField(default="")
    longer.set_attributes_from_name("text")
    with connection.schema_editor() as editor:
        editor.create_model(Letter)
    with connection.schema_editor() as editor:
        editor.alter_field(Letter, Letter._meta.get_field("text"), longer)
    try:
        Letter.objects.create()
        assert is_refused(Letter.objects.all().delete)
        assert not is_refused(lambda: Letter.objects.update(sent=1))
        assert is_refused(lambda: Letter.objects.update(text="Later"))
    finally:
        with connection.schema_editor() as editor:
            editor.delete_model(Letter)
