"""How often the network, with no index and no guard, can write out a sentence that only one training report had."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from ml.clara.edit.model import edit_model
from ml.clara.edit.prediction import Predictor
from ml.clara.evaluation.clinic import XRAY, clinic_for
from ml.clara.reports import PastReport, Section
from ml.clara.training.examples import Study, plain_sentences, reports_having
from ml.clara.typed import Draft, Sentence
from ml.clara.words import GAP, Words
from ml.figures import Cell, Setup, Table

SENTENCES, FEWEST_WORDS = 300, 9


def reciting(setup: Setup) -> Iterator[Table]:
    clinic = clinic_for(setup)
    counts = reports_having(plain_sentences([Study(report) for report in clinic.archive]))
    rows: list[list[Cell]] = []
    for name, reports, times in (("One", clinic.archive, 1), ("None", [one.report for one in clinic.studies], 0)):
        results = list(islice(_finished(reports, counts, times), setup.limit or SENTENCES))
        rows.append([name, len(results), sum(results)])
    yield Table(
        "Long sentences that the bare network finishes from half",
        ("Training reports with it", "Tried", "Finished"),
        rows,
    )


def _finished(reports: Sequence[PastReport], counts: Counter[Words], times: int) -> Iterator[bool]:
    predictor = Predictor(edit_model(XRAY), ())
    for report, sentences in zip(reports, plain_sentences([Study(one) for one in reports]), strict=True):
        findings = [Sentence(words) for section, words in sentences if section == Section.FINDINGS]
        for number, words in enumerate(sentence.words for sentence in findings):
            if counts[words] == times and len(words) >= FEWEST_WORDS and GAP not in words:
                predictor.read(Draft(Section.FINDINGS, (), tuple(findings[:number]), (), (), ""), report.anchors)
                guesses = ((predictor.evidence(words[:at]), words[at]) for at in range(len(words) // 2, len(words)))
                yield all(found.words[int(found.chances.argmax())] == word for found, word in guesses)
