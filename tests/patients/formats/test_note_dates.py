from datetime import date

import pytest

from clinic_app.patients.formats.note_dates import own_dates

TODAY = date(2026, 6, 1)


@pytest.mark.parametrize(
    "header",
    [
        "Date: 23 March 2019",
        "DATE\t23-MAR-19",
        "**Date:** Saturday, March 23rd, 2019",
        "Date:\n23.03.2019",
        "Name: Nora Quist    DOB: 9 Mar 1958    Date: 3/23/19",
        "Birth date: 1958-03-09\nDate of service: 2019/03/23 14:05",
        "Date: 2 April 2019\nClinic date: 23 March 2019",
        "Admission date: 1 March 2019 Discharge date: 23 March 2019",
        "Rheumatology clinic letter, 23rd of March 2019",
        "Larch Street Surgery\n\n23 March 2019\n\nDear colleague,",
        "2019-03-23 Phoned about her toe.",
        "Seen in clinic on 23 Mar. 2019 with her son.",
    ],
)
def test_a_dateline_is_found_as_clinics_write_it(header):
    assert own_dates(f"{header}\nHer toe is swollen.", TODAY) == [date(2019, 3, 23)]


@pytest.mark.parametrize(
    "text",
    [
        "Date of birth: 9 March 1958",
        "Birth date: 9 March 1958",
        "Date of birth\n9 March 1958",
        "DOB:\n\n9 March 1958",
        "Next visit date: 9 July 2026",
        "Last clinic visit: 9 March 2020",
        "She had a stroke on 9 March 2020.",
        "Warfarin start date: 9 March 2020",
        "Date: 31/02/2020",
        "Admission date: [**2148-10-1**]",
    ],
)
def test_other_dates_do_not_date_the_note(text):
    assert own_dates(text, TODAY) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Date: 04/03/2020", ["2020-03-04", "2020-04-03"]),
        ("DOB: 25/12/1958\nDate: 04/03/2020", ["2020-03-04"]),
        ("DOB: 12/25/1958\nDate: 04/03/2020", ["2020-04-03"]),
        ("Date: 05/11/2026", ["2026-05-11"]),
    ],
)
def test_day_and_month_are_told_apart_only_where_something_shows_the_order(text, expected):
    assert [str(day) for day in own_dates(text, TODAY)] == expected
