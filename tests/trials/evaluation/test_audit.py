from collections import Counter
from datetime import date

from clinic_app.trials.evaluation import audit
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.standings import Standing
from ml.deepenroll.trial import Trial
from ml.records import Concept, Days, Fact, Kind, Person, Sex


def test_a_sample_is_repeatable_leaves_out_age_and_sex_and_takes_few_from_one_criterion():
    people = [Person(str(number), sex=Sex.MALE, born=Days.on(date(1950, 1, 1))) for number in range(30)]
    cohort = Cohort(people, [Fact(person.id, Concept(Kind.CONDITION, "Gout")) for person in people])
    text = "Inclusion Criteria:\n* Age under 40\n* Postmenopausal\nExclusion Criteria:\n* Gout"
    drawn, again = (audit.sample([Trial("T", "", text)], cohort, Standing.FAILS, 200) for _ in range(2))
    assert Counter(criterion.text for _, criterion, _, _ in drawn) == {"Gout": audit.MOST_FOR_A_CRITERION}
    assert drawn == again


def test_each_round_has_trials_of_its_own(public_data):
    first, second = (audit.varied_trials(public_data / "trials" / "registry.jsonl.gz", number) for number in (1, 2))
    assert len({trial.id for trial in first + second}) == 2 * audit.TRIALS
