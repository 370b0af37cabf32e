from dataclasses import replace
from datetime import date, timedelta

import pytest
from django.utils import timezone

from clinic_app.accounts.models import User
from clinic_app.patients.formats.outcomes import filed
from clinic_app.patients.importing import store
from clinic_app.patients.models import Patient
from clinic_app.trials import actions
from clinic_app.trials.results import results_of
from ml.deepenroll.trial import Trial as Protocol
from ml.records import Code, Concept, Days, Fact, Kind, Person, Quantity, Sex, System

CRITERIA = """Inclusion criteria:
- Type 2 diabetes
- HbA1c above 7.5%
- Able to give written informed consent

Exclusion criteria:
- Stroke within the last 6 months"""
DIABETES = Concept(Kind.CONDITION, "Type 2 diabetes mellitus", (Code(System.ICD10, "E11.9"),))
HBA1C = Concept(Kind.MEASUREMENT, "Hemoglobin A1c", (Code(System.LOINC, "4548-4"),))


@pytest.fixture
def record(coordinator):
    """`record("Ann Lee", hba1c=8.2)` adds or corrects a patient, and returns them."""

    def put(name, *, diabetes=True, hba1c=None, days_ago=20, dead=False, facts=()):
        born, lately = Days.on(date(1961, 4, 9)), Days.on(timezone.localdate() - timedelta(days=days_ago))
        items = [Person(name, name, Sex.FEMALE, born, dead=dead, identifiers=(("", name),)), *facts]
        if diabetes:
            items.append(Fact(name, DIABETES, start=Days.on(date(2015, 1, 5)), source="Condition/1"))
        if hba1c:
            items.append(Fact(name, HBA1C, start=lately, quantity=Quantity(hba1c, hba1c, "%"), source="Observation/1"))
        store([items[0], *filed(items[1:])], origin="", by=coordinator)
        return Patient.objects.get(name=name)

    return put


@pytest.fixture
def add_trial(coordinator):
    def add(identifier="SITE-1", eligibility=CRITERIA, title="Sugar study"):
        protocol = Protocol(identifier, title, eligibility, conditions=("Type 2 diabetes",))
        return actions.add_trial(protocol=protocol, by=coordinator)

    return add


@pytest.fixture
def cast(record):
    """A patient in each tier, entered worst first, and one who would fit but has died."""
    return {
        "ineligible": record("Ines Low", hba1c=6.1),
        "unlikely": record("Una None", diabetes=False, hba1c=8.0),
        "possible": record("Pia Untested"),
        "eligible": record("Elke High", hba1c=8.2),
        "dead": record("Dora Late", hba1c=9.0, dead=True),
    }


@pytest.fixture
def trial(add_trial, cast, work):
    """Screened against the cast."""
    trial = add_trial()
    work()
    return trial


@pytest.fixture
def pages(client, coordinator):
    client.force_login(coordinator)
    return client


@pytest.fixture
def rest(api, coordinator):
    return api(coordinator)


@pytest.fixture
def outsider(db):
    """A coordinator who is on no team."""
    return User.objects.create(username="otto", name="Otto Berg", role="coordinator")


@pytest.fixture
def ids(trial):
    """The trial's criteria by code, as first read."""
    return {column.code: column.id for column in results_of(trial).columns}


@pytest.fixture
def amend(coordinator, work):
    """`amend(trial, "7.5", "8")` rewords a trial, and screens it."""

    def reword(trial, old, new):
        trial.refresh_from_db()
        protocol = trial.current.protocol()
        amended = replace(protocol, eligibility=protocol.eligibility.replace(old, new))
        actions.edit_trial(trial=trial, protocol=amended, from_version=None, by=coordinator)
        work()

    return reword


@pytest.fixture
def listed(rest):
    """`listed(trial, list="call")` gives the names and tiers that the API lists."""

    def names(trial, **query):
        return [
            (row["name"], row["tier"]) for row in rest.get(f"/api/trials/{trial.pk}/matches/", query).data["results"]
        ]

    return names
