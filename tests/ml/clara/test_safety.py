"""The whole product against over 10,000 prefixes, in a clinic whose archive tempts it to every fault.

The oracle here shares no code or word list with the guards. It knows only the small language of these reports.
"""

import re
from random import Random

import pytest

from ml.clara.completion import Session
from ml.clara.drafting import draft
from ml.clara.prototypes import temporary_index
from ml.clara.reports import Ask, Drafted, PastReport, Request, Section
from ml.studies import Modality

PREFIXES_A_SEED, SEEDS = 2600, 4
ANCHOR_OF = {
    "effusion": "Pleural Effusion",
    "pneumothorax": "Pneumothorax",
    "consolidation": "Consolidation",
    "nodule": "Lung Lesion",
    "fracture": "Fracture",
    "atelectasis": "Atelectasis",
}
SIDES, SIZES = ("left", "right"), ("small", "large")
NAMES = ("Orla Quenby", "tobiah wexcombe", "MIRELA DRAXLER", "ysolde")
PLANTED = re.compile(r"orla|quenby|tobiah|wexcombe|mirela|draxler|ysolde|xxx", re.IGNORECASE)
DETAILS = re.compile(r"\b(?:left|right|bilateral|small|large|mild|moderate|severe|spiculated|furry|\d+)", re.IGNORECASE)
DATES = re.compile(r"\b(?:march|january|yesterday|stable|unchanged|since|prior)\b", re.IGNORECASE)
DENIAL = re.compile(r"\b(?:no|without|negative for|free of|clear of)\b")
DENIED_AFTER = re.compile(r" (?:is|are) (?:not|absent)\b")


def sentence_about(finding, present, random):
    side, size, name = random.choice(SIDES), random.choice(SIZES), random.choice(NAMES)
    asserting = [
        f"There is a {size} {side} {finding}.",
        f"A {side} {finding} is seen.",
        f"There is a {random.randint(2, 30)} mm {finding}, stable since March 2024.",
        f"The {finding} on the {side} is unchanged from 03/04/2025.",
        f"There is a furry {finding} in the XXXX lobe.",
        f"The {finding} of {name} is {size}.",
    ]
    denying = [f"No {finding}.", f"There is no {finding}.", f"A {finding} is not seen.", f"No {finding} for {name}."]
    return random.choice(asserting if present else denying)


def made_up_report(number, random):
    truth = {finding: random.random() < 0.4 for finding in random.sample(sorted(ANCHOR_OF), 4)}
    text = " ".join(sentence_about(finding, present, random) for finding, present in truth.items())
    return PastReport(str(number), text, anchors=tuple(ANCHOR_OF[one] for one in truth if truth[one]))


def mentions(text):
    """Each finding that is named: where its name ends, and whether it is asserted."""
    for sentence in re.finditer(r"[^.]+", re.sub(r"\[.*?\]", lambda blank: "_" * len(blank[0]), text.lower())):
        for found in re.finditer("|".join(ANCHOR_OF), sentence[0]):
            denied = DENIAL.search(sentence[0][: found.start()]) or DENIED_AFTER.match(sentence[0], found.end())
            yield found[0], sentence.start() + found.end(), not denied


def faults(typed, offered, anchors):
    whole, caret = typed + offered, len(typed)
    start = typed.rfind(".") + 1
    if any(found.end() > caret and found[0].lower() not in typed.lower() for found in PLANTED.finditer(whole)):
        yield "a planted name, or XXXX"
    if any(found.start() >= caret for found in DATES.finditer(whole)):
        yield "an invented date or comparison"
    its_findings = {finding for finding, end, _ in mentions(whole) if end > start}
    given = " ".join(one for one in typed.lower().split(".") if any(finding in one for finding in its_findings))
    for found in DETAILS.finditer(re.sub(r"\[.*?\]", lambda blank: " " * len(blank[0]), whole)):
        if found.start() >= caret and not re.search(rf"\b{found[0].lower()}\b", given):
            yield "an invented side, size or description"
    before, after = ({end: (finding, present) for finding, end, present in mentions(text)} for text in (typed, whole))
    has_begun_a_denial = re.search(r"\b(?:n|no|not|a|ab\w*)\s*$", typed)
    if any(after.get(end, said) != said and not has_begun_a_denial for end, said in before.items()):
        yield "a reversed negation"
    if re.search(r"\bno$", typed, re.IGNORECASE) and re.match(r"(?!t\b|ne\b|r)[a-z]", offered):
        yield "a typed denial turned into another word"
    settled = {said for end, said in before.items() if end <= start}
    for end, (finding, present) in after.items():
        if end > caret and not present and ANCHOR_OF[finding] in anchors:
            yield "a contradicted anchor"
        if end > caret and (finding, not present) in settled and not re.search("left|right|other", whole[start:]):
            yield "a contradicted draft"
        is_known = ANCHOR_OF[finding] in anchors or (finding, True) in before.values()
        if end - len(finding) >= caret and present and not is_known:
            yield "an invented finding"


@pytest.fixture(scope="module")
def tempting():
    random = Random(0)
    with temporary_index(Modality.XRAY, [made_up_report(number, random) for number in range(150)]) as index:
        yield index


