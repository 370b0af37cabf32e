"""Read a study's anchors from its report, to train a classifier on."""

from typing import NamedTuple

from ml.clara.anchors import anchors_read, named_anchors
from ml.clara.drafting.impression import is_notable
from ml.clara.guards.claims import abnormal_findings, claims, normal_anchor
from ml.clara.reports import PastReport
from ml.clara.typed import sentences_of
from ml.studies import ANCHORS, Modality


class Labels(NamedTuple):
    """Any anchor in neither set is taken to be absent."""

    stated: frozenset[str]
    doubted: frozenset[str]


def labels_of(modality: Modality, report: PastReport) -> Labels:
    """Silence denies an abnormality, but not a normal feature such as drowsiness."""
    sentences = [sentence.words for _, text in report.sections() for sentence in sentences_of(text)]
    made = [claim for words in sentences for claim in claims(modality, words)]
    abnormal, normal = set(abnormal_findings(modality)), normal_anchor(modality)
    stated = {*named_anchors(modality, report.anchors), *anchors_read(modality, sentences)}
    asserted, denied = ({claim.finding for claim in made if claim.present == it} for it in (True, False))
    doubted = asserted | (set(ANCHORS[modality]) - abnormal - denied - {normal})
    if abnormal.isdisjoint(stated | asserted):
        conclusion = [sentence.words for sentence in sentences_of(report.impression)] or sentences
        is_normal = denied >= abnormal or (denied and not any(is_notable(modality, words) for words in conclusion))
        (stated if is_normal else doubted).add(normal)
    return Labels(frozenset(stated), frozenset(doubted.intersection(ANCHORS[modality]) - stated))
