"""Keys needed to type Open-i's Findings with completion, and how often the network alone can recite a sentence.

python -m benchmarks.typing_saved --data DIR [--split validation] [--limit N] [--without archive anchors] [--films]
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import torch

from clinic_app.reports.training import open_i_reports, with_embeddings
from ml.clara.completion import Session
from ml.clara.draft import Draft, Sentence
from ml.clara.examples import Study, plain_sentences
from ml.clara.model import edit_model
from ml.clara.prediction import Predictor
from ml.clara.prototypes import PrototypeIndex
from ml.clara.reports import Request, Section
from ml.clara.words import GAP
from ml.language.sentences import split_sentences
from ml.studies import Modality

RECITATION_SENTENCES, RECITATION_WORDS = 300, 9


def keys_to_type(text: str, anchors: tuple[str, ...], session: Session, index: PrototypeIndex) -> int:
    """A key takes the suggestion if all of it is right, else its first word if that is, else types a character."""
    done = keys = 0
    while done < len(text):
        request = Request(Section.FINDINGS, text[:done], anchors)
        if query := session.query_for(request):
            session.receive(index.search(query))
        offered = session.suggest(request).text
        first_word = "".join(re.findall(r"^\s*\S+", offered))
        if text.startswith(offered, done):
            done += len(offered) or 1
        else:
            done += len(first_word) if f"{text} ".startswith(f"{first_word} ", done) else 1
        keys += 1
    return keys


def recited(studies: Sequence[Study], training: Sequence[Study], times_seen: int) -> Iterator[bool]:
    """Given the draft and half of a long sentence, does the network, with no index and no guard, write the rest?"""
    counts = Counter(words for report in plain_sentences(training) for words in {words for _, words in report})
    for study, sentences in zip(studies, plain_sentences(studies), strict=True):
        predictor = Predictor(edit_model(Modality.XRAY), ())
        findings = [Sentence(words) for section, words in sentences if section == Section.FINDINGS]
        for number, words in enumerate(sentence.words for sentence in findings):
            if counts[words] == times_seen and len(words) >= RECITATION_WORDS and GAP not in words:
                predictor.read(Draft(Section.FINDINGS, (), tuple(findings[:number]), (), (), ""), study.report.anchors)
                guesses = (
                    (predictor.evidence(words[:place]), words[place]) for place in range(len(words) // 2, len(words))
                )
                yield all(found.words[found.chances.argmax()] == word for found, word in guesses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", default="validation")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--without", nargs="+", choices=["archive", "anchors"], default=[])
    parser.add_argument("--films", action="store_true", help="give the model each film's embedding")
    parser.add_argument("--recitation", action="store_true", help="measure that instead of keys")
    options = parser.parse_args()
    torch.set_num_threads(1)
    training = [Study(report) for report, _ in open_i_reports(options.data, "train")]
    reports = [one for one in open_i_reports(options.data, options.split) if one[0].findings][: options.limit]
    studies = with_embeddings(reports) if options.films else [Study(report) for report, _ in reports]
    if options.recitation:
        for name, some, times_seen in (("one training report", training, 1), ("no training report", studies, 0)):
            results = list(islice(recited(some, training, times_seen), RECITATION_SENTENCES))
            print(f"Sentences in {name}: finished {sum(results)} of {len(results)}.")
        return
    with TemporaryDirectory() as folder, closing(PrototypeIndex(Path(folder), Modality.XRAY)) as index:
        index.add(() if "archive" in options.without else (study.report for study in training))
        typed = []
        for study in studies:
            if text := " ".join(one for one in split_sentences(study.report.findings) if "XXXX" not in one):
                anchors = () if "anchors" in options.without else study.report.anchors
                session = Session(Modality.XRAY, embedding=study.embedding)
                typed.append((keys_to_type(text, anchors, session, index), len(text)))
    keys, characters = map(mean, zip(*typed, strict=True))
    print(f"{len(typed)} reports: {keys:.1f} keys for {characters:.0f} characters, {1 - keys / characters:.0%} saved.")


if __name__ == "__main__":
    main()
