import pytest
from django.db import OperationalError, connection, transaction

from clinic_app.backends import outages


def test_a_statement_that_could_never_run_is_no_outage(db):
    with pytest.raises(OperationalError) as refusal, transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(f"SELECT {', '.join(['1'] * 3000)}")
    assert not outages.is_cause_of(refusal.value)
