"""The shipped checkpoint and the clause check, together."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from ml.deepenroll.attention import attention_by_visit
from ml.deepenroll.catalogue import Catalogue
from ml.deepenroll.check import check
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import read_criterion
from ml.deepenroll.entailment.network import Verdict
from ml.deepenroll.matcher import trained_matcher
from ml.deepenroll.screening import assessments, explain, screen
from ml.deepenroll.standings import Reason, Standing, Tier
from ml.deepenroll.tiers import rescored
from ml.deepenroll.trial import Trial
from ml.language.notes import read_note
from ml.records import Concept, Days, Fact, Kind, Person, Quantity, Sex, Status, Subject

TODAY = date(2026, 3, 2)


def person(name, **fields):
    return Person(name, **{"sex": Sex.FEMALE, "born": Days.on(date(1980, 5, 5))} | fields)


def fact(patient, name, kind=Kind.CONDITION, days_ago=20, **fields):
    return Fact(patient, Concept(kind, name), start=Days.on(TODAY - timedelta(days_ago)), **fields)


def trial(inclusions=(), exclusions=(), title="A study", **fields):
    sections = (("Inclusion Criteria:", inclusions), ("Exclusion Criteria:", exclusions))
    text = "\n\n".join("\n* ".join((heading, *items)) for heading, items in sections if items)
    return Trial("T", title, text, **fields)


def cohort_with(**conditions):
    facts = [fact(patient, name) for patient, names in conditions.items() for name in names]
    return Cohort([person(patient) for patient in conditions], facts)


def noted(**notes):
    facts = [f for patient, text in notes.items() for f in read_note(text, patient=patient, written=TODAY).facts]
    return Cohort([person(patient) for patient in notes], facts)


def insisting_on(verdict):
    """The trained network, bent so that it always looks at the record and always gives one verdict."""
    matcher = trained_matcher().copy()
    with torch.no_grad():
        matcher.network.criterion_head[-1].bias[verdict] = 1000
        matcher.network.criterion_head[-1].weight[:] = 0
        matcher.network.slot_logits.bias[-1] = -100
    return matcher


def test_the_worst_standing_sets_the_tier_and_scores_follow():
    facts = [fact(name, "Gout") for name in "abd"] + [fact("d", "Cirrhosis")]
    facts += [fact(name, "Hemoglobin", Kind.MEASUREMENT, quantity=Quantity(13, 13, "g/dL")) for name in "acd"]
    cohort = Cohort([person(name) for name in "abcd"], facts)
    screening = screen(trial(["Gout", "Hemoglobin > 10 g/dL"], ["Cirrhosis"], "Treating gout"), cohort, TODAY)
    assert list(screening.tiers) == [Tier.ELIGIBLE, Tier.POSSIBLE, Tier.UNLIKELY, Tier.INELIGIBLE]
    assert list(np.argsort(-screening.scores)) == [0, 1, 2, 3]


def test_nobody_is_eligible_for_a_trial_of_a_condition_by_age_and_silence_alone():
    cohort, criteria = cohort_with(a=["Gout"], b=["Diabetes"]), (["Age 18 years or older"], ["Cirrhosis"])
    of_gout = screen(trial(*criteria, conditions=("Gout with diabetes",)), cohort, TODAY)
    assert list(of_gout.tiers) == [Tier.ELIGIBLE, Tier.POSSIBLE]
    assert set(screen(trial(*criteria, title="A survey"), cohort, TODAY).tiers) == {Tier.ELIGIBLE}


def test_having_what_a_trial_merely_allows_makes_nobody_eligible():
    protocol = trial(["Age 18 years or older", "Patients with asthma are allowed"], conditions=("Gout",))
    assert list(screen(protocol, cohort_with(a=["Gout"], b=["Asthma"]), TODAY).tiers) == [Tier.ELIGIBLE, Tier.POSSIBLE]


def test_having_what_an_unsettled_inclusion_forbids_is_no_credit():
    protocol = trial(["Medically fit and free of troublesome asthma"], title="A study in volunteers")
    screening = screen(protocol, cohort_with(a=["Asthma"]), TODAY)
    assert screening.tiers[0] == Tier.POSSIBLE
    assert screening.signals["inclusions_named"][0] == 0


def test_the_dead_are_ineligible_and_come_last():
    cohort = Cohort([person("a", dead=True), person("b")], [fact("a", "Gout")])
    screening = screen(trial(["Gout"], title="Treating gout"), cohort, TODAY)
    assert screening.tiers[0] == Tier.INELIGIBLE
    assert screening.scores[0] < screening.scores[1]


def test_what_is_asked_at_the_visit_changes_neither_tier_nor_score():
    cohort = cohort_with(a=["Gout"], b=["Asthma"])
    plain = screen(trial(["Gout"]), cohort, TODAY)
    asked = screen(trial(["Gout", "Willing to sign informed consent"], ["Unwilling to attend visits"]), cohort, TODAY)
    assert list(asked.tiers) == list(plain.tiers)
    assert asked.scores == pytest.approx(plain.scores, abs=1e-4)


@pytest.mark.parametrize("limits", [{}, {"minimum_age": "18 Years"}])
def test_without_criteria_nobody_is_eligible_and_the_condition_orders_the_list(limits):
    cohort = cohort_with(a=["Asthma"], b=["Chronic systolic heart failure"], c=[])
    screening = screen(trial(title="A new tablet", conditions=("Heart Failure",), **limits), cohort, TODAY)
    assert set(screening.tiers) == {Tier.POSSIBLE}
    assert screening.scores[1] > 2 * screening.scores[[0, 2]].max()


@pytest.mark.parametrize("unreal", [{"status": Status.ABSENT}, {"subject": Subject.FAMILY}, {"days_ago": -30}])
def test_a_condition_that_is_denied_a_relatives_or_yet_to_come_earns_nothing(unreal):
    cohort = Cohort([person("a"), person("b")], [fact("a", "Gout", **unreal)])
    scores = screen(trial(title="Treating gout"), cohort, TODAY).scores
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)


def test_an_excluded_condition_earns_nothing():
    prevention = trial(exclusions=["Diabetes"], title="Walking to prevent diabetes", conditions=("Diabetes",))
    signals = screen(prevention, cohort_with(a=["Type 2 diabetes mellitus"]), TODAY).signals
    assert signals["has_condition"] == signals["like_illness"] == signals["like_entry"] == 0


def test_a_note_without_a_diagnosis_ranks_by_how_it_presents():
    cohort = noted(
        a="Her hands shake at rest. She moves slowly, with a shuffling gait and rigidity.",
        b="She has a burning feeling on passing urine, with urgency and flank pain.",
    )
    scores = screen(trial(title="Dance classes in Parkinson's disease"), cohort, TODAY).scores
    assert scores[0] > scores[1]


def test_a_man_does_not_outrank_a_woman_for_being_unable_to_be_pregnant():
    cohort = Cohort([person("a"), person("b", sex=Sex.MALE)], [fact(name, "Gout") for name in "ab"])
    scores = screen(trial(["Gout"], ["Pregnant"], "Treating gout"), cohort, TODAY).scores
    assert scores[0] == pytest.approx(scores[1], abs=0.02)


@pytest.mark.parametrize(
    ("verdict", "standing"),
    [(Verdict.ENTAILMENT, Standing.PRESUMED_PASS), (Verdict.CONTRADICTION, Standing.PRESUMED_FAIL)],
)
def test_the_network_only_presumes_and_only_where_words_were_not_understood(verdict, standing):
    criteria = ["Keen allotment gardener", "Gout", "Asthma", "Hemoglobin > 10 g/dL", "Zorbex index above 12"]
    cohort = cohort_with(a=["Gout"])
    screening = screen(trial(criteria), cohort, TODAY, matcher=insisting_on(verdict))
    by_clauses = [check(criterion, cohort, TODAY).standings[0] for criterion in screening.criteria]
    assert list(screening.standings[0]) == [standing, *by_clauses[1:]]
    assert assessments(screening, 0, cohort, TODAY)[0].reason is Reason.MODEL_ONLY


def test_the_network_fails_nobody_on_a_qualifier_that_the_record_leaves_open():
    study, matcher = trial([], ["Uncontrolled hypertension"]), insisting_on(Verdict.CONTRADICTION)
    assert screen(study, cohort_with(a=["Hypertension"]), TODAY, matcher=matcher).standings == Standing.UNKNOWN


def test_other_illnesses_do_not_lower_the_score_of_someone_who_has_the_condition():
    scores = screen(
        trial(title="Treating gout"), cohort_with(a=["Gout"], b=["Gout", "Eczema", "Migraine"]), TODAY
    ).scores
    assert scores[0] == pytest.approx(scores[1])


def test_attention_finds_the_visit_and_is_low_where_nothing_is_relevant():
    facts = [
        fact("a", "Warfarin 5 mg tablet", Kind.MEDICATION, 300),
        fact("a", "Eczema"),
        fact("a", "Migraine", days_ago=90),
    ]
    anticoagulant, cancer = explain(
        trial([], ["Taking an anticoagulant", "Lung cancer"]), Cohort([person("a")], facts), 0, TODAY
    )
    assert anticoagulant.attention > 0.7 > 0.3 > cancer.attention
    assert anticoagulant.attended[0].text.startswith("Warfarin")
    assert anticoagulant.attended[0].day == TODAY - timedelta(300)


def test_attention_finds_the_sentence():
    cohort = noted(a="She works as a baker. She had a stroke last year. Her knees are sore.")
    (explanation,) = explain(trial([], ["History of cerebrovascular accident"]), cohort, 0, TODAY)
    assert explanation.attended[0].text == "She had a stroke last year."


def test_nobody_and_no_facts_can_be_screened():
    assert screen(trial(["Gout"]), Cohort([], []), TODAY).standings.shape == (0, 1)
    assert screen(trial(["Gout"]), Cohort([person("a")], []), TODAY).tiers == Tier.UNLIKELY
    assert explain(trial(), Cohort([person("a")], []), 0, TODAY) == ()


FACTS = st.builds(
    fact,
    st.sampled_from("abcd"),
    st.sampled_from(["Gout", "Asthma", "Cirrhosis", "Tophus of elbow", "Severe asthma", "Hay fever"]),
    days_ago=st.integers(-5, 900),
    status=st.sampled_from(Status),
    certain=st.booleans(),
)


@settings(max_examples=25)
@given(st.lists(FACTS, max_size=14), st.integers(0, 3))
def test_a_patient_alone_gets_what_they_get_in_a_cohort(facts, row):
    study = trial(["Tophaceous or refractory gout"], ["Brittle asthma", "Cirrhosis"], "Treating gout")
    people = [replace(person(name), as_of=TODAY - timedelta(number)) for number, name in enumerate("abcd")]
    together, alone = screen(study, Cohort(people, facts), TODAY), screen(study, Cohort([people[row]], facts), TODAY)
    assert list(alone.standings[0]) == list(together.standings[row])
    assert alone.attention[0] == pytest.approx(together.attention[row], abs=1e-3)
    assert alone.scores[0] == pytest.approx(together.scores[row], abs=1e-3)
    assert 0 <= alone.scores[0] <= 1


def test_corrected_criteria_stand_in_for_the_trials_own():
    study, cohort = trial(["Gout"], ["Asthma"]), cohort_with(a=["Gout", "Asthma"])
    assert screen(study, cohort, TODAY).tiers == Tier.INELIGIBLE
    assert screen(study, cohort, TODAY, criteria=[read_criterion("inclusion", "Gout")]).tiers == Tier.ELIGIBLE


def test_a_score_returns_to_what_it_was_when_an_override_is_undone():
    screening = screen(trial(["Gout"], ["Asthma"]), cohort_with(a=["Gout", "Asthma"], b=["Gout"]), TODAY)
    swapped = screening.tiers[::-1]
    changed = rescored(screening.scores, screening.tiers, swapped)
    assert changed[0] > changed[1]
    assert rescored(changed, swapped, screening.tiers) == pytest.approx(screening.scores, abs=1e-6)


def test_a_period_that_was_read_does_not_silence_the_network_but_an_unread_number_does():
    study = trial(["Zorbex dabbling in the past 6 months", "Zorbex 4 dabbling"])
    screening = screen(study, cohort_with(a=["Gout"]), TODAY, matcher=insisting_on(Verdict.ENTAILMENT))
    assert list(screening.standings[0]) == [Standing.PRESUMED_PASS, Standing.UNKNOWN]


def test_a_first_presentation_suits_a_diagnostic_study_better_than_one_of_relapse():
    titles = ["Ultrasound in the diagnosis of appendicitis", "Antibiotics in recurrent appendicitis", "Yoga for eczema"]
    cohort = noted(a="Her pain began at the navel and moved to the right lower quadrant. There is rebound tenderness.")
    scores = Catalogue([trial(title=title) for title in titles]).screen(cohort, 0, TODAY).scores
    assert scores[0] > scores[1] > scores[2]


def test_a_trial_of_an_acute_illness_favours_whoever_has_just_come_in_with_it():
    cohort = noted(new="She was admitted with gout.", old="She has gout.")
    for title, expected in (("Colchicine in acute gout", [1, 0]), ("Colchicine in gout", [0, 0])):
        assert screen(trial(title=title), cohort, TODAY).signals["is_urgent"].tolist() == expected


def test_each_criterion_shares_one_unit_of_attention_among_the_visits_oldest_first():
    facts = [fact("a", "Eczema"), fact("a", "Gout", days_ago=400), fact("a", "Migraine", days_ago=400)]
    criteria = [read_criterion("inclusion", "Gout"), read_criterion("exclusion", "Eczema")]
    found = attention_by_visit(criteria, Cohort([person("a")], facts), 0, TODAY)
    assert [(visit.text, (TODAY - visit.day).days) for visit in found.visits] == [
        ("Gout; Migraine", 400),
        ("Eczema", 20),
    ]
    assert list(found.weights.argmax(axis=1)) == [0, 1]
    assert found.weights.sum(axis=1) + found.on_patient + found.on_nothing == pytest.approx([1, 1], abs=1e-5)


VARIED = [
    trial(["Tophaceous or refractory gout", "Age 18 to 45 years"], ["Brittle asthma"], "Treating gout"),
    trial(title="A registry of asthma", sex=Sex.MALE),
    trial(),
    trial(
        ["At least two of gout, asthma or cirrhosis", "Willing to give consent"],
        ["Pregnant", "Cirrhosis within 1 year"],
    ),
    trial(["Healthy volunteers", "Hemoglobin > 10 g/dL"], ["Any lung disease except asthma"], "Preventing asthma"),
    trial(["Asthma for at least 6 months", "If female, not pregnant"], ["Gout unless treated with allopurinol"]),
]


@settings(max_examples=12)
@given(st.lists(FACTS, max_size=14), st.integers(0, 3))
def test_a_catalogue_gives_what_screening_each_trial_gives(facts, row):
    cohort = Cohort([person(name) for name in "abcd"], facts)
    prospects = Catalogue(VARIED).screen(cohort, row, TODAY)
    for number, study in enumerate(VARIED):
        screening = screen(study, cohort, TODAY, [row])
        assert list(prospects.standings[number]) == list(screening.standings[0])
        assert prospects.tiers[number] == screening.tiers[0]
        assert prospects.scores[number] == pytest.approx(screening.scores[0], abs=1e-4)


def test_an_empty_catalogue_has_no_prospects():
    assert Catalogue([]).screen(cohort_with(a=["Gout"]), 0, TODAY).scores.shape == (0,)
