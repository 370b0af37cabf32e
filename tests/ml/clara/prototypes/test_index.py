import gc
import pickle
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from random import Random

import pytest

from ml.clara import prototypes
from ml.clara.candidates import Query, Source
from ml.clara.prototypes import IndexUnavailable, PrototypeIndex
from ml.clara.reports import PastReport, Section
from ml.clara.words import fingerprint, words_of
from ml.studies import Modality

AZYGOS, RIBS, STOMACH = "An azygos fissure is present.", "An extra rib is present.", "An air bubble marks the stomach."


def found(index, typed="An", **fields):
    candidates = index.search(Query(Section.FINDINGS, words_of(typed), **fields))
    return {prototype.words: prototype for prototype in candidates.prototypes}


def test_a_sentence_is_indexed_once_and_weighted_by_frequency_and_author(index):
    index.add([PastReport("1", AZYGOS, author="ann"), PastReport("2", AZYGOS.upper(), author="bo")])
    own, other = (found(index, author=author)[words_of(AZYGOS)] for author in ("ann", "cy"))
    assert (own.source, other.source, other.frequency) == (Source.OWN, Source.COLLEAGUE, 2)
    assert own.frequency > other.frequency


def test_adding_a_report_again_changes_nothing(index):
    assert [index.add([PastReport("1", AZYGOS)]) for _ in range(2)] == [1, 0]
    assert found(index)[words_of(AZYGOS)].frequency == 1


def test_counts_match_a_recount_after_any_adding_replacing_and_removing(index):
    random, current = Random(0), {}
    for _ in range(20):
        report_id, sentences = random.choice("abc"), random.sample([AZYGOS, RIBS, STOMACH], random.randint(0, 3))
        current[report_id] = sentences
        index.add([PastReport(report_id, " ".join(sorted(sentences)))])
        counts = {words: one.frequency for words, one in found(index).items() if one.source != Source.STARTER}
        in_use = [sentence for sentences in current.values() for sentence in sentences]
        assert counts == {words_of(sentence): in_use.count(sentence) for sentence in in_use}


def test_anchors_and_free_words_bring_their_sentences(index):
    index.add([PastReport("1", AZYGOS)])
    anchored = {words for words, one in found(index, "", anchors=("azygos", "Fracture")).items() if one.relevance}
    assert words_of(AZYGOS) in anchored
    assert words_of("There is a rib fracture.") in anchored
    assert words_of("No displaced rib fracture is seen.") not in anchored


def test_reports_like_the_draft_say_what_follows(index):
    index.add([PastReport("1", f"{AZYGOS} {RIBS} {STOMACH}")])
    candidates = found(index, "", previous=(fingerprint(words_of(AZYGOS)),))
    assert candidates[words_of(RIBS)].follows > candidates[words_of(STOMACH)].follows
    assert candidates[words_of(STOMACH)].kinship > 0


def test_another_process_searches_and_sees_each_commit(index):
    query = Query(Section.FINDINGS, ("an", "azy"))
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        before = pool.submit(prototypes.search, index.folder.parent, Modality.XRAY, query).result()
        index.add([PastReport("1", AZYGOS)])
        after = pool.submit(prototypes.search, index.folder.parent, Modality.XRAY, query).result()
    assert ("azygos" in before.words, "azygos" in after.words) == (False, True)
    assert pickle.loads(pickle.dumps(after)) == index.search(query)


def test_an_open_index_follows_merges_and_a_rebuild_by_another_writer(index):
    with closing(PrototypeIndex(index.folder.parent, Modality.XRAY)) as writer:
        for number in range(1, 8):  # Enough for Whoosh to merge segments.
            writer.add([PastReport(str(number), AZYGOS)])
            assert found(index)[words_of(AZYGOS)].frequency == number
        writer.rebuild([PastReport("1", RIBS)])
    assert (words_of(AZYGOS) in found(index), words_of(RIBS) in found(index)) == (False, True)


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # Whoosh leaves open a file that it cannot read.
@pytest.mark.parametrize("pattern", ["*.toc", "*.seg"])
@pytest.mark.parametrize("left", [None, 0, 100])
def test_a_damaged_index_says_so_and_a_rebuild_mends_it(index, pattern, left):
    for file in index.folder.glob(pattern):
        file.unlink() if left is None else file.write_bytes(file.read_bytes()[:left])
    assert index.needs_rebuild()
    with pytest.raises(IndexUnavailable):
        index.add([PastReport("1", AZYGOS)])
    index.rebuild([PastReport("1", AZYGOS)])
    assert words_of(AZYGOS) in found(index)
    gc.collect()


def test_a_rebuild_that_was_cut_short_is_not_taken_for_a_whole_index(index):
    def failing():
        yield PastReport("1", AZYGOS)
        raise ConnectionError

    with pytest.raises(ConnectionError):
        index.rebuild(failing())
    assert index.needs_rebuild()


def test_a_missing_index_or_one_of_another_schema_needs_rebuilding(index, tmp_path, monkeypatch):
    assert PrototypeIndex(tmp_path / "nowhere", Modality.XRAY).needs_rebuild()
    monkeypatch.setattr(prototypes.index, "INDEX_NAME", "prototypes0")
    assert index.needs_rebuild()


def test_no_name_reaches_the_index(index):
    index.add([PastReport("1", "An enlarged heart is seen in Orla Quenby, film 7731902.")])
    assert words_of("An enlarged heart is seen in _ _, film #.") in found(index)
