"""The demo's invented patients."""

from datetime import date

from django.conf import settings

from clinic_app.accounts.models import User
from clinic_app.demo.patient_histories import ISSUER, History
from clinic_app.demo.patient_profiles import read_profiles
from clinic_app.patients.formats.outcomes import filed
from clinic_app.patients.importing import store
from ml.records import Fact, Person


def generate(*, today: date, count: int) -> tuple[list[Person], list[Fact]]:
    profiles = read_profiles(settings.FIXTURES_DIR / "demo" / "patients.toml")
    histories = [History(number, profiles, today) for number in range(1, count + 1)]
    return [history.person for history in histories], [fact for history in histories for fact in history.facts]


def fill(*, by: User, today: date, count: int = 2000) -> None:
    people, facts = generate(today=today, count=count)
    store([*people, *filed(facts)], origin=ISSUER, by=by)
