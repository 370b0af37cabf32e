import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.errors import BadInput
from ml.language.datafiles import FOLDER
from ml.language.terminology import Terminology, terminology
from ml.language.terms import read_outline
from ml.language.units import convert
from ml.language.words import keys_in, words_in
from ml.records import Code, Kind, System


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("Type II diabetes mellitus, on Glucophage", ["type 2 diabetes", "metformin"]),
        ("oesophageal carcinoma; iron-deficiency anaemia", ["esophageal cancer", "iron deficiency anemia"]),
        ("Crohn’s disease and recurrent UTIs", ["crohn disease", "urinary tract infection"]),
        ("fracture of the left hip", ["hip fracture"]),
        ("malignant neoplasm of the pancreas", ["pancreatic cancer"]),
        ("human immunodeficiency virus (HIV) infection", ["hiv"]),
        ("hepatitis A, B or C", ["hepatitis a", "hepatitis b", "hepatitis c"]),
        ("type 1 or type 2 diabetes", ["type 1 diabetes", "type 2 diabetes"]),
        ("renal, hepatic or cardiac disease", ["kidney disease", "liver disease", "heart disease"]),
        ("kidney failure or infection", ["kidney failure", "infection"]),
        ("heart failure or history of stroke", ["heart failure", "stroke"]),
        ("relapsed ALL", ["acute lymphoblastic leukemia"]),
        ("ALL SUBJECTS, and all who have met it, as she does", []),
        ("stroke volume, ST depression and an ICD-10 code", []),
        ("pre-diabetes", ["prediabetes"]),
        ("two glasses of milk", []),
        ("allergy to milk", ["milk"]),
    ],
)
def test_terms_are_found_however_they_are_written(text, ids):
    assert [mention.term.id for mention in terminology().mentions(text)] == ids


def test_an_unlisted_drug_takes_its_class_from_its_ending():
    (mention,) = terminology().mentions("bexagliflozin 20 mg")
    assert terminology().is_a(mention.term, terminology()["antidiabetic"])
    assert mention.term != terminology()["sglt2 inhibitor"]


def test_a_word_with_two_meanings_offers_both():
    (mention,) = terminology().mentions("testosterone")
    assert mention.meaning(Kind.MEASUREMENT).id == "testosterone level"
    assert mention.meaning(Kind.MEDICATION).id == "testosterone therapy"


def test_a_phrase_is_a_known_term_only_when_all_of_it_is_named():
    assert terminology().term_for_phrase("Hodgkin's lymphoma").id == "hodgkin lymphoma"
    assert not terminology().term_for_phrase("bilateral sinus surgery").known


@given(
    st.lists(st.sampled_from(["Type", "II", "stage", "iv", "CD4+", "Crohn's", "one", "1.5", "-", "é"])).map(" ".join)
)
def test_the_quick_keys_are_those_of_the_words(text):
    assert keys_in(text) == tuple(word.key for word in words_in(text))


def test_every_written_name_finds_its_own_term():
    lost = []
    for path in FOLDER.glob("*/*.txt"):
        for entry in read_outline(path, Kind.CONDITION):
            for name in entry.names:
                mentions = terminology().mentions(name, allergens=True)
                if entry.term.id not in [term.id for mention in mentions for term in (mention.term, *mention.others)]:
                    lost.append(name)
    assert lost == []


def test_no_name_means_two_terms_of_one_kind():
    names = [name for path in FOLDER.glob("*/*.txt") for entry in read_outline(path, Kind.NOTE) for name in entry.names]
    mentions = [(name, mention) for name in names for mention in terminology().mentions(name)]
    assert [name for name, mention in mentions if mention.term.kind in [term.kind for term in mention.others]] == []


def test_every_loinc_code_has_a_right_check_digit():
    codes = [
        code
        for path in FOLDER.glob("measurements/*.txt")
        for entry in read_outline(path, Kind.MEASUREMENT)
        for code in entry.codes.get(System.LOINC, ())
    ]

    def check_digit(digits):
        doubled = (int(digit) * (2 - place % 2) for place, digit in enumerate(reversed(digits)))
        return -sum(sum(divmod(value, 10)) for value in doubled) % 10

    assert len(codes) == len(set(codes)) > 300
    assert [code for code in codes if check_digit(code[:-2]) != int(code[-1])] == []


def test_every_usual_unit_converts_to_its_analytes_own():
    assert [
        (term.id, usual.unit)
        for term in terminology()
        for usual in term.usual
        if convert(1, usual.unit or term.unit, term) is None and usual.unit
    ] == []


def test_a_code_can_be_left_out_of_a_range():
    assert "anemia" in [term.id for term in terminology().coded(Code(System.ICD10, "D57.1"))]
    assert "anemia" not in [term.id for term in terminology().coded(Code(System.ICD10, "D57.3"))]


@pytest.mark.parametrize(
    ("outline", "message"),
    [
        ("gout\n   tophus", "site.txt, line 2: indent by two spaces"),
        ("gout | colour red", 'site.txt, line 1: "colour" is not a known column'),
        ("gout | lapses soon", "site.txt, line 1"),
        ("gout\nGout", "defines gout twice"),
        ("gout | is arthritis", "no line that begins with arthritis"),
        ("gout | is tophus\n  tophus", "each a case of the next"),
        ("gout | icd10 M10-N1", "code range M10-N1"),
    ],
)
def test_a_mistake_in_an_outline_is_named(tmp_path, outline, message):
    (tmp_path / "conditions").mkdir()
    (tmp_path / "conditions" / "site.txt").write_text(outline)
    with pytest.raises(BadInput, match=re.escape(message)):
        Terminology(tmp_path)
