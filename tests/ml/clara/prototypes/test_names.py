import pytest

from ml.clara.prototypes.names import anonymous_sentences
from ml.clara.reports import PastReport
from ml.clara.words import joined


def kept(text, **fields):
    (sentences,) = anonymous_sentences([PastReport("1", text, **fields)], is_known=lambda word: False)
    return " ".join(joined(words) for _, words in sentences)


@pytest.mark.parametrize(
    ("written", "indexed"),
    [
        ("The heart of Orla Quenby is enlarged.", "the heart of _ _ is enlarged."),
        ("Quenby has clear lungs.", "_ has clear lungs."),
        ("Long Quenby has clear lungs.", "_ _ has clear lungs."),
        ("The lungs of Ann Small are clear.", "the lungs of _ _ are clear."),
        ("THE LUNGS OF ORLA QUENBY ARE CLEAR.", "the lungs of _ _ are clear."),
        ("Seen with O'Quenby today. The film of o'quenby is dark.", "seen with _ today. the film of _ is dark."),
        ("Results were discussed with dr quenby.", ""),
        ("The A7731902 of 03/04/2025 shows a 12 mm nodule.", "the # of # shows a # mm nodule."),
        ("The XXXX are intact on this x-XXXX.", "the _ are intact on this _."),
        ("The film of orla quenby is dark.", "the film of _ _ is dark."),
        ("The film was reviewed by quenby.", "the film was reviewed by _."),
        ("The base of quenby's lung is clear.", "the base of _ lung is clear."),
        ("The lungs of Orla van der Berg are clear.", "the lungs of _ _ _ _ are clear."),
        ("The Quenby catheter is kinked.", "the _ catheter is kinked."),
        ("Felicity has clear lungs.", "_ has clear lungs."),
        ("The lungs of 王伟 are clear.", "the lungs of _ are clear."),
        ("The [redacted] is clear.", "the _ is clear."),
        ("The lungs of orla quenby are clear.", "the lungs of _ _ are clear."),
        ("Today quenby is upright.", "today _ is upright."),
        ("Compared with orla quenby, the heart is normal.", "compared with _ _, the heart is normal."),
        (
            "A nodule with zorbic margins abuts the quuxal fissure.",
            "a nodule with zorbic margins abuts the quuxal fissure.",
        ),
        ("There is no evidence of zorblat.", "there is no evidence of zorblat."),
        ("A ninety year old pilot. D/w quenby. See www.example.org/quenby.", ""),
        ("Shadowing in the RLL. NGT in place. No PTX.", "shadowing in the RLL. NGT in place. no PTX."),
        ("1. A PICC and a positive Westermark sign at T4", "a PICC and a positive Westermark sign at T4."),
        (
            "Bronchomalacia is suspected. No other bronchomalacia.",
            "bronchomalacia is suspected. no other bronchomalacia.",
        ),
    ],
)
def test_names_and_numbers_go_and_clinical_words_stay(written, indexed):
    assert kept(written) == indexed


def test_the_patients_own_name_goes_however_it_is_written():
    assert kept("The lungs of orla quenby are clear.", private=("Quenby^Orla",)) == "the lungs of _ _ are clear."
