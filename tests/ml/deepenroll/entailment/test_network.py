from datetime import date, timedelta
from random import Random

import numpy as np
import pytest
import torch
from torch.nn import functional

from ml.deepenroll import matcher as matching
from ml.deepenroll.cohort import Cohort
from ml.deepenroll.criteria import read_criterion
from ml.deepenroll.entailment import charts as charting
from ml.deepenroll.entailment.charts import TRAITS, Charts
from ml.deepenroll.entailment.links import Pairs
from ml.deepenroll.entailment.premises import Premises
from ml.deepenroll.learning.invention import Inventor
from ml.deepenroll.matcher import trained_matcher
from ml.language.notes import read_note
from ml.records import Concept, Days, Fact, Kind, Person, Quantity

TODAY = date(2026, 3, 2)
TEXTS = ["Gout or asthma", "Stroke within 6 months", "Hemoglobin below 9 g/dL", "Age 40 to 70 years", "Use of warfarin"]
CRITERIA = [read_criterion("exclusion" if number % 2 else "inclusion", text) for number, text in enumerate(TEXTS)]


def plain_embedding(embedding, charts, row):
    """Equations 3 to 5, a visit at a time."""
    visits, zero = {}, torch.zeros(embedding.visit.in_features)
    for number in np.unique(charts.visits[charts.rows == row]):
        codes = {True: [], False: []}
        for entry in np.flatnonzero(charts.visits == number):
            text = charts.texts[entry]
            name = embedding.name(charts.vectors[text]) + embedding.kind.weight[charts.kinds[text]]
            code = functional.relu(name + embedding.traits(torch.tensor(TRAITS[charts.states[entry]])))
            codes[charts.are(Kind.CONDITION)[text]].append(code)
        diagnosis, treatment = (torch.stack(codes[side] or [zero]).mean(dim=0) for side in (True, False))
        visits[number] = embedding.visit(diagnosis + embedding.interaction(diagnosis).sigmoid() * treatment).relu()
    history = embedding.history(torch.stack([*visits.values()] or [zero]).mean(dim=0))
    return visits, functional.relu(embedding.demographics(torch.tensor(charts.demographics[row])) + history)


def plain_verdicts(network, pairs, row):
    """Equations 8 to 15 for one patient, a criterion at a time."""
    charts, prepared, links = pairs.charts, network.prepare(pairs), pairs.links(range(row, row + 1))
    visits, patient = plain_embedding(network.embedding, charts, row)
    compared, attention, seen_by = [], [], {}
    for number, (criterion, query) in enumerate(zip(prepared.criteria, prepared.queries, strict=True)):
        on_patient, on_nothing = network.slot_logits(criterion)
        values, logits = [network.nothing, patient], [on_nothing, on_patient + query @ network.align(patient).relu()]
        for link in (links.criteria == number).nonzero()[:, 0].tolist():
            entry, pair = int(links.entries[link]), int(links.pairs[link])
            state = (
                network.traits(torch.tensor(TRAITS[charts.states[entry]])) + network.places.weight[links.places[link]]
            )
            values.append(
                functional.relu(visits[charts.visits[entry]] + prepared.parts[pair - len(pairs.texts)] + state)
            )
            logits.append(query @ values[-1] + prepared.pair_logits[pair])
            seen_by.setdefault(charts.visits[entry], []).append((logits[-1], criterion))
        weights = torch.stack(logits).softmax(dim=0)
        both = torch.cat((criterion, weights @ torch.stack(values)))
        compared.append(functional.relu(network.compare(both) + network.ages.weight[links.ages[number, 0]]))
        attention.append(1 - weights[0])
    by_visit = []
    for number, aligned in seen_by.items():
        logits, criteria = map(torch.stack, zip(*aligned, strict=True))
        by_visit.append(network.compare(torch.cat((visits[number], logits.softmax(dim=0) @ criteria))).relu())
    first, second = torch.stack(compared).mean(dim=0), torch.stack(by_visit or [0 * patient]).mean(dim=0)
    verdicts = network.criterion_head(torch.stack(compared)).softmax(dim=1)
    merged = torch.cat((first, second, first * second, first - second, 4 * verdicts.sum(dim=0).log1p()))
    return verdicts, network.trial_head(merged).softmax(dim=0), torch.stack(attention)


@torch.no_grad()
def test_sparse_blocks_give_what_the_plain_equations_give(monkeypatch):
    monkeypatch.setattr(matching, "CELLS_PER_BLOCK", {"cpu": 20})
    people, facts = Inventor(TEXTS, TODAY, Random(1)).records(10)
    matcher, cohort = trained_matcher(), Cohort([*people, Person("blank")], facts)
    premises, reading = Premises([CRITERIA], matcher.encoder), matcher.read(cohort, TODAY)
    fast, pairs = matcher.opinion(premises, reading), Pairs(premises, reading.charts, matcher.settings.least_likeness)
    for row in range(len(cohort.people)):
        verdicts, trial, attention = plain_verdicts(matcher.network, pairs, row)
        assert fast.criteria[:, row] == pytest.approx(verdicts.numpy(), abs=1e-3)
        assert fast.trials[0, row] == pytest.approx(trial.numpy(), abs=1e-3)
        assert fast.attention[:, row] == pytest.approx(attention.numpy(), abs=1e-3)


def fact(name, days_ago, kind=Kind.CONDITION, **fields):
    return Fact("a", Concept(kind, name), start=Days.on(TODAY - timedelta(days_ago)), **fields)


def charted(facts):
    return Charts(Cohort([Person("a")], facts), TODAY, trained_matcher().encoder)


def test_a_repeated_code_is_kept_at_its_latest_visit_and_the_future_is_unseen():
    charts = charted([fact("Gout", 300), fact("Gout", 5), fact("Asthma", 40), fact("Stroke", -1)])
    assert [charts.names[text] for text in charts.texts] == ["Asthma", "Gout"]
    assert list(charts.days_ago) == [40, 5]


def test_only_the_latest_sentences_are_read(monkeypatch):
    monkeypatch.setattr(charting, "MAX_SENTENCES", 1)
    notes = [
        read_note(text, patient="a", written=TODAY - timedelta(ago))
        for text, ago in (("She bakes.", 9), ("She rows.", 2))
    ]
    assert charted([fact for note in notes for fact in note.facts]).names == ["She rows."]


@pytest.mark.parametrize(("grams_a_litre", "place"), [(80, 1), (130, 2)])
def test_a_value_meets_its_limit_in_one_unit(grams_a_litre, place):
    charts = charted([fact("Hemoglobin", 3, Kind.MEASUREMENT, quantity=Quantity(grams_a_litre, grams_a_litre, "g/L"))])
    premises = Premises([CRITERIA[2:3]], trained_matcher().encoder)
    assert list(Pairs(premises, charts, least_likeness=1).links(range(1)).places) == [place]
