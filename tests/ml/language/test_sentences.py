import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml.language.sentences import LONGEST_SENTENCE, sentence_spans, split_sentences


@pytest.mark.parametrize(
    "marked",
    [
        "Urine grew E. coli.| Dr. Okafor started cefalexin.",
        "Atelectasis vs. pneumonia.| Bilirubin is 1.5 x ULN.",
        "She has hepatitis B.| She takes entecavir.",
        "He has MS.| He walks with a stick.",
        "A 45 y.o. man takes 5 mg p.o. daily.| No side effects.",
        "1. Small effusion.| 2. No pneumothorax.",
        "The lungs are clear.|The heart is normal.",
        "Problems:|\nasthma|\ngout",
        "There is a small and possibly loculated collection at the left\nlung base.| No fracture.",
        "Denies fever,\nchills or\nsweats.",
        "Any pain?| None (she says).| Good.",
        "Cough|\r\n\r\nwheeze",
    ],
)
def test_sentences_end_where_the_writer_meant(marked):
    assert split_sentences(marked.replace("|", "")) == [part.strip() for part in marked.split("|")]


@settings(derandomize=True, max_examples=150)
@given(st.text("aB1. \n?:-\r", max_size=80))
def test_sentences_hold_everything_but_white_space_in_order(text):
    spans = sentence_spans(text)
    assert "".join("".join(text[start:end].split()) for start, end in spans) == "".join(text.split())
    assert all(start < end for start, end in spans)


@pytest.mark.parametrize("text", ["word " * 2_000, "x" * 5_000])
def test_text_without_punctuation_is_cut_into_bounded_pieces(text):
    pieces = split_sentences(text)
    assert max(map(len, pieces)) <= LONGEST_SENTENCE
    assert "".join(pieces).replace(" ", "") == text.replace(" ", "")
