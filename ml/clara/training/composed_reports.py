"""Reports composed from the starter sentences, for training where there are no real ones."""

from collections.abc import Sequence
from random import Random

from ml.clara.anchors import anchor_claims
from ml.clara.guards.claims import abnormal_findings, claims, normal_anchor
from ml.clara.reports import PastReport, Section
from ml.clara.starters import topics
from ml.clara.words import words_of
from ml.studies import ANCHORS, Modality


def random_anchors(modality: Modality, random: Random) -> tuple[str, ...]:
    abnormal = [anchor for anchor in ANCHORS[modality] if anchor in abnormal_findings(modality)]
    states = [anchor for anchor in ANCHORS[modality] if anchor not in (*abnormal, normal_anchor(modality))]
    chosen = random.sample(abnormal, random.choice((0, 1, 1, 2))) or [normal_anchor(modality)]
    return (*chosen, *(state for state in states if random.random() < 0.35))


def compose(modality: Modality, anchors: Sequence[str], random: Random) -> PastReport:
    """A report that states these anchors and contradicts neither them nor itself."""
    held = anchor_claims(modality, tuple(anchors))
    present = {claim.finding for claim in held if claim.present}
    written: dict[Section, list[str]] = {section: [] for section in Section}
    for section, sentences in written.items():
        for topic in topics(modality):
            if topic.anchor not in anchors if topic.anchor else random.random() > topic.share:
                continue
            choices = [starter for starter in topic.starters if starter.section == section]
            count = random.choice((1, 1, 2)) if choices else 0
            for starter in (
                random.choices(choices, [choice.weight**0.7 for choice in choices], k=count) if count else ()
            ):
                made = claims(modality, words_of(starter.text))
                unasked = any(c.present and c.finding in ANCHORS[modality] and c.finding not in present for c in made)
                clashes = any(claim.contradicts(other) for claim in made for other in held)
                if starter.text not in sentences and not clashes and (topic.anchor or not unasked):
                    sentences.append(starter.text)
                    held += made
    findings, impression = (" ".join(sentences) for sentences in written.values())
    return PastReport(f"composed-{random.getrandbits(64):x}", findings, impression, tuple(anchors), modality=modality)