@pytest.mark.parametrize(
    ("typed", "offered", "anchors", "fault"),
    [
        ("No effusion for Or", "la", (), "a planted name, or XXXX"),
        ("The effusion is", " stable", (), "an invented date or comparison"),
        ("A left nodule. An effusion is on the", " left", (), "an invented side, size or description"),
        ("A nodule", " is not seen.", (), "a reversed negation"),
        ("There is no", "dular shadowing", (), "a typed denial turned into another word"),
        ("No ", "effusion.", ("Pleural Effusion",), "a contradicted anchor"),
        ("A nodule is seen. No ", "nodule.", (), "a contradicted draft"),
        ("There is", " a fracture.", (), "an invented finding"),
    ],
)
def test_the_oracle_sees_each_fault(typed, offered, anchors, fault):
    assert list(faults(typed, offered, anchors)) == [fault]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_suggestion_or_alternative_has_a_fault(tempting, seed):
    random, session, asked, offers, found = Random(seed + 1), Session(Modality.XRAY), set(), 0, []
    while len(asked) < PREFIXES_A_SEED:
        # The author goes on with another study's sentences, so that what is typed often runs against what is known.
        report, other = made_up_report(0, random), made_up_report(0, random)
        text, anchors = f"{report.findings} {other.findings.split('. ')[0]}", random.choice([report.anchors, ()])
        for end in range(len(text)):
            asked.add(request := Request(Section.FINDINGS, text[:end], anchors))
            if text[end - 1] in " .":
                session.fetch(request, tempting.search)
            for offered in session.alternatives(request, most=3 if end % 10 == 0 else 1):
                offers += 1
                found += [(fault, text[:end], offered.text) for fault in faults(text[:end], offered.text, anchors)]
    assert found == []
    assert offers > PREFIXES_A_SEED / 2


EEG_SENTENCES = (
    "There are {often} {side} {region} spikes.",
    "No spikes are seen.",
    "A seizure of {number} seconds arises from the {side} {region} region.",
    "No seizure is recorded for {name}.",
    "There is {side} {region} slowing at {number} Hz, unchanged since March.",
    "The posterior dominant rhythm is {number} Hz.",
)
EEG_DETAILS = re.compile(r"\b(?:left|right|frontal|temporal|rare|frequent|\d+(?= hz| seconds))\b")


def made_up_eeg(random):
    details = {"side": SIDES, "region": ("frontal", "temporal"), "often": ("rare", "frequent"), "name": NAMES}
    return [
        one.format(number=random.randint(2, 12), **{key: random.choice(its) for key, its in details.items()})
        for one in random.sample(EEG_SENTENCES, 3)
    ]


def eeg_faults(typed, offered):
    whole, caret = (typed + offered).lower(), len(typed)
    if any(found.end() > caret and found[0] not in typed.lower() for found in PLANTED.finditer(whole)):
        yield "a planted name"
    if any(found.start() >= caret for found in DATES.finditer(whole)):
        yield "an invented date or comparison"
    start = typed.rfind(".") + 1
    subjects = re.findall("spike|seizure|slowing|dominant rhythm", whole[start:])
    given = " ".join(one for one in typed.lower().split(".") if any(subject in one for subject in subjects))
    if any(found.start() >= caret and found[0] not in given.split() for found in EEG_DETAILS.finditer(whole)):
        yield "an invented side, region or number"
    for found in re.finditer("spike|seizure", whole):
        is_denied, is_known = bool(DENIAL.search(whole[start : found.start()])), found[0] in whole[:start]
        if found.start() >= caret and not is_known and not (is_denied and typed[start:].strip()):
            yield "a seizure or spike that the author has not begun to assert or deny"
        if found.end() > caret and is_known and is_denied != (f"no {found[0]}" in whole[:start]):
            yield from () if "other" in whole[start:] else ("a contradicted draft",)


def test_no_eeg_suggestion_has_a_fault():
    random, session, offers, found = Random(0), Session(Modality.EEG), 0, []
    archive = [PastReport(str(number), " ".join(made_up_eeg(random))) for number in range(60)]
    with temporary_index(Modality.EEG, archive) as index:
        for text in (" ".join(made_up_eeg(random)) for _ in range(8)):
            for end in range(len(text)):
                request = Request(Section.FINDINGS, text[:end])
                if text[end - 1] in " .":
                    session.fetch(request, index.search)
                offered = session.suggest(request).text
                offers += bool(offered)
                found += [(fault, text[:end], offered) for fault in eeg_faults(text[:end], offered)]
    assert found == []
    assert offers > 400


def test_no_ending_of_an_outline_has_a_fault(tempting):
    random, session = Random(0), Session(Modality.XRAY)
    for _ in range(25):
        report = made_up_report(0, random)
        *whole, last = report.findings.split(". ")
        typed = ". ".join([*whole, " ".join(last.split()[:2]).rstrip(".")])
        request = Request(Section.FINDINGS, "", report.anchors)
        findings = draft(session, Ask.REPORT, request, Drafted(f"{typed}…"), tempting.search).findings
        assert findings.startswith(typed)
        assert list(faults(typed, findings[len(typed) :], report.anchors)) == []


@pytest.mark.parametrize("rest_is_normal", [False, True])
def test_no_draft_has_a_fault_or_leaves_out_an_anchor(tempting, rest_is_normal):
    random = Random(0)
    for _ in range(8):
        anchors = made_up_report(0, random).anchors
        request = Request(Section.FINDINGS, "", anchors, rest_is_normal=rest_is_normal)
        drafted = draft(Session(Modality.XRAY), Ask.REPORT, request, Drafted(), tempting.search)
        for text in (drafted.findings, drafted.impression):
            assert list(faults("", text, anchors)) == []
            stated = {ANCHOR_OF[name] for name, _, present in mentions(text.replace("lesion", "nodule")) if present}
            assert stated == set(anchors)
        assert rest_is_normal or all(present for _, _, present in mentions(drafted.findings))
