import json
import logging
import sys

from clinic_app.server import logs


def written(logger, message, **attached):
    return json.loads(
        logs.DiscreetFormatter().format(logging.makeLogRecord({"name": logger, "msg": message} | attached))
    )


def test_a_line_names_what_it_is_about_only_within_that_block():
    with logs.about(job=7), logs.about(kind="import"):
        line = written("clinic_app.jobs", "Job started")
    assert (line["job"], line["kind"], line["message"]) == (7, "import", "Job started")
    assert "job" not in written("clinic_app.jobs", "Idle")


def test_an_exception_is_logged_as_its_type_and_stack_alone():
    try:
        int("Okonkwo")
    except ValueError:
        line = written("django.request", "Internal Server Error", exc_info=sys.exc_info(), request="?q=Okonkwo")
    assert line["error"] == "ValueError"
    assert __file__ in line["stack"][-1]
    assert "Okonkwo" not in str(line)


def test_the_message_of_a_file_reader_is_withheld():
    line = written("pydicom", "Invalid value: 'Okonkwo^Ada'", pathname="valuerep.py", lineno=12)
    assert line["source"] == "valuerep.py:12"
    assert "Okonkwo" not in str(line)
