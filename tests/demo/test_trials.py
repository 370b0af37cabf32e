import pytest
from django.utils import timezone

from clinic_app.demo import patients, trials
from clinic_app.trials.models import Screening
from ml.deepenroll.criteria import read_criteria


@pytest.mark.parametrize("protocol", trials.protocols(), ids=lambda protocol: protocol.id)
def test_each_item_of_a_demo_trial_is_one_criterion_that_is_understood(protocol):
    criteria = read_criteria(protocol)
    assert len(criteria) == protocol.eligibility.count("\n* ")
    assert [criterion.text for criterion in criteria if not (criterion.understood or criterion.ask_at_visit)] == []


@pytest.mark.slow
def test_each_demo_trial_finds_a_few_patients_and_rules_out_most(administrator, coordinator, clinician, api, work):
    patients.fill(by=administrator, today=timezone.localdate(), count=1000)
    trials.fill(by=administrator)
    work()
    screenings = Screening.objects.all()
    assert len(screenings) == 8
    for screening in screenings:
        assert 0 < screening.eligible <= screening.eligible + screening.possible < 100, screening.trial

    first = api(coordinator).get("/api/trials/").data["results"][0]
    assert all(first["news"][what] for what in ("new", "flagged", "unanswered", "enrolled"))
    calendar = api(coordinator).get(f"/api/trials/{first['id']}/calendar/").data["results"]
    assert {"opens", "stale"} <= {event["turn"] for event in calendar}
