import pytest

from ml.clara.datafiles import listed, rules, spelled_out
from ml.clara.edit import phrasebook
from ml.clara.edit.model import edit_model
from ml.clara.prototypes.names import spellings
from ml.clara.words import plain, words_of, written_words
from ml.studies import Modality


@pytest.mark.parametrize("modality", Modality)
@pytest.mark.parametrize("before", [(), ("there",), ("there", "is"), ("zorbic", "the"), ("the", "zorbic")])
def test_the_next_words_chances_sum_to_one(modality, before):
    assert edit_model(modality).phrasebook.chances(before).sum() == pytest.approx(1, abs=1e-4)


def test_it_has_the_runs_of_a_line_spelled_out_and_no_others(monkeypatch):
    line = "{A|The very} {tall|short|} tree {fell|was cut} down."
    monkeypatch.setattr(phrasebook, "_lines", lambda modality: [line])
    book = phrasebook.Phrasebook(Modality.XRAY, ())
    sentences = [("", "", *words_of(text)) for text in spelled_out(line)]
    runs = {words[at : at + 3] for words in sentences for at in range(len(words) - 2)}
    known = sorted({word for words in sentences for word in words})
    assert {(a, b, c) for a in known for b in known for c in known if book.has_run((a, b, c))} == runs


@pytest.mark.parametrize("modality", Modality)
def test_each_abbreviation_and_eponym_has_its_spelling(modality):
    table = rules(f"{modality}_phrases")
    text = " ".join([table["phrases"], table["words"], *table["choices"].values()]).replace("|", " ")
    abbreviations = {word for word in written_words(text) if word[1:] != word[1:].lower()}
    eponyms = {word for word in listed(f"{modality}_phrases", "words") if word.istitle()}
    assert {word for word in abbreviations | eponyms if spellings().get(plain(word), word.lower()).islower()} == set()
