"""Turn reports into what the edit network learns from: each word, beside the prototype it would have had."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

import numpy as np

from ml.clara.candidates import NO_PROTOTYPE
from ml.clara.edit.shapes import PROTOTYPE_WORDS, alignment
from ml.clara.edit.vocabulary import Vocabulary, mark
from ml.clara.prototypes.names import anonymous_sentences
from ml.clara.reports import PastReport, Section, Sentences
from ml.clara.words import GAP, Words


@dataclass(frozen=True)
class Study:
    """A report and the embedding of its film or recording, which may be empty."""

    report: PastReport
    embedding: tuple[float, ...] = ()


@dataclass(frozen=True)
class Example:
    """Position i reads `words[i]` and predicts `words[i + 1]`. The arrays are [positions, PROTOTYPE_WORDS]."""

    study: Study
    words: list[int]
    prototypes: list[tuple[int, ...]]
    alignments: np.ndarray
    copies: np.ndarray


def plain_sentences(studies: Sequence[Study]) -> list[Sentences]:
    reports = anonymous_sentences((study.report for study in studies), is_known=lambda word: False)
    return [[(section, tuple(map(str.lower, words))) for section, words in sentences] for sentences in reports]


def reports_having(reports: Sequence[Sentences]) -> Counter[Words]:
    return Counter(words for report in reports for words in {words for _, words in report})


class Archive:
    """Stands in for the index, which is too slow to ask once a word and cannot leave a report out."""

    def __init__(self, reports: Sequence[Sentences]) -> None:
        counts: defaultdict[object, Counter[Words]] = defaultdict(Counter)
        for sentences in reports:
            for context, sentence in _uses(sentences):
                counts[context][sentence] += 1
        self._commonest = {context: counter.most_common(3) for context, counter in counts.items()}

    def examples(
        self, studies: Sequence[Study], reports: Sequence[Sentences], vocabulary: Vocabulary, *, indexed: bool
    ) -> list[Example]:
        """`indexed` says that the archive holds these reports, so that each one's own sentences must not count."""
        return [
            _encoded(study, self._stream(sentences, _uses(sentences) if indexed else set()), vocabulary)
            for study, sentences in zip(studies, reports, strict=True)
            if sentences
        ]

    def _stream(self, sentences: Sentences, own: set[tuple[object, Words]]) -> list[tuple[str, Words, Words]]:
        """Each word, its prototype, and the words before it in its sentence."""
        stream: list[tuple[str, Words, Words]] = []
        # A section ends where a sentence could have begun. Were that the only place with no prototype, it would show.
        unused = NO_PROTOTYPE
        for section, group in groupby(_with_previous(sentences), itemgetter(0)):
            stream.append((mark(section), unused, ()))
            for _, previous, sentence in group:
                for place, word in enumerate(sentence):
                    contexts = _contexts(section, previous, sentence[:place])
                    stream.append((word, self._prototype(contexts, own), sentence[:place]))
            unused = self._prototype(_contexts(section, sentence, ()), own)
        stream.append((mark(Section.FINDINGS), unused, ()))
        return stream

    def _prototype(self, contexts: list[object], own: set[tuple[object, Words]]) -> Words:
        for context in contexts:
            others = [(count - ((context, one) in own), one) for one, count in self._commonest.get(context, ())]
            if others and (best := max(others))[0]:
                return best[1]
        return NO_PROTOTYPE


def _encoded(study: Study, stream: list[tuple[str, Words, Words]], vocabulary: Vocabulary) -> Example:
    alignments = np.full((len(stream) - 1, PROTOTYPE_WORDS), -1, np.int8)
    copies = np.zeros(alignments.shape, bool)
    prototypes = []
    for row, (word, prototype, typed) in enumerate(stream[1:]):
        shown = prototype[:PROTOTYPE_WORDS]
        alignments[row, : len(shown)] = alignment(shown, typed)
        copies[row, : len(shown)] = [word == other != GAP for other in shown]
        prototypes.append(tuple(vocabulary.encode(shown)))
    return Example(study, vocabulary.encode(word for word, _, _ in stream), prototypes, alignments, copies)


def _with_previous(sentences: Sentences) -> Iterator[tuple[Section, Words, Words]]:
    previous: Words = ()
    for section, sentence in sentences:
        yield section, previous, sentence
        previous = sentence


def _contexts(section: Section, previous: Words, typed: Words) -> list[object]:
    """From the most telling to the least, as `best_prototype` ranks them."""
    return [(section, previous, typed), (section, typed), *([typed[-2:], typed[-1]] if typed else [])]


def _uses(sentences: Sentences) -> set[tuple[object, Words]]:
    return {
        (context, sentence)
        for section, previous, sentence in _with_previous(sentences)
        for place in range(len(sentence))
        for context in _contexts(section, previous, sentence[:place])
    }
