import json

import pytest

from clinic_app.files.sources import Skipped, unpacked
from clinic_app.reports.formats import read_archive
from ml.studies import Modality

FINDINGS, IMPRESSION = "The heart is large, and the hila are normal.", "Large heart."
ROW = {"Findings": FINDINGS, "impression": IMPRESSION}
XML = f"""<?xml version="1.0" encoding="utf-8"?>
<eCitation><uId id="R1"/><MedlineCitation><Article><Abstract>
<AbstractText Label="COMPARISON">None.</AbstractText><AbstractText Label="INDICATION"/>
<AbstractText Label="FINDINGS">{FINDINGS}</AbstractText><AbstractText Label="IMPRESSION">{IMPRESSION}</AbstractText>
</Abstract></Article></MedlineCitation><MeSH><major>Cardiomegaly/mild</major>
<major>Fractures, Bone/ribs</major><automatic>Edema</automatic></MeSH></eCitation>"""


@pytest.fixture
def read(tmp_path):
    def read_file(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        with unpacked([tmp_path / name]) as sources:
            return list(read_archive(sources))

    return read_file


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", f"\r\n{json.dumps(ROW)}\r\n\r\n"),
        ("a.json", json.dumps([ROW], indent=2)),
        ("a.csv", f'findings,impression\n"{FINDINGS}",{IMPRESSION}\n'),
        ("a.CSV", f"Report\r\n\r\n FINDINGS ;Impression;\r\n;;\r\n{FINDINGS};{IMPRESSION};\r\n"),
        ("a.tsv", f'id\treport_text\n1\t"HISTORY: Cough.\nFINDINGS: {FINDINGS}\nIMPRESSION: {IMPRESSION}"\n'),
        (
            "a.txt",
            f"INDICATION: Cough.\r\nFINDINGS:\r\n {FINDINGS}\r\n\r\nIMPRESSION: {IMPRESSION}\r\nSigned by: A. Lim",
        ),
        ("a.txt", f"Factual Findings\n{FINDINGS}\n\nconclusion\n{IMPRESSION}\n"),
        ("a.txt", f"EXAM: Chest FINDINGS: {FINDINGS} Impression: {IMPRESSION}"),
        ("a.txt", f"HISTORY: Cough.\rFINDINGS:\r{FINDINGS}\rIMPRESSION: {IMPRESSION}\rSigned by: A. Lim"),
        ("a.txt", f"Clinical details: Cough.\nReport: {FINDINGS}\nConclusion: {IMPRESSION}\ncc: Dr Lim"),
        ("a.xml", XML),
    ],
)
def test_every_layout_gives_the_same_report(read, name, text, encoding):
    assert [(report.findings, report.impression) for report in read(name, text, encoding)] == [(FINDINGS, IMPRESSION)]


def test_anchors_author_modality_and_names_are_read(read):
    (report,) = read(
        "a.csv", "Patient Name,MRN,Author,Modality,Anchors,Findings\nOrla Q,007,lim,CR,Edema; left,Wet lungs."
    )
    assert (report.anchors, report.author, report.private) == (("Edema", "left"), "lim", ("Orla Q", "007"))
    assert report.modality == Modality.XRAY


@pytest.mark.parametrize("heading", ["FİNDİNGS", "Fındıngs", "Findingſ"])
def test_a_heading_is_known_however_a_locale_changed_its_case(read, heading):
    [report] = read("report.txt", f"{heading}: {FINDINGS}\nIMPRESSION: {IMPRESSION}")
    assert report.findings == FINDINGS


def test_open_i_headings_become_anchors(read):
    assert read("a.xml", XML)[0].anchors == ("Cardiomegaly", "Bone Fractures")


def test_a_text_file_may_hold_several_reports_with_subheadings(read):
    one = "PATIENT: {}\nFINDINGS:\nLungs: clear.\nHeart: normal.\nIMPRESSION: Normal.\n"
    reports = read("a.txt", one.format("Orla") + one.format("Piet"))
    assert [(r.private, r.findings) for r in reports] == [
        ((n,), "Lungs: clear.\nHeart: normal.") for n in ("Orla", "Piet")
    ]


@pytest.mark.parametrize(
    ("layout", "findings", "impression"),
    [
        ("IMPRESSION: {0} two.\nFINDINGS: {0} one.\n", "{} one.", "{} two."),
        ("FINDINGS: {0} one.\n", "{} one.", ""),
        ("MRN: {0}\nIMPRESSION: {0} two.\n", "", "{} two."),
        ("FINDINGS: {0} one.\nIMPRESSION: {0} two.\nCLINICAL CORRELATION: None.\n", "{} one.", "{} two.\nNone."),
    ],
)
def test_reports_in_one_file_are_parted_whichever_sections_they_have(read, layout, findings, impression):
    reports = read("a.txt", "".join(map(layout.format, "ABC")))
    assert [(r.findings, r.impression) for r in reports] == [(findings.format(n), impression.format(n)) for n in "ABC"]


def test_identical_reports_each_count_and_keep_their_ids_under_another_file_name(read):
    ids = [[report.id for report in read(name, f"{json.dumps(ROW)}\n" * 2)] for name in ("a.jsonl", "b.jsonl")]
    assert ids[0] == ids[1]
    assert len(set(ids[0])) == 2


def test_a_bad_line_is_reported_and_the_rest_are_kept(read):
    bad, empty, good = read("a.jsonl", f'{{"findings": \n{{"findings": null}}\n{json.dumps(ROW)}')
    assert (bad.name, empty.name, good.findings) == ("a.jsonl, line 1", "a.jsonl, line 2", FINDINGS)


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("a.pdf", "%PDF", "Not an archive"),
        ("a.txt", "The lungs are clear.", "needs a heading"),
        ("a.txt", "FINDINGS: " + "a " * 30_000, "longer than"),
        ("a.csv", "one,two\n1,2", "no column named"),
        ("a.csv", 'findings\nClear.\n"Unclosed\nClear.', "stray quote"),
        ("a.csv", "findings,impression\nClear, dry.,Normal.", "more cells"),
        ("a.csv", "findings,modality\nClear.,MR", "neither xray nor eeg"),
        ("a.json", "[" * 5000, "not valid JSON"),
        ("a.jsonl", "\n", "no reports"),
        ("a.xml", "<eCitation>", "damaged XML"),
        ("a.xml", "<html/>", "not an Open-i report"),
        ("a.xml", '<!DOCTYPE e [<!ENTITY a "b">]><eCitation>&a;</eCitation>', "entities"),
    ],
    ids=lambda value: value[:16],
)
def test_what_cannot_be_read_is_skipped_with_its_cause(read, name, text, why):
    (skipped,) = read(name, text)
    assert isinstance(skipped, Skipped)
    assert why in skipped.why
