import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

OLD_REPORT = """
INSERT INTO reports_study (id, modality, stated_identity, doubt, accession, equipment, uid, description, edition,
    analysis_error, is_in_record, received_at) VALUES (1, 'xray', '{}', '', '', '', '', '', 1, '', 0, '2026-03-02');
INSERT INTO reports_report (study_id, findings, impression, anchors, revision, signed_at, signed_by_id)
    SELECT 1, 'Clear lungs.', 'Normal.', '[]', 1, '2026-03-02', id FROM accounts_user LIMIT 1;
"""


@pytest.mark.slow
def test_a_report_signed_before_there_were_more_sections_is_kept_and_stays_frozen(tmp_path):
    script = f"""
from django.core.management import call_command
from django.db import connection
from clinic_app.accounts.models import User
call_command("migrate", "accounts", verbosity=0)
call_command("migrate", "reports", "0001", verbosity=0)
User.objects.create(username="clem", role="clinician")
connection.connection.executescript({OLD_REPORT!r})
call_command("migrate", "reports", verbosity=0)
print(connection.settings_dict["NAME"])
"""
    command = [sys.executable, str(Path(__file__).parents[2] / "manage.py"), "shell", "-v0", "-c", script]
    path = subprocess.check_output(command, env=os.environ | {"COHORTSCRIBE_DATA": str(tmp_path)}, text=True)
    with closing(sqlite3.connect(path.strip())) as database:
        stored = database.execute("SELECT history, findings, impression FROM reports_report").fetchall()
        assert stored == [("", "Clear lungs.", "Normal.")]
        with pytest.raises(sqlite3.IntegrityError, match="signed_report_is_frozen"):
            database.execute("UPDATE reports_report SET history = 'Added later.'")
