import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command


@pytest.fixture
def match(tmp_path):
    files = {
        "trials/ASTHMA.txt": "Inclusion criteria:\n- Asthma\n- Aged from 18 to 65\nExclusion criteria:\n- Cirrhosis",
        "trials/bare.json": json.dumps({"protocolSection": {"identificationModule": {"nctId": "BARE"}}}),
        "patients/007.txt": "A 34-year-old woman with asthma.",
        "patients/older.txt": "An 80-year-old man with asthma.",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    def match(pairs=None, as_of="2026-03-02"):
        options = ["--trials", tmp_path / "trials", "--patients", tmp_path / "patients", "--as-of", as_of]
        if pairs is not None:
            (tmp_path / "pairs.csv").write_text(pairs)
            options += ["--pairs", tmp_path / "pairs.csv"]
        out, errors = StringIO(), StringIO()
        call_command("match", *options, stdout=out, stderr=errors)
        lines = [json.loads(line) for line in out.getvalue().splitlines()]
        return {(line["patient"], line["trial"]): line for line in lines}, errors.getvalue()

    return match


def test_every_pair_is_judged_with_its_evidence(match):
    lines, _ = match()
    young, old = lines["007", "ASTHMA"], lines["older", "ASTHMA"]
    assert len(lines) == 4
    assert (young["tier"], old["tier"]) == ("eligible", "ineligible")
    assert young["score"] > old["score"]
    assert [cell["standing"] for cell in old["criteria"]] == ["passes", "fails", "presumed_pass"]
    assert young["criteria"][0]["evidence"] == [{"text": "A 34-year-old woman with asthma.", "date": "2026-03-02"}]


def test_a_trial_without_criteria_is_judged_and_says_so(match):
    lines, errors = match()
    assert (lines["007", "BARE"]["tier"], lines["007", "BARE"]["has_criteria_text"]) == ("possible", False)
    assert "no criteria text" in errors


@pytest.mark.parametrize(
    "pairs",
    [
        "patient,trial\n007,ASTHMA\n007,ASTHMA\n",
        "\ufeffTrial;Patient\r\n\r\nASTHMA; 007\r\n;\r\n",
        'Pairs to check\n\nnote\tpatient\ttrial\n"a, b"\t007\tASTHMA',
    ],
)
def test_pairs_choose_what_is_judged_however_the_table_was_saved(match, pairs):
    assert list(match(pairs)[0]) == [("007", "ASTHMA")]


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        ("patient,trial\n007,ASTHMA\n7,ASTHMA", "line 3: that patient is not among the 2"),
        ("patient,trial\n007,GOUT", "line 2: that trial"),
        ("007,ASTHMA", "needs a header"),
    ],
)
def test_pairs_that_cannot_be_judged_are_an_error(match, pairs, cause):
    with pytest.raises(CommandError, match=cause):
        match(pairs)


def test_an_ambiguous_day_is_an_error(match):
    with pytest.raises(CommandError, match="YYYY-MM-DD"):
        match(as_of="01/02/2026")


def test_two_versions_of_one_trial_are_an_error(match, tmp_path):
    (tmp_path / "trials" / "BARE.txt").write_text("Inclusion criteria:\n- Gout")
    with pytest.raises(CommandError, match="two different versions of BARE"):
        match()
