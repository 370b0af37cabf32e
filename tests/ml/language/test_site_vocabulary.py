import zipfile
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from ml.language import site_vocabulary
from ml.language.linking import Link, link
from ml.language.resolving import resolve
from ml.language.site_linking import site_ids
from ml.language.terminology import terminology
from ml.records import Code, Concept, Kind, System

TABLES = {
    "CONCEPT": """concept_id|concept_name|domain_id|vocabulary_id|concept_class_id|standard_concept|concept_code
1|Cardiac failure|Condition|SNOMED|Disorder|S|84114007
2|"Pump trouble|Condition|SNOMED|Disorder|S|900002
3|Zorbic syndrome|Condition|SNOMED|Disorder|S|900003
4|Late quell|Condition|SNOMED|Disorder|S|900004
5|Quell, coded|Condition|ICD10CM|4-char billing code||U55.1
6|Diabetes mellitus|Condition|SNOMED|Disorder|S|73211009
7|Gestational diabetes mellitus|Condition|SNOMED|Disorder|S|11687002
8|Sugar trouble of week 30|Condition|SNOMED|Disorder|S|900008
9|warfarin|Drug|RxNorm|Ingredient|S|11289
10|Thinnex 5 MG Oral Tablet|Drug|RxNorm|Branded Drug|S|900010
11|Blue pills|Drug|ATC|ATC 4th|C|Z01AA
12|A box|Drug|NDC|11-digit NDC||0001""",
    "CONCEPT_SYNONYM": "concept_id|concept_synonym_name\n3|Morbus Zorb\n3|ZQ\n2|ZQ\n12|Carton",
    "CONCEPT_RELATIONSHIP": """concept_id_1|concept_id_2|relationship_id|invalid_reason
5|4|Maps to|
4|4|Maps to|
4|1|Is a|D
3|4|Subsumes|
10|9|RxNorm has ing|
12|10|Maps to|""",
    "CONCEPT_ANCESTOR": """ancestor_concept_id|descendant_concept_id|min_levels_of_separation
1|2|1
3|4|1
6|7|1
7|8|1
6|8|2
11|9|1""",
}


def use(folder):
    site_vocabulary.use_folder(folder)
    resolve.cache_clear()
    site_ids.cache_clear()


@pytest.fixture
def load(tmp_path, settings):
    usual, settings.DATA_DIR, settings.SCRATCH_DIR = settings.DATA_DIR, tmp_path, tmp_path / "scratch"

    def load(tables=TABLES):
        with zipfile.ZipFile(tmp_path / "athena.zip", "w") as archive:
            for name, text in tables.items():
                archive.writestr(f"{name}.csv", text.replace("|", "\t") + "\n")
        call_command("load_vocabulary", tmp_path / "athena.zip", stdout=(printed := StringIO()))
        use(tmp_path)
        return printed.getvalue()

    yield load
    use(usual)


def coded(system, code, kind=Kind.CONDITION):
    return Concept(kind, "Local wording", (Code(system, code),))


@pytest.mark.parametrize(
    ("concept", "phrase", "expected"),
    [
        (coded(System.SNOMED, "900002"), "heart disease", Link.YES),
        (coded(System.ICD10, "u551"), "Morbus Zorb", Link.YES),
        (Concept(Kind.CONDITION, "Late quell"), "zorbic syndrome", Link.YES),
        (coded(System.SNOMED, "900003"), "late quell", Link.NO),
        (coded(System.SNOMED, "900004"), "heart failure", Link.NO),
        (coded(System.SNOMED, "900003"), "ZQ", Link.NO),
        (coded(System.SNOMED, "900008"), "gestational diabetes", Link.YES),
        (coded(System.SNOMED, "900008"), "diabetes", Link.NO),
        (coded(System.RXNORM, "900010", Kind.MEDICATION), "anticoagulant", Link.YES),
        (coded(System.RXNORM, "900010", Kind.MEDICATION), "blue pills", Link.DOUBTFUL),
        (coded(System.RXNORM, "900010", Kind.ALLERGY), "anticoagulant", Link.NO),
    ],
)
def test_the_sites_hierarchy_links_upwards_only(load, concept, phrase, expected):
    term = terminology().term_for_phrase(phrase, Kind.MEDICATION if "pills" in phrase else None)
    assert link(concept, term) is Link.NO
    load()
    assert link(concept, term) is expected


def test_every_row_is_accounted_for(load):
    assert load().splitlines()[:4] == [
        "CONCEPT: 12 rows; 11 kept, 1 of another vocabulary",
        "CONCEPT_SYNONYM: 4 rows; 3 kept, 1 of a concept not looked for by name",
        "CONCEPT_RELATIONSHIP: 6 rows; 1 from a concept to itself, 2 kept, 1 of another kind, "
        "1 with a concept that was not kept, 1 withdrawn",
        "CONCEPT_ANCESTOR: 6 rows; 1 implied by nearer ones, 5 kept",
    ]


def test_each_load_has_its_own_version(load):
    versions = {site_vocabulary.version()}
    for _ in range(2):
        load()
        versions.add(site_vocabulary.version())
    assert len(versions) == 3


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({**TABLES, "CONCEPT_ANCESTOR": TABLES["CONCEPT_ANCESTOR"] + "\n4.2E+07|1|1"}, "row 8, has “4.2E"),
        ({**TABLES, "CONCEPT_SYNONYM": "concept_id|wording\n1|x"}, "must have the columns"),
        ({**TABLES, "OLD": TABLES["CONCEPT"]}, "both CONCEPT tables"),
        ({"CONCEPT_SYNONYM": TABLES["CONCEPT_SYNONYM"]}, "no CONCEPT table"),
    ],
)
def test_a_bad_download_leaves_the_earlier_vocabulary(load, tmp_path, tables, message):
    load()
    version = site_vocabulary.version()
    with pytest.raises(CommandError, match=message):
        load(tables)
    use(tmp_path)
    assert site_vocabulary.version() == version
