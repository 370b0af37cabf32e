from contextlib import closing
from random import Random

from whoosh.filedb.filestore import FileStorage

from ml.clara.prototypes.documents import schema
from ml.clara.prototypes.postings import Postings

CHANCES = {"always": 1, "often": 0.6, "seldom": 0.1, "rarely": 0.01, "hardly": 0.005, "never": 0}


def test_the_arrays_match_whooshs_own_reader_after_each_commit(tmp_path):
    random, index = Random(0), FileStorage(str(tmp_path), supports_mmap=False).create_index(schema())
    with closing(Postings(index)) as postings:
        for size in (300, 128, 1, 2, 3, 5, 4, 2, 6, 129):  # A block holds 128, and small segments are merged.
            with index.writer() as writer:
                for key in map(str, random.sample(range(400), size)):
                    words = [word for word, chance in CHANCES.items() if random.random() < chance]
                    writer.update_document(key=key, sentence=words, record=key)
            assert postings.refresh()
            with index.reader() as reader:
                for word in CHANCES:
                    expected = list(reader.postings("sentence", word).all_ids()) if ("sentence", word) in reader else []
                    assert postings.matches("sentence", word).tolist() == expected
                for number, stored in reader.iter_docs():
                    assert postings.record(number) == stored["record"]
                    assert postings.number_of(stored["record"], near=random.randrange(len(postings))) == number
