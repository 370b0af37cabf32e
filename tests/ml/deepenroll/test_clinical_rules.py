from ml.datafiles import read_rules
from ml.language.terminology import terminology

CLINICAL, QUALIFIERS = (read_rules("ml.deepenroll", name) for name in ("clinical", "qualifiers"))
NAMING_TERMS = """
events lifelong often_passing soon_begun never_sure may_mean_ever routine_in_hospital seldom_recorded recurring severe
minor never_minor may_not_be_meant seen_on_studies not_healthy doubtfully_healthy usually_systemic unabsorbed
defined_by_a_value presumed_at_age possible_at_age rivals shown_by shown_by_a_value dosed_as stages abnormal_in
arterial_only feared_when_low shows_its_need implied_values opposites weak_rivals undone_by feared_when_high
invasive_studies complications
"""
NAMING_MORE = ("rivals", "dosed_as", "abnormal_in", "implied_values", "treated_with", "undone_by", "may_not_be_meant")


def test_every_term_that_a_rule_names_is_in_the_terminology():
    named = {name for key in NAMING_TERMS.split() for name in CLINICAL[key]} | set(CLINICAL["shown_by"].values())
    named |= {name for key in NAMING_MORE for names in CLINICAL[key].values() for name in names}
    named |= {name for group in CLINICAL["one_of_each"] for name in group} | set(CLINICAL["opposites"].values())
    named |= {rule["value"] for rules in CLINICAL["shown_by_a_value"].values() for rule in rules.values()}
    named |= {name for rule in CLINICAL["changeable"] for name in rule["tests"]}
    named |= {name for entry in QUALIFIERS.values() for key in ("terms", "beside") for name in entry.get(key, ())}
    assert sorted(name for name in named if name not in terminology()) == []
